#include "plan/slurm/partition_choice.h"

#include "base/duration.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>

enum reach { CANDIDATES, CANDIDATES_WITH_DOWN_NODES, ALL_OPEN_PARTITIONS };

static const double HINT_GAIN = 1.5, HINT_SECONDS = 60;

/* NULL when matfit may choose the partition. */
static const char *named_partitions(const struct inventory *inventory)
{
    const char *named = inventory->user->value[OPTION_PARTITION];
    const char *reserved = record_text(inventory->reservation, "PartitionName");
    return named ? named : *reserved ? reserved : NULL;
}

static bool is_default(const json_t *partition)
{
    return !strcmp(record_text(partition, "Default"), "YES");
}

static bool is_open(const struct inventory *inventory, const json_t *partition)
{
    struct limits limits = limits_for(&inventory->cluster, partition, inventory->user);
    return limits_admit(&limits) && record_number(partition, "MinNodes") <= 1;
}

static bool is_within(const struct inventory *inventory, const json_t *partition, enum reach reach)
{
    const char *name = record_text(partition, "PartitionName"),
               *named = named_partitions(inventory);
    const struct site_partition *listed = site_partition(inventory->site, name);
    if (named)
        return list_has(named, name);
    if (is_default(partition))
        return true;
    bool is_shown = !listed && strcmp(record_text(partition, "Hidden"), "YES");
    return ((listed && listed->offered) || (reach == ALL_OPEN_PARTITIONS && is_shown)) &&
           is_open(inventory, partition);
}

/* Earlier node types win ties, so the default partition goes first, unless it is closed to us. */
static int collect(struct node_types *list, const struct inventory *inventory, enum reach reach)
{
    const json_t *all = inventory->cluster.partitions;
    enum { OPEN_DEFAULT, OTHER_OPEN, CLOSED };
    for (int turn = OPEN_DEFAULT; turn < CLOSED || (turn == CLOSED && !list->count); turn++)
        for (size_t i = 0; i < json_array_size(all); i++) {
            const json_t *each = json_array_get(all, i);
            int own = !is_open(inventory, each) ? CLOSED
                      : is_default(each)        ? OPEN_DEFAULT
                                                : OTHER_OPEN;
            if (own == turn && is_within(inventory, each, reach))
                TRY(inventory_node_types(inventory, each, reach == CANDIDATES_WITH_DOWN_NODES,
                                         list));
        }
    return STATUS_OK;
}

static int refuse_for_lack_of_nodes(const struct inventory *inventory)
{
    const char *named = named_partitions(inventory);
    return fail(STATUS_NO_FIT,
                "no node of %s%s is open to this job; check --partition, --constraint, --nodelist, "
                "--exclude and --tmp",
                named ? "partition " : "the default partition", named ? named : "");
}

static int plan_within(struct plan *plan, const struct inventory *inventory,
                       const struct planner *planner, enum reach reach)
{
    struct node_types list = {0};
    failure_clear();
    int status = collect(&list, inventory, reach);
    if (!status)
        status = list.count ? plan_for_request(plan, planner, list.items, list.count)
                            : refuse_for_lack_of_nodes(inventory);
    free(list.items);
    return status;
}

static int check_names(const struct inventory *inventory)
{
    char name[256];
    for (const char *left = named_partitions(inventory); list_next(&left, name, sizeof name);)
        if (!inventory_partition(inventory, name))
            return fail(STATUS_INPUT, "--partition: there is no '%s'; sinfo lists them", name);
    return STATUS_OK;
}

static bool has_down_nodes(const struct inventory *inventory)
{
    for (size_t i = 0; i < json_array_size(inventory->cluster.node_groups); i++)
        if (!node_group_in_service(json_array_get(inventory->cluster.node_groups, i)))
            return true;
    return false;
}

static int refuse_with_hint(const struct inventory *inventory, const struct planner *planner)
{
    char cause[1024];
    snprintf(cause, sizeof cause, "%s", failure_message());
    struct plan other;
    bool fits = !named_partitions(inventory) &&
                !plan_within(&other, inventory, planner, ALL_OPEN_PARTITIONS);
    failure_clear();
    return fail(STATUS_NO_FIT, "%s%s%s", cause, fits ? "; it fits with -p " : "",
                fits ? other.node_type.partition : "");
}

static void look_for_faster(struct partition_choice *partition_choice,
                            const struct inventory *inventory, const struct planner *planner)
{
    const struct plan *plan = &partition_choice->plan;
    struct plan other;
    if (plan->seconds > HINT_SECONDS &&
        !plan_within(&other, inventory, planner, ALL_OPEN_PARTITIONS) &&
        plan->seconds >= HINT_GAIN * other.seconds && plan->seconds - other.seconds >= HINT_SECONDS)
        snprintf(partition_choice->hint, sizeof partition_choice->hint, "with -p %s about %s",
                 other.node_type.partition, duration_text(other.seconds).text);
    failure_clear();
}

int partition_choose(struct partition_choice *partition_choice, const struct inventory *inventory,
                     const struct planner *planner)
{
    struct plan *plan = &partition_choice->plan;
    TRY(check_names(inventory));
    int status = plan_within(plan, inventory, planner, CANDIDATES);
    if (status == STATUS_NO_FIT && has_down_nodes(inventory)) {
        status = plan_within(plan, inventory, planner, CANDIDATES_WITH_DOWN_NODES);
        if (!status)
            warning("the nodes that fit this job are down or draining; it will wait for them");
    }
    if (status)
        return status == STATUS_NO_FIT ? refuse_with_hint(inventory, planner) : status;
    *partition_choice->hint = '\0';
    partition_choice->leaves_default = false;
    if (!named_partitions(inventory)) {
        partition_choice->leaves_default =
            !is_default(inventory_partition(inventory, plan->node_type.partition));
        look_for_faster(partition_choice, inventory, planner);
    }
    return STATUS_OK;
}

int plan_for_cluster(struct plan *plan, const struct planner *planner)
{
    struct user_options user = {0};
    user_options_read_environment(&user);
    struct inventory inventory;
    struct partition_choice partition_choice;
    int status = inventory_load(&inventory, planner->site, &user);
    if (!status)
        status = partition_choose(&partition_choice, &inventory, planner);
    if (!status)
        *plan = partition_choice.plan;
    inventory_free(&inventory);
    return status;
}
