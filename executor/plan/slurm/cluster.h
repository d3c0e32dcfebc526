/* A cluster as Slurm describes it to this user, in the records of slurm_records.h. */
#ifndef MATFIT_PLAN_SLURM_CLUSTER_H
#define MATFIT_PLAN_SLURM_CLUSTER_H

#include "plan/node_type.h"
#include "plan/slurm/nodes.h"

#include <stdbool.h>

enum { MAX_GPU_TYPES_OF_NODE = 16, ADMIN_QUERY_SECONDS = 30 };

struct cluster {
    json_t *partitions;
    json_t *config;
    json_t *node_groups;  /* as in nodes.h */
    json_t *listed_nodes; /* the site file's, borrowed; or NULL */
    json_t *accounting;   /* "user", "associations", "accounts", "qos"; empty unless enforced */
};

/* Whether this machine is configured for a Slurm cluster. */
bool cluster_present(void);

/* Partitions are always asked for. The rest is remembered for up to `cache_seconds`, while the
 * partitions stay the same. Free the cluster whether or not that worked. */
int cluster_load(struct cluster *cluster, const struct query *query, json_t *listed_nodes,
                 double cache_seconds);
void cluster_free(struct cluster *cluster);

/* An object with a key for each GPU type, "" for an untyped one. A NULL partition means any. */
json_t *cluster_gpu_types(const struct cluster *cluster, const char *partition);

struct billing partition_billing(const struct cluster *cluster, const json_t *partition,
                                 const char *gpu_type);

/* Whether any group has that flag of nodes.h. */
bool cluster_has_nodes(const struct cluster *cluster, const char *flag);

/* NULL where there is none. */
const json_t *cluster_default_partition(const struct cluster *cluster);
bool partition_is_default(const json_t *partition);

/* How much of a TRES the cluster has; where that cannot be seen, its largest partition's. */
double cluster_total(const struct cluster *cluster, const char *tres);

#endif
