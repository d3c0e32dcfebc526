#include "plan/cgroup.h"

#include "base/sizes.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

int64_t kernel_number(const char *folder, const char *name, const char *key)
{
    FILE *file = open_in(folder, name);
    if (!file)
        return -1;
    int64_t number = -1;
    size_t length = strlen(key);
    for (char line[256], *end; number < 0 && fgets(line, sizeof line, file);)
        if (!strncmp(line, key, length)) {
            int64_t value = strtoll(line + length, &end, 10);
            number = end > line + length ? value : -1;
        }
    fclose(file);
    return number;
}

static void limit_memory(struct cgroup_limits *limits, const char *folder, const char *limit_file,
                         const char *held_key)
{
    int64_t limit = kernel_number(folder, limit_file, "");
    if (limit < 0)
        return;
    int64_t held = max64(kernel_number(folder, "memory.stat", held_key), 0);
    limits->mem_bytes = min64((int64_t)limits->mem_bytes, limit);
    limits->unclaimed_bytes = min64((int64_t)limits->unclaimed_bytes, max64(limit - held, 0));
}

static void limit_cpus(struct cgroup_limits *limits, const char *folder)
{
    int64_t quota = kernel_number(folder, "cpu.cfs_quota_us", "");
    int64_t period = kernel_number(folder, "cpu.cfs_period_us", "");
    if (quota <= 0 && (quota = kernel_number(folder, "cpu.max", "")) > 0) {
        char quota_text[32]; /* cpu.max is "QUOTA PERIOD" */
        snprintf(quota_text, sizeof quota_text, "%jd ", (intmax_t)quota);
        period = kernel_number(folder, "cpu.max", quota_text);
    }
    if (quota > 0 && period > 0)
        limits->cpus = (int)min64(limits->cpus, divide_up(quota, period));
}

static void walk_up(struct cgroup_limits *limits, const char *mount, const char *group)
{
    char folder[2 * PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", mount, group);
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + strlen(mount), '/')) {
        *end = '\0';
        limit_memory(limits, folder, "memory.max", "anon ");
        limit_memory(limits, folder, "memory.high", "anon ");
        limit_memory(limits, folder, "memory.limit_in_bytes", "total_rss ");
        limit_cpus(limits, folder);
    }
}

/* Version 2 has no controller names; a version 1 mount lists its own among its options. */
static bool mount_serves(const char *type, const char *options, const char *controllers)
{
    if (!*controllers)
        return !strcmp(type, "cgroup2");
    const char *found = strstr(options, controllers);
    return !strcmp(type, "cgroup") && found && strchr(",", found[strlen(controllers)]);
}

static void read_hierarchy(struct cgroup_limits *limits, const char *process,
                           const char *controllers, const char *group)
{
    FILE *mounts = open_in(process, "mountinfo");
    if (!mounts)
        return;
    for (char line[PATH_MAX]; fgets(line, sizeof line, mounts);) {
        char root[PATH_MAX], mount[PATH_MAX], type[PATH_MAX], options[PATH_MAX];
        const char *tail = strstr(line, " - ");
        if (!tail || sscanf(tail, " - %s %*s %s", type, options) != 2 ||
            !mount_serves(type, options, controllers) ||
            sscanf(line, "%*s %*s %*s %s %s", root, mount) != 2)
            continue;
        /* A container mounts only its own part of the hierarchy. */
        size_t hidden = strcmp(root, "/") ? strlen(root) : 0;
        if (!strncmp(group, root, hidden))
            walk_up(limits, mount, group + hidden);
    }
    fclose(mounts);
}

struct cgroup_limits cgroup_limits(const char *process)
{
    struct cgroup_limits limits = {BYTES_TOO_MANY, BYTES_TOO_MANY, INT_MAX};
    FILE *groups = open_in(process, "cgroup");
    if (!groups)
        return limits;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (group && (!*controllers || strstr(controllers, "memory") || strstr(controllers, "cpu")))
            read_hierarchy(&limits, process, controllers, group);
    }
    fclose(groups);
    return limits;
}
