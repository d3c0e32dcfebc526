/* Choosing the partition, and a plan for it. */
#ifndef MATFIT_PLAN_SLURM_PARTITION_CHOICE_H
#define MATFIT_PLAN_SLURM_PARTITION_CHOICE_H

#include "plan/slurm/inventory.h"

struct partition_choice {
    struct plan plan;
    bool leaves_default; /* the request has to name the partition */
    char hint[160];      /* of a faster partition that the user could name; or empty */
};

int partition_choose(struct partition_choice *partition_choice, const struct inventory *inventory,
                     const struct planner *planner);

/* The plan of a submission with no Slurm options. */
int plan_for_cluster(struct plan *plan, const struct planner *planner);

#endif
