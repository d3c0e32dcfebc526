#include "plan/slurm/tres.h"

#include "base/sizes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { ITEM_BYTES = 256 };

bool list_next(const char **list, char *item, size_t size)
{
    const char *start = *list, *end = start;
    if (!start || !*start)
        return false;
    for (int depth = 0; *end && (*end != ',' || depth > 0); end++)
        depth += (*end == '(') - (*end == ')');
    snprintf(item, size, "%.*s", (int)(end - start), start);
    *list = *end ? end + 1 : end;
    return true;
}

bool list_has(const char *list, const char *item)
{
    char each[ITEM_BYTES];
    while (list_next(&list, each, sizeof each))
        if (!strcmp(each, item))
            return true;
    return false;
}

char *gres_without_prefix(char *item)
{
    return strncmp(item, "gres:", 5) && strncmp(item, "gres/", 5) ? item : item + 5;
}

static bool read_gpu(char *item, struct gpu_count *gpu)
{
    item[strcspn(item, "(")] = '\0';
    item = gres_without_prefix(item);
    if (strcmp(strsep(&item, ":="), "gpu"))
        return false;
    *gpu = (struct gpu_count){.count = 1};
    for (const char *part; (part = strsep(&item, ":="));) {
        if (*part && !part[strspn(part, "0123456789")])
            gpu->count = (int)min64(strtol(part, NULL, 10), MAX_CPUS);
        else if (strcmp(part, "no_consume"))
            snprintf(gpu->type, sizeof gpu->type, "%s", part);
    }
    return true;
}

int gres_gpus(const char *list, struct gpu_count *gpus, int most)
{
    int count = 0;
    char item[ITEM_BYTES];
    while (count < most && list_next(&list, item, sizeof item))
        count += read_gpu(item, &gpus[count]);
    return count;
}

double tres_amount(const char *list, const char *name)
{
    char item[ITEM_BYTES];
    size_t length = strlen(name);
    while (list_next(&list, item, sizeof item)) {
        if (strncasecmp(item, name, length) || item[length] != '=')
            continue;
        const char *value = item + length + 1;
        uint64_t bytes;
        if (!strcmp(name, "mem"))
            return size_parse(value, &bytes) ? (double)bytes : -1;
        /* Slurm abbreviates counts too: 2048 CPUs may show as 2K. */
        char *unit;
        double count = strtod(value, &unit);
        return *unit && size_parse(value, &bytes) ? (double)bytes : count;
    }
    return -1;
}
