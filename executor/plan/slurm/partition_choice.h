/* Choosing the partition, and a plan for it. */
#ifndef MATFIT_PLAN_SLURM_PARTITION_CHOICE_H
#define MATFIT_PLAN_SLURM_PARTITION_CHOICE_H

#include "plan/slurm/inventory.h"

struct partition_choice {
    struct plan plan;
    bool names_partition; /* the request has to */
    bool waits;           /* for nodes that are down */
    /* For the user, or empty: what a move to this partition costs; a faster one to name. */
    char cost[256], hint[256];
};

int partition_choose(struct partition_choice *choice, const struct inventory *inventory,
                     const struct planner *planner);

/* The plan of a submission with no Slurm options. */
int plan_for_cluster(struct plan *plan, const struct planner *planner);

#endif
