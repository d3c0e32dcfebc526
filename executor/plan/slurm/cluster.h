/* A cluster as Slurm describes it to this user, in the records of query.h. */
#ifndef MATFIT_PLAN_SLURM_CLUSTER_H
#define MATFIT_PLAN_SLURM_CLUSTER_H

#include "plan/node_type.h"
#include "plan/slurm/query.h"

#include <stdbool.h>

enum { MAX_GPU_TYPES_OF_NODE = 16, ADMIN_QUERY_SECONDS = 30 };

struct cluster {
    json_t *partitions;
    json_t *config;
    json_t *node_groups; /* nodes alike in all that matters here; "Names" lists them */
    json_t *accounting;  /* "user", "associations", "accounts", "qos"; empty unless enforced */
};

/* Whether this machine is configured for a Slurm cluster. */
bool cluster_present(void);

/* Partitions are always asked for. The rest is remembered for up to `cache_seconds`, while the
 * partitions stay the same. Free the cluster whether or not that worked. */
int cluster_load(struct cluster *cluster, const struct query *query, double cache_seconds);
void cluster_free(struct cluster *cluster);

/* An object with a key for each GPU type, "" for an untyped one. A NULL partition means any. */
json_t *cluster_gpu_types(const struct cluster *cluster, const char *partition);

struct billing partition_billing(const struct cluster *cluster, const json_t *partition,
                                 const char *gpu_type);

/* False when down or draining. */
bool node_group_in_service(const json_t *group);

#endif
