#include "run/files/striping.h"

#include "base/sizes.h"
#include "base/status.h"
#include "plan/storage.h"
#include "report/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LFS_SECONDS 10.0

/* lfs prints a plain layout as "stripe_count:  1 stripe_size: ...", and a composite one under keys
 * that start with lcm_. */
static bool is_one_stripe(const char *layout)
{
    const char *count = strstr(layout, "stripe_count:");
    long stripes = count ? strtol(count + strlen("stripe_count:"), NULL, 10) : -1;
    return (stripes == 0 || stripes == 1) && !strstr(layout, "lcm_");
}

void striping_set(const char *folder)
{
    if (!file_system_of(folder).is_lustre)
        return;
    struct answer answer;
    report_ask(&answer, (const char *[]){"lfs", "getstripe", "-d", folder, NULL}, LFS_SECONDS);
    if (answer.exit_code || !is_one_stripe(answer.text))
        return;
    char pool[64] = "";
    const char *named = strstr(answer.text, "pool:");
    if (named)
        sscanf(named, "pool: %63s", pool);
    static const char *const extents[][2] = {{"256M", "1"}, {"16G", "4"}, {"-1", "16"}};
    const char *words[6 * COUNT_OF(extents) + 4] = {"lfs", "setstripe"}, **next = words + 2;
    for (size_t i = 0; i < COUNT_OF(extents); i++) {
        const char *component[] = {"-E", extents[i][0], "-c", extents[i][1], "-p", pool};
        next = mempcpy(next, component, (*pool ? 6 : 4) * sizeof *component);
    }
    *next = folder;
    report_ask(&answer, words, LFS_SECONDS);
    if (answer.exit_code)
        warning("%s: large files will stay on one Lustre server: %s", folder, answer.errors);
}
