/* The processors that this process may run on. */
#ifndef MATFIT_PLAN_PROCESSORS_H
#define MATFIT_PLAN_PROCESSORS_H

#include <sched.h>

struct processors {
    int threads, cores;
};

/* Counts those of `set`, by the topology in `folder`, which is laid out as /sys/devices/system/cpu.
 * A processor that is not described there is a core of its own. */
struct processors processors_in(const cpu_set_t *set, size_t size, const char *folder);
struct processors processors_allowed(void);

#endif
