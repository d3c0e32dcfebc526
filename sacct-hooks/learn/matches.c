#include "learn/matches.h"

#include "base/meter.h"
#include "base/slurm_text.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WILDCARDS "*?["

bool name_is_pattern(const char *name)
{
    return strpbrk(name, WILDCARDS TASK_MARK UNKNOWN_MARK);
}

static const json_t *listing_of(struct matcher *matcher, const char *folder)
{
    json_t *names = json_object_get(matcher->listings, folder);
    if (names)
        return names;
    struct dirent **entries = NULL;
    int count = scandirat(matcher->folder, *folder ? folder : ".", &entries, NULL, alphasort);
    names = json_array();
    for (int i = 0; i < count; i++) {
        json_array_append_new(names, json_string_nocheck(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return json_object_set_new_nocheck(matcher->listings, folder, names) ? NULL : names;
}

/* The first of the sorted names that is not before those with the prefix. */
static size_t first_from(const json_t *names, const char *prefix, size_t length)
{
    size_t low = 0;
    for (size_t high = json_array_size(names); low < high;) {
        size_t middle = (low + high) / 2;
        if (strncmp(json_string_value(json_array_get(names, middle)), prefix, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first `settled` bytes of the path are names that have been matched. */
// NOLINTNEXTLINE(misc-no-recursion): once for each folder of the path
static void find_from(struct matcher *matcher, const char *path, size_t settled)
{
    if ((matcher->was_late = meter_now() > matcher->deadline))
        return;
    const char *wild = strpbrk(path + settled, WILDCARDS);
    if (!wild) {
        matcher->found(matcher->context, path);
        return;
    }
    const char *slash = memrchr(path, '/', (size_t)(wild - path)), *rest = strchrnul(wild, '/');
    const char *start = slash ? slash + 1 : path;
    char next[PATH_MAX], pattern[NAME_MAX + 1];
    snprintf(pattern, sizeof pattern, "%.*s", (int)(rest - start), start);
    snprintf(next, sizeof next, "%.*s", (int)(start - path), path);
    const json_t *names = listing_of(matcher, next);
    size_t prefix = (size_t)(wild - start);
    for (size_t i = first_from(names, start, prefix); !matcher->was_late; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name || strncmp(name, start, prefix) != 0)
            break;
        if (!fnmatch(pattern, name, FNM_PERIOD) &&
            snprintf(next, sizeof next, "%.*s%s%s", (int)(start - path), path, name, rest) <
                PATH_MAX)
            find_from(matcher, next, strlen(next) - strlen(rest));
    }
}

static void find_for_task(struct matcher *matcher, const char *name, long task)
{
    char path[PATH_MAX], *end = path;
    for (; *name && end < path + PATH_MAX - 24; name++)
        if (*name == *TASK_MARK)
            end += sprintf(end, "%ld", task);
        else
            *end++ = (char)(*name == *UNKNOWN_MARK ? '*' : *name);
    *end = '\0';
    find_from(matcher, path, 0);
}

void matches_find(struct matcher *matcher, const char *name)
{
    if (!strstr(name, TASK_MARK))
        find_for_task(matcher, name, 0);
    else
        for (struct array_tasks at = {.list = matcher->tasks};
             !matcher->was_late && array_tasks_next(&at);)
            find_for_task(matcher, name, at.task);
}
