#include "plan/slurm/inventory.h"

#include "base/meter.h"
#include "base/slurm_text.h"
#include "base/status.h"

#include <string.h>

/* So that a silent controller is named before the planning time as a whole runs out. */
static const double QUERY_SHARE = 0.7;

static int read_reservation(struct inventory *inventory, const struct query *query,
                            const char *name)
{
    json_t *records;
    int status = query_records(query, "reservation", name, "Nodes,PartitionName", &records);
    inventory->reservation = json_incref(json_array_get(records, 0));
    json_decref(records);
    return status;
}

int inventory_load(struct inventory *inventory, const struct site *site,
                   const struct user_options *user)
{
    *inventory = (struct inventory){.site = site, .user = user};
    struct query query = {user->value[OPTION_CLUSTERS],
                          .deadline = meter_now() + QUERY_SHARE * site->planning_seconds};
    inventory->deadline = query.deadline;
    if (query.cluster && (strchr(query.cluster, ',') || !strcmp(query.cluster, "all")))
        return fail(STATUS_INPUT, "--clusters: a plan is for one cluster; name only that one");
    TRY(cluster_load(&inventory->cluster, &query, site->nodes, site->cache_seconds));
    inventory->least_capability = cuda_least_capability();

    const char *reservation = user->value[OPTION_RESERVATION];
    if (reservation && !strchr(reservation, ','))
        TRY(read_reservation(inventory, &query, reservation));
    const char *only = user->value[OPTION_NODELIST], *excluded = user->value[OPTION_EXCLUDE];
    if (!only)
        only = json_text_at(inventory->reservation, "Nodes");
    if (*only)
        TRY(query_hosts(&query, only, &inventory->only_hosts));
    if (user->value[OPTION_NODELIST] &&
        json_object_size(inventory->only_hosts) < (size_t)user_count(user, OPTION_NODES)) {
        json_decref(inventory->only_hosts); /* Slurm adds nodes of its own choice */
        inventory->only_hosts = NULL;
    }
    return excluded ? query_hosts(&query, excluded, &inventory->excluded_hosts) : STATUS_OK;
}

void inventory_free(struct inventory *inventory)
{
    cluster_free(&inventory->cluster);
    json_decref(inventory->only_hosts);
    json_decref(inventory->excluded_hosts);
    json_decref(inventory->reservation);
}

static bool in_any(const json_t *group, const char *partitions)
{
    char name[256];
    while (list_next(&partitions, name, sizeof name))
        if (list_has(json_text_at(group, "Partitions"), name))
            return true;
    return false;
}

int inventory_threads(const struct inventory *inventory, const char *partition)
{
    int threads = 0;
    for (size_t i = 0; i < json_array_size(inventory->cluster.node_groups); i++) {
        const json_t *group = json_array_get(inventory->cluster.node_groups, i);
        if (!in_any(group, partition) && !in_any(group, inventory->user->value[OPTION_PARTITION]))
            continue;
        if (node_group_is(group, "Average") || (threads && threads != node_group_threads(group)))
            return 0;
        threads = node_group_threads(group);
    }
    return threads;
}

void inventory_warn_of_guesses(const struct inventory *inventory, const char *partition)
{
    for (size_t i = 0; i < json_array_size(inventory->cluster.node_groups); i++) {
        const json_t *group = json_array_get(inventory->cluster.node_groups, i);
        bool is_average = node_group_is(group, "Average");
        if (in_any(group, partition) && (is_average || !record_number(group, "RealMemory"))) {
            warning("%s; an admin can list the nodes with 'matfit site init'",
                    is_average ? "Slurm hides its nodes, so this plan is for an average one"
                               : "Slurm does not know its nodes' memory, so 1G a core is assumed");
            return;
        }
    }
}
