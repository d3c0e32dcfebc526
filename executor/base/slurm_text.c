#include "base/slurm_text.h"

#include "base/sizes.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { ITEM_BYTES = 256, MAX_GPU_COUNT = 4096 };

/* strtoull is much the faster, and matfit-seff reads millions of whole numbers. */
static double read_decimal(const char *text, char **rest)
{
    double value = (double)strtoull(text, rest, 10);
    return **rest == '.' ? strtod(text, rest) : value;
}

double slurm_number(const char *text)
{
    static const char UNITS[] = "KMGTP";
    if (!isdigit((unsigned char)*text))
        return NAN;
    char *rest;
    double value = read_decimal(text, &rest);
    const char *unit = *rest ? strchr(UNITS, *rest) : NULL;
    value = unit ? ldexp(value, 10 * (int)(unit - UNITS + 1)) : value;
    return value < 0x1p60 ? value : NAN;
}

long variable_number(const char *name, long when_unset)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : when_unset;
}

void variables_unset(const char *pattern)
{
    for (char **entry = environ; *entry;) {
        char name[256];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        const char *before = *entry;
        if (!fnmatch(pattern, name, FNM_EXTMATCH))
            unsetenv(name);
        entry += *entry == before;
    }
}

double slurm_seconds(const char *text)
{
    static const double UNITS[] = {86400, 3600, 60, 1};
    const char *end = text + strcspn(text, ", ");
    size_t length = end - text;
    bool has_hours = memchr(text, ':', length) != memrchr(text, ':', length);
    size_t unit = memchr(text, '-', length) ? 0 : has_hours ? 1 : 2;
    double total = 0;
    for (char *rest; unit < COUNT_OF(UNITS) && isdigit((unsigned char)*text); text = rest + 1) {
        total += read_decimal(text, &rest) * UNITS[unit];
        if (rest == end)
            return total < 0x1p60 ? total : NAN;
        if (*rest != (unit++ ? ':' : '-'))
            break;
    }
    return NAN;
}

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

const char *list_after(const char *list, const char *prefix)
{
    size_t length = strlen(prefix);
    for (; list && *list; list = strchrnul(list, ','), list += *list == ',')
        if (!strncasecmp(list, prefix, length))
            return list + length;
    return "";
}

bool array_tasks_next(struct array_tasks *tasks)
{
    enum { LAST_TASK = 4000000 }; /* Slurm's own bound on MaxArraySize */
    bool has_begun = tasks->step;
    if (has_begun && tasks->last - tasks->task >= tasks->step) {
        tasks->task += tasks->step;
        return true;
    }
    if (!tasks->list || (has_begun && strchr("%]", *tasks->list)))
        return false;
    const char *start = tasks->list + (!has_begun && *tasks->list == '[');
    char *rest;
    long first = strtol(start, &rest, 10);
    bool has_number = rest != start;
    long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
    long step = *rest == ':' ? strtol(rest + 1, &rest, 10) : 1;
    bool is_sound = has_number && first >= 0 && last >= first && last <= LAST_TASK && step >= 1 &&
                    step <= LAST_TASK && strchr(",%]", *rest);
    *tasks = (struct array_tasks){rest + (*rest == ','), first, last, step, !is_sound};
    return is_sound;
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
            gpu->count = (int)min64(strtol(part, NULL, 10), MAX_GPU_COUNT);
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
    char key[ITEM_BYTES];
    snprintf(key, sizeof key, "%s=", name);
    const char *value = list_after(list, key);
    bool in_mib =
        !strcmp(name, "mem") && !isalpha((unsigned char)value[strspn(value, "0123456789.")]);
    return fmax(slurm_number(value) * (in_mib ? MIB : 1), -1);
}

/* An array task has an id of its own, for which the controller sends that task alone. But the last
 * one's is also the array's. Array variables that are for another id came from a parent job. */
struct slurm_id slurm_own_job(void)
{
    struct slurm_id name;
    const char *id = getenv("SLURM_JOB_ID"), *array = getenv("SLURM_ARRAY_JOB_ID"),
               *task = getenv("SLURM_ARRAY_TASK_ID");
    bool is_last = id && array && task && !strcmp(id, array);
    snprintf(name.text, sizeof name.text, "%s%s%s", id ? id : "", is_last ? "_" : "",
             is_last ? task : "");
    return name;
}
