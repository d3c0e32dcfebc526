/* Which partitions a drafted site file must not offer. */
#ifndef MATFIT_CLI_SITE_OBJECTION_H
#define MATFIT_CLI_SITE_OBJECTION_H

#include "plan/slurm/cluster.h"

/* Why sending jobs there is for the admin to decide; or NULL. `types` are its GPUs', as from
 * cluster_gpu_types. */
const char *objection_to(const struct cluster *cluster, const json_t *partition, json_t *types);

#endif
