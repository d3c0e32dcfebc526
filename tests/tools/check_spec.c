/* Usage: check_spec SPEC...
 * Prints a line for each spec: "ok", or the reader's error. No input is looked at. */
#include "base/status.h"
#include "spec/spec.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct spec spec;
        puts(spec_parse(&spec, argv[i], NULL, NULL) ? failure_message() : "ok");
        spec_free(&spec);
        failure_clear();
    }
    return 0;
}
