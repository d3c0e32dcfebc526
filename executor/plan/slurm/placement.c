#include "plan/slurm/placement.h"

#include "base/duration.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>

enum reach { CANDIDATES, CANDIDATES_WITH_DOWN_NODES, ALL_OPEN_PARTITIONS };

static const double HINT_GAIN = 1.5, HINT_SECONDS = 60;

/* NULL when the choice is ours. */
static const char *named_partitions(const struct market *market)
{
    const char *named = market->user->value[OPTION_PARTITION];
    const char *reserved = record_text(market->reservation, "PartitionName");
    return named ? named : *reserved ? reserved : NULL;
}

static bool is_default(const json_t *partition)
{
    return !strcmp(record_text(partition, "Default"), "YES");
}

static bool is_open(const struct market *market, const json_t *partition)
{
    struct limits limits = limits_for(&market->cluster, partition, market->user);
    return limits_admit(&limits) && record_number(partition, "MinNodes") <= 1;
}

static bool is_within(const struct market *market, const json_t *partition, enum reach reach)
{
    const char *name = record_text(partition, "PartitionName"), *named = named_partitions(market);
    const struct site_partition *listed = site_partition(market->site, name);
    if (named)
        return list_has(named, name);
    if (is_default(partition))
        return true;
    bool is_shown = !listed && strcmp(record_text(partition, "Hidden"), "YES");
    return ((listed && listed->offered) || (reach == ALL_OPEN_PARTITIONS && is_shown)) &&
           is_open(market, partition);
}

/* Earlier offers win ties, so the default partition goes first, unless it is closed to us. */
static int collect(struct offer_list *list, const struct market *market, enum reach reach)
{
    const json_t *all = market->cluster.partitions;
    enum { OPEN_DEFAULT, OTHER_OPEN, CLOSED };
    for (int turn = OPEN_DEFAULT; turn < CLOSED || (turn == CLOSED && !list->count); turn++)
        for (size_t i = 0; i < json_array_size(all); i++) {
            const json_t *each = json_array_get(all, i);
            int own = !is_open(market, each) ? CLOSED
                      : is_default(each)     ? OPEN_DEFAULT
                                             : OTHER_OPEN;
            if (own == turn && is_within(market, each, reach))
                TRY(market_offers(market, each, reach == CANDIDATES_WITH_DOWN_NODES, list));
        }
    return STATUS_OK;
}

static int refuse_for_lack_of_nodes(const struct market *market)
{
    const char *named = named_partitions(market);
    return fail(STATUS_NO_FIT,
                "no node of %s%s is open to this job; check --partition, --constraint, --nodelist, "
                "--exclude and --tmp",
                named ? "partition " : "the default partition", named ? named : "");
}

static int plan_within(struct plan *plan, const struct market *market,
                       const struct planner *planner, enum reach reach)
{
    struct offer_list list = {0};
    failure_clear();
    int status = collect(&list, market, reach);
    if (!status)
        status = list.count ? plan_for_offers(plan, planner, list.items, list.count)
                            : refuse_for_lack_of_nodes(market);
    free(list.items);
    return status;
}

static int check_names(const struct market *market)
{
    char name[256];
    for (const char *left = named_partitions(market); list_next(&left, name, sizeof name);)
        if (!market_partition(market, name))
            return fail(STATUS_INPUT, "--partition: there is no '%s'; sinfo lists them", name);
    return STATUS_OK;
}

static bool has_down_nodes(const struct market *market)
{
    for (size_t i = 0; i < json_array_size(market->cluster.shapes); i++)
        if (!shape_in_service(json_array_get(market->cluster.shapes, i)))
            return true;
    return false;
}

static int refuse_with_hint(const struct market *market, const struct planner *planner)
{
    char cause[1024];
    snprintf(cause, sizeof cause, "%s", failure_message());
    struct plan other;
    bool fits =
        !named_partitions(market) && !plan_within(&other, market, planner, ALL_OPEN_PARTITIONS);
    failure_clear();
    return fail(STATUS_NO_FIT, "%s%s%s", cause, fits ? "; it fits with -p " : "",
                fits ? other.offer.partition : "");
}

static void look_for_faster(struct placement *placement, const struct market *market,
                            const struct planner *planner)
{
    const struct plan *plan = &placement->plan;
    struct plan other;
    if (plan->seconds > HINT_SECONDS &&
        !plan_within(&other, market, planner, ALL_OPEN_PARTITIONS) &&
        plan->seconds >= HINT_GAIN * other.seconds && plan->seconds - other.seconds >= HINT_SECONDS)
        snprintf(placement->hint, sizeof placement->hint, "with -p %s about %s",
                 other.offer.partition, duration_text(other.seconds).text);
    failure_clear();
}

int placement_choose(struct placement *placement, const struct market *market,
                     const struct planner *planner)
{
    struct plan *plan = &placement->plan;
    TRY(check_names(market));
    int status = plan_within(plan, market, planner, CANDIDATES);
    if (status == STATUS_NO_FIT && has_down_nodes(market)) {
        status = plan_within(plan, market, planner, CANDIDATES_WITH_DOWN_NODES);
        if (!status)
            warning("the nodes that fit this job are down or draining; it will wait for them");
    }
    if (status)
        return status == STATUS_NO_FIT ? refuse_with_hint(market, planner) : status;
    *placement->hint = '\0';
    placement->leaves_default = false;
    if (!named_partitions(market)) {
        placement->leaves_default = !is_default(market_partition(market, plan->offer.partition));
        look_for_faster(placement, market, planner);
    }
    return STATUS_OK;
}

int plan_for_cluster(struct plan *plan, const struct planner *planner)
{
    struct user_options user = {0};
    user_options_read_environment(&user);
    struct market market;
    struct placement placement;
    int status = market_open(&market, planner->site, &user);
    if (!status)
        status = placement_choose(&placement, &market, planner);
    if (!status)
        *plan = placement.plan;
    market_close(&market);
    return status;
}
