/* The program behind --matfit-learn. */
#include "base/status.h"
#include "learn/retry.h"
#include "learn/size.h"
#include "text/escape.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>

static const char USAGE[] =
    "Usage: matfit-learn size|watch|retry ARGUMENT SCRIPT-AT SETTING... -- SBATCH-WORD...\n"
    "The plugin runs it for '#SBATCH --matfit-learn'; see sizing.md in the manual.\n";

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    struct submission submission;
    if (argc < 4 || !submission_read(&submission, argc - 3, argv + 3)) {
        bool asked = argc == 2 && !strcmp(argv[1], "--help");
        fputs(USAGE, asked ? stdout : stderr);
        return asked ? STATUS_OK : STATUS_INPUT;
    }
    bool sizes = !strcmp(argv[1], "size");
    int status = sizes                       ? learn_size(&submission, !strcmp(argv[2], "retry"))
                 : !strcmp(argv[1], "watch") ? retry_watch(&submission, argv[2])
                                             : retry_now(&submission, argv[2]);
    if (status) {
        fputs(sizes ? "matfit: --matfit-learn leaves the request as it is: "
                    : "matfit: a killed run will not be retried: ",
              stderr);
        put_plain(stderr, failure_message());
        fputc('\n', stderr);
    }
    return status;
}
