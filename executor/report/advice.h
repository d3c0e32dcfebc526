/* What another request would have done. The planner is asked when the plan is made, so that a job
 * that is killed has its advice too; the answers are scaled by what is measured later. */
#ifndef MATFIT_REPORT_ADVICE_H
#define MATFIT_REPORT_ADVICE_H

#include "report/measured.h"

#include <stdint.h>

struct plan;

/* A request, and the planner's forecast for it. `seconds` is 0 when it was not considered. */
struct forecast {
    double mem_bytes, cpus;
    double seconds, disk_seconds, spilled_bytes;
};

struct alternatives {
    struct forecast own;
    double granted_bytes; /* 0 outside Slurm, where unused memory costs nothing */
    int idle_gpus;        /* granted, and not in the plan */
    struct forecast free_mem, ample_mem, free_cpus, no_gpu;
    int cpus_per_core; /* as --cpus-per-task counts them */
};

void alternatives_find(struct alternatives *alternatives, const struct plan *plan,
                       const char *user_set);

/* `whole_run`: the measurements cover the job from its start to its end. */
json_t *advice_json(const struct alternatives *alternatives, const struct measured *measured,
                    bool whole_run);

#endif
