/* What a submission needs: the plan of its job, or the most that any task of its array takes. */
#ifndef MATFIT_PLAN_SLURM_DEMAND_H
#define MATFIT_PLAN_SLURM_DEMAND_H

#include "plan/slurm/inventory.h"

struct demand {
    struct node_type node_type;
    bool names_partition;
    int nodes, cpus, gpus; /* `cpus` are cores */
    int threads;           /* as from inventory_threads */
    uint64_t mem_bytes, tmp_bytes;
    double seconds, limit_seconds, max_seconds;
    char avoided[4096]; /* nodes to exclude, as a host list */
    bool estimated;
    char tres_separator;       /* after "gres", in this cluster's release */
    char job[128];             /* "lu of 4000 x 4000" */
    char cost[256], hint[256]; /* as in a partition_choice */
};

int demand_derive(struct demand *demand, const struct inventory *inventory,
                  const struct spec *spec);

#endif
