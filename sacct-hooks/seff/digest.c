#include "seff/digest.h"

#include "base/folder.h"
#include "base/paths.h"
#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* By user, and then by waste. */
static int by_user(const void *left, const void *right)
{
    const struct job_run *a = left, *b = right;
    int order = strcmp(a->user, b->user);
    order = order ? order : compare_waste(a->waste, b->waste);
    return order ? order : compare_ids(a, b);
}

static int open_digest(const char *folder, const char *user, const char *suffix)
{
    char name[NAME_MAX + 1], path[PATH_MAX];
    snprintf(name, sizeof name, "%.200s.%s", *user ? user : "unknown", suffix);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '_';
    TRY(path_join(path, folder, name));
    return freopen(path, "w", stdout) ? STATUS_OK : fail_errno(STATUS_SYSTEM, "%s", path);
}

int digests_write(const struct review *review, const char *folder, const char *suffix,
                  int (*write)(const void *context, struct review *review), const void *context)
{
    struct job_run *runs = review->runs.items;
    size_t count = review->runs.count;
    /* A site may keep its users' jobs from one another. */
    umask(S_IRWXG | S_IRWXO);
    TRY(folder_make(folder));
    if (count)
        qsort(runs, count, sizeof *runs, by_user);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first; end < count && !strcmp(runs[end].user, runs[first].user);)
            end++;
        struct review own = *review;
        own.runs = (struct runs){runs + first, end - first};
        own.owner = runs[first].user;
        TRY(open_digest(folder, own.owner, suffix));
        TRY(write(context, &own));
    }
    return STATUS_OK;
}
