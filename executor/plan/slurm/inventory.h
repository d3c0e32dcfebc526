/* The partitions and nodes that one submission may use. */
#ifndef MATFIT_PLAN_SLURM_INVENTORY_H
#define MATFIT_PLAN_SLURM_INVENTORY_H

#include "plan/plan.h"
#include "plan/slurm/job_limits.h"

struct inventory {
    struct cluster cluster;
    const struct site *site;
    const struct user_options *user;
    json_t *only_hosts, *excluded_hosts; /* as from query_hosts; NULL for no such list */
    json_t *reservation;
    double deadline;      /* for questions to Slurm, by meter_now */
    int least_capability; /* as from cuda_least_capability */
};

/* Borrows `site` and `user`. Close it whether or not that worked. */
int inventory_load(struct inventory *inventory, const struct site *site,
                   const struct user_options *user);
void inventory_free(struct inventory *inventory);

struct node_types {
    struct node_type *items;
    int count;
};

/* Appends what the partition's nodes and limits allow. The caller frees the items. */
int inventory_node_types(const struct inventory *inventory, const json_t *partition,
                         bool with_down_nodes, struct node_types *list);

/* The nodes where Slurm might place the plan's job and then hold it for ever, as over its limits.
 * The list is empty for none; free it whether or not that worked. */
int inventory_nodes_to_avoid(const struct inventory *inventory, const struct plan *plan,
                             char **host_list);

/* Slurm's CPUs in a core on the nodes of that partition and of those that the user named; 0 when
 * they differ, or cannot be seen. */
int inventory_threads(const struct inventory *inventory, const char *partition);

/* Warns where that partition's nodes had to be guessed. */
void inventory_warn_of_guesses(const struct inventory *inventory, const char *partition);

#endif
