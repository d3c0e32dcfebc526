/* What a job's limits leave of a node type. */
#ifndef MATFIT_PLAN_SLURM_NODE_LIMITS_H
#define MATFIT_PLAN_SLURM_NODE_LIMITS_H

#include "plan/slurm/job_limits.h"

/* On each of `nodes`. It has no CPUs when no job can run on that many such nodes. */
struct node_type within_limits(struct node_type node_type, const struct limits *limits, int nodes);

#endif
