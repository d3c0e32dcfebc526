/* The most that a job's steps held at one time. Each counts at its peak for as long as it ran. */
#ifndef MATFIT_ACCOUNTING_OVERLAP_H
#define MATFIT_ACCOUNTING_OVERLAP_H

#include "accounting/run.h"

enum { HOLDING_MEM, HOLDING_NODE_MEM, HOLDING_BUSY_GPUS, HOLDING_GPU_MEM, HOLDING_ASKED, HOLDINGS };

/* NAN where it is unknown. */
struct holding {
    double of[HOLDINGS];
};

/* Start it zeroed, and free `changes`. */
struct overlap {
    struct change *changes;
    size_t count;
    bool failed; /* for lack of memory */
};

/* `end` is NAN for a step that still runs. One without a start is left out. */
void overlap_add(struct overlap *overlap, double start, double end, struct holding holding);

/* Raises the run's figures to the largest sums of the steps added since the last call. `run` may be
 * NULL if there are none. */
void overlap_settle(struct overlap *overlap, struct job_run *run);

void holding_raise(struct step_usage *usage, struct holding holding);

#endif
