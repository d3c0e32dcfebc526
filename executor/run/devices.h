/* The CPU and GPUs that a process works on. */
#ifndef MATFIT_RUN_DEVICES_H
#define MATFIT_RUN_DEVICES_H

#include "jobs/job.h"
#include "plan/allocation.h"

struct devices {
    struct device *cpu;
    struct device *used[MAX_DEVICES]; /* the GPUs; with none, the CPU alone */
    int gpus;
};

/* Opens up to `count` GPUs, and corrects the allocation from them. If none opens, that is an error
 * when they are `required`, and otherwise a warning. */
int devices_open_gpus(struct devices *devices, struct allocation *allocation, int count,
                      bool required);

/* Reads the free memory of the fullest card again. */
int devices_measure(const struct devices *devices, struct allocation *allocation);

/* Closes all GPUs but the first `kept`. */
void devices_close_gpus(struct devices *devices, int kept);

/* Opens the CPU, and readies `run` and its real arena for the devices that are open. */
int devices_equip(struct devices *devices, int cpus, uint64_t host_limit, struct run *run);

#endif
