/* The limits of this process's cgroup and all its ancestors, in version 1 or 2. */
#ifndef MATFIT_PLAN_CGROUP_H
#define MATFIT_PLAN_CGROUP_H

#include <stdint.h>

struct cgroup_limits {
    uint64_t mem_bytes;       /* BYTES_TOO_MANY for none */
    uint64_t unclaimed_bytes; /* the same, less what processes already hold there */
    int cpus;                 /* the quota, rounded up; INT_MAX for none */
};

/* `process` is the process's folder in /proc. */
struct cgroup_limits cgroup_limits(const char *process);

/* The number after `key` at the start of a line of folder/name; -1 when there is none. */
int64_t kernel_number(const char *folder, const char *name, const char *key);

#endif
