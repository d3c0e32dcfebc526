/* The same bytes as a job spec and as a site file. */
#include "spec/spec.h"
#include "base/status.h"
#include "plan/site.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void expect_explained(int status)
{
    if (status && (status != STATUS_INPUT || !*failure_message()))
        abort();
    failure_clear();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("yaml", 0);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (write(file, data, size) != (ssize_t)size)
        abort();

    struct spec spec;
    expect_explained(spec_parse(&spec, path, NULL, &(struct spec_substitutions){"3", "12345"}));
    spec_free(&spec);
    struct site site;
    expect_explained(site_load(&site, path));
    site_free(&site);
    close(file);
    return 0;
}
