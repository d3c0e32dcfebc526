/* What this process may use, here and now. */
#ifndef MATFIT_PLAN_ALLOCATION_H
#define MATFIT_PLAN_ALLOCATION_H

#include "base/address_space.h"
#include "plan/givens.h"

struct allocation {
    bool in_slurm;
    char partition[NAME_BYTES];
    uint64_t mem_bytes;         /* the least of SLURM_*, every ancestor cgroup, and MemAvailable */
    const char *mem_source;     /* which of those */
    int cpus, nodes;            /* `cpus` are physical cores */
    int threads, threads_asked; /* as in a node_type */
    uint64_t excess_bytes;      /* what the process took at start, past the overheads' bounds */
    struct address_space address_space;
    /* Found without loading CUDA, whose context costs 300 MiB of host memory. So plan first, open
     * the GPUs only if the plan has any, correct these three, and plan again. Set `gpus` to 0 when
     * none opens. */
    int gpus;
    char gpu_type[NAME_BYTES]; /* a gres type or the card's own name */
    uint64_t gpu_free_bytes;   /* on the fullest card, once it is open; 0 before */
};

/* Call it once, before taking much memory. */
void allocation_read(struct allocation *allocation);

/* That shell may be on a login node, and is told nothing of the job's GPUs. */
bool allocation_is_salloc_shell(void);

/* Takes the GPUs that a step would have on each node from Slurm, if it answers. */
void allocation_ask_gpus(struct allocation *allocation);

/* For a solver that plans for itself: leaves the cores and the memory that the address space holds.
 */
void allocation_fit_address_space(struct allocation *allocation);

#endif
