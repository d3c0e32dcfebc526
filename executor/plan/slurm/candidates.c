#include "plan/slurm/candidates.h"

#include "base/status.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *named_partitions(const struct inventory *inventory)
{
    const char *named = inventory->user->value[OPTION_PARTITION];
    const char *reserved = json_text_at(inventory->reservation, "PartitionName");
    return named ? named : *reserved ? reserved : NULL;
}

static bool is_open(const struct inventory *inventory, const json_t *partition)
{
    struct limits limits = limits_for(&inventory->cluster, partition, inventory->user);
    return limits_admit(&limits) && record_number(partition, "MinNodes") <= 1;
}

static bool is_within(const struct candidates *candidates, const json_t *partition)
{
    const struct inventory *inventory = candidates->inventory;
    const char *name = json_text_at(partition, "PartitionName"),
               *named = named_partitions(inventory);
    const struct site_partition *listed = site_partition(inventory->site, name);
    if (named)
        return list_has(named, name);
    if (json_object_get(candidates->dropped, name))
        return false;
    if (!strcmp(name, candidates->home))
        return true;
    bool is_hidden = !strcmp(json_text_at(partition, "Hidden"), "YES");
    enum reach needed = partition_is_default(partition) || (listed && listed->offered)
                            ? REACH_OFFERED
                        : !listed && !is_hidden ? REACH_SHOWN
                                                : REACH_OPEN;
    return candidates->reach >= needed && is_open(inventory, partition);
}

/* Earlier node types win ties, so the home partition goes first, unless it is closed to us. */
static int collect(struct node_types *list, const struct candidates *candidates,
                   bool with_down_nodes)
{
    const struct inventory *inventory = candidates->inventory;
    const json_t *all = inventory->cluster.partitions;
    enum { OPEN_HOME, OTHER_OPEN, CLOSED };
    for (int turn = OPEN_HOME; turn < CLOSED || (turn == CLOSED && !list->count); turn++)
        for (size_t i = 0; i < json_array_size(all); i++) {
            const json_t *each = json_array_get(all, i);
            bool is_home = !strcmp(json_text_at(each, "PartitionName"), candidates->home);
            int own = !is_open(inventory, each) ? CLOSED : is_home ? OPEN_HOME : OTHER_OPEN;
            if (own == turn && is_within(candidates, each))
                TRY(inventory_node_types(inventory, each, with_down_nodes, list));
        }
    return STATUS_OK;
}

static int refuse_for_lack_of_nodes(const struct candidates *candidates)
{
    const char *named = named_partitions(candidates->inventory);
    if (!named && !*candidates->home && candidates->reach < REACH_SHOWN)
        return fail(
            STATUS_NO_FIT,
            "this cluster has no default partition, and its site file offers this job none");
    return fail(
        STATUS_NO_FIT,
        "no node of %s%s is open to this job; check --partition, --constraint, --nodelist, "
        "--exclude and --tmp, and that your QOS allows a whole node where the job would get one",
        named               ? "partition "
        : *candidates->home ? "the default partition"
                            : "any partition",
        named ? named : "");
}

/* GPUs that the user asked Slurm for are theirs to ask for, even if matfit has no use for them. */
static struct planner without_unusable_gpus(const struct planner *planner,
                                            const struct node_types *list)
{
    struct planner usable = *planner;
    const char *type = planner->givens.gpu_type;
    bool found = false;
    for (const struct node_type *each = list->items; each < list->items + list->count; each++)
        found |=
            each->gpus && !each->gpus_unusable && (!*type || !strcasecmp(type, each->gpu_type));
    if (!found && planner->givens.gpus && !planner->spec->resources.gpus &&
        planner->givens.device == DEVICE_AUTO)
        usable.givens.device = DEVICE_CPU;
    return usable;
}

static int plan_among(struct plan *plan, const struct candidates *candidates, bool with_down_nodes)
{
    struct node_types list = {0};
    failure_clear();
    int status = collect(&list, candidates, with_down_nodes);
    struct planner planner = without_unusable_gpus(candidates->planner, &list);
    if (!status)
        status = list.count ? plan_for_request(plan, &planner, list.items, list.count)
                            : refuse_for_lack_of_nodes(candidates);
    free(list.items);
    return status;
}

int candidates_plan(struct plan *plan, const struct candidates *candidates, bool *waits)
{
    int status = plan_among(plan, candidates, false);
    if (!waits)
        return status;
    *waits = status == STATUS_NO_FIT && cluster_has_nodes(&candidates->inventory->cluster, "Down");
    return *waits ? plan_among(plan, candidates, true) : status;
}
