/* What a cluster offers to one submission. */
#ifndef MATFIT_PLAN_SLURM_MARKET_H
#define MATFIT_PLAN_SLURM_MARKET_H

#include "plan/plan.h"
#include "plan/slurm/job_limits.h"

struct market {
    struct cluster cluster;
    const struct site *site;
    const struct user_options *user;
    json_t *only_hosts, *excluded_hosts; /* as from query_hosts; NULL for no such list */
    json_t *reservation;
};

/* Borrows `site` and `user`. Close it whether or not that worked. */
int market_open(struct market *market, const struct site *site, const struct user_options *user);
void market_close(struct market *market);

struct offer_list {
    struct offer *items;
    int count;
};

/* Appends what the partition's nodes and limits allow. The caller frees the items. */
int market_offers(const struct market *market, const json_t *partition, bool with_down_nodes,
                  struct offer_list *list);

const json_t *market_partition(const struct market *market, const char *name);

#endif
