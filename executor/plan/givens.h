/* What the user set: on the command line, in the spec or in the Slurm request. A plan fits these.
 * Zero, or empty, where the user was silent. */
#ifndef MATFIT_PLAN_GIVENS_H
#define MATFIT_PLAN_GIVENS_H

#include "base/arena.h"
#include "base/slurm_text.h"
#include "spec/spec.h"

struct givens {
    uint64_t mem; /* all of it, the spec's reserve included */
    uint64_t mem_per_cpu, mem_per_gpu;
    const char *mem_source; /* for messages: "--mem", "resources.mem" */
    int cpus, gpus, nodes;  /* memory, CPUs and GPUs are per node */
    bool cpus_are_slurms;   /* `cpus` counts as -c does, in threads, and not in cores */
    bool cpus_are_tasks;    /* it follows from -n alone, and so does not limit a whole node */
    enum device_choice device;
    char gpu_type[NAME_BYTES];
    uint64_t gpu_mem;   /* on each GPU, the CUDA context included */
    double seconds;     /* --time */
    double min_seconds; /* --time-min */
};

#endif
