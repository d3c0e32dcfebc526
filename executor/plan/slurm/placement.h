/* Choosing the partition, and a plan for it. */
#ifndef MATFIT_PLAN_SLURM_PLACEMENT_H
#define MATFIT_PLAN_SLURM_PLACEMENT_H

#include "plan/slurm/market.h"

struct placement {
    struct plan plan;
    bool leaves_default; /* the request has to name the partition */
    char hint[160];      /* of a faster partition that the user could name; or empty */
};

int placement_choose(struct placement *placement, const struct market *market,
                     const struct planner *planner);

/* The plan of a submission with no Slurm options. */
int plan_for_cluster(struct plan *plan, const struct planner *planner);

#endif
