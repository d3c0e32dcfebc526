/* A cluster's nodes, in groups that are alike in all that matters to a request. A group is a record
 * of `scontrol show node`, with these changes:
 *
 *   Names           lists its nodes
 *   Down            is true for nodes out of service
 *   ThreadsPerCore  is 1 where Slurm counts cores as its CPUs
 *   MemoryUnset     is true where slurm.conf leaves RealMemory at 1; RealMemory is then the site
 *                   file's, if that has one
 *   Average         is true for a partition's mean node, when nothing better can be known */
#ifndef MATFIT_PLAN_SLURM_NODES_H
#define MATFIT_PLAN_SLURM_NODES_H

#include "base/slurm_query.h"

#include <stdbool.h>

/* Whether ordinary users are kept from `scontrol show node`. */
bool nodes_are_private(const json_t *config);

/* `listed` is the site file's nodes, or NULL. Where nodes are private they stand in for Slurm's,
 * for root too, who then gets the plans that users get. */
int nodes_query(json_t **groups, const struct query *query, const json_t *config,
                const json_t *partitions, const json_t *listed);

int node_group_threads(const json_t *group);

static inline bool node_group_is(const json_t *group, const char *flag)
{
    return json_is_true(json_object_get(group, flag));
}

#endif
