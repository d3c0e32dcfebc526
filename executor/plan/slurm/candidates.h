/* The partitions that a plan may be for, and the best plan among them. */
#ifndef MATFIT_PLAN_SLURM_CANDIDATES_H
#define MATFIT_PLAN_SLURM_CANDIDATES_H

#include "plan/slurm/inventory.h"

/* Each includes those before it. Where the user named partitions, all mean just those. */
enum reach {
    REACH_HOME,
    REACH_OFFERED, /* the default one, and those that the site file offers */
    REACH_SHOWN,   /* those that it does not list, unless Slurm hides them */
    REACH_OPEN,    /* all that are open to this job */
};

struct candidates {
    const struct inventory *inventory;
    const struct planner *planner;
    enum reach reach;
    char home[NAME_BYTES]; /* where a job that names none goes, if known; it wins ties */
    const json_t *dropped; /* an object with a key for each partition to leave out; or NULL */
};

/* Given `waits`, nodes that are down count when no other fits, which sets it. */
int candidates_plan(struct plan *plan, const struct candidates *candidates, bool *waits);

/* By -p or by a reservation; NULL when matfit may choose. */
const char *named_partitions(const struct inventory *inventory);

#endif
