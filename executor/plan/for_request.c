/* Planning a request: everything asked for is paid for, so ask for the least that is fast. */
#include "base/duration.h"
#include "base/sizes.h"
#include "base/status.h"
#include "plan/billing.h"
#include "plan/bounds.h"
#include "plan/search.h"
#include "plan/sizing.h"
#include "plan/tradeoff.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

struct candidate {
    struct plan plan;
    bool tried, fits;
};

/* Memory counts against TRES-minutes too, so less of it may leave more time. */
static void trade_memory_for_minutes(struct plan *plan)
{
    struct plan lean = *plan;
    while (minutes_margin(plan) < MINUTES_MARGIN) {
        uint64_t bytes =
            plan_affordable_memory(&lean, lean.mem_bytes, MINUTES_MARGIN * lean.seconds);
        lean.limit_bytes = bytes;
        if (!bytes || bytes == lean.mem_bytes || !size_fastest(&lean) ||
            minutes_margin(&lean) <= minutes_margin(plan))
            return;
        *plan = lean;
    }
}

static void try_cpus(struct candidate *candidate, int cpus)
{
    struct plan *plan = &candidate->plan;
    const struct givens *givens = &plan->planner.givens;
    uint64_t given = given_memory(givens, cpus, plan->gpus), available = plan->node_type.mem_bytes;
    plan->cpus = cpus;
    /* Past MaxMemPerCPU, Slurm would silently add to the CPUs that the user set. */
    uint64_t most =
        given ? given : capped(available, bytes_mul(plan->node_type.max_mem_per_cpu, givens->cpus));
    most = plan_affordable_memory(plan, most, fmax(fmax(givens->seconds, givens->min_seconds), 60));
    candidate->tried = most && most >= given;
    plan->limit_bytes = given ? given : capped(most, fair_memory(plan));
    candidate->fits = candidate->tried && size_fastest(plan) && given <= available;
    /* A job that cannot run in its share of the node may have the rest. */
    if (!candidate->fits && plan->limit_bytes < most) {
        plan->limit_bytes = most;
        candidate->fits = size_fastest(plan);
    }
    if (candidate->fits && !given && !givens->seconds)
        trade_memory_for_minutes(plan);
}

static double shortfall(const struct plan *plan)
{
    return fmax((double)plan->mem_bytes / (double)plan->limit_bytes, 1);
}

/* Replaces `best` by `larger`, which has 2^doublings times its CPUs, GPUs or nodes, if the time
 * saved is worth them. When neither fits, keeps the one that lacks less memory. */
static bool upgrade(struct candidate *best, const struct candidate *larger, double doublings)
{
    const struct plan *now = &best->plan, *then = &larger->plan;
    bool pays;
    if (!larger->tried || !best->tried)
        pays = larger->tried;
    else if (!larger->fits || !best->fits)
        pays = larger->fits || (!best->fits && shortfall(then) < shortfall(now));
    else
        pays = plan_pays(now, then, doublings);
    if (pays)
        *best = *larger;
    return pays;
}

/* Doubles a count from `least` to `most`. It goes on past a doubling that gains too little, since
 * the next may gain enough for both, as when the matrix comes to fit in memory. */
static void double_while_it_pays(struct candidate *best, int least, int most,
                                 void (*try_count)(struct candidate *, int))
{
    try_count(best, least);
    struct candidate larger = *best;
    for (int count = least, best_count = least;
         count < most && (!best->fits || worth_more_resources(&best->plan));) {
        /* More threads only take more memory, unless it is granted by the CPU. */
        if (!best->fits && try_count == try_cpus && !best->plan.planner.givens.mem_per_cpu)
            break;
        count = (int)min64(2 * (int64_t)count, most);
        try_count(&larger, count);
        if (upgrade(best, &larger, log2((double)count / best_count)))
            best_count = count;
    }
}

static void try_gpus(struct candidate *best, int gpus)
{
    struct plan *plan = &best->plan;
    const struct node_type *node_type = &plan->node_type;
    plan->gpus = gpus;
    plan->cpus = 1;
    plan->mem_bytes = 0;
    const struct givens *givens = &plan->planner.givens;
    int given = node_type->exclusive && givens->cpus_are_tasks ? 0 : givens->cpus;
    if (given || node_type->exclusive) {
        try_cpus(best, given ? given : node_type->cpus);
        /* Each thread has buffers of its own, and the run takes fewer where it must. */
        while (!given && !best->fits && plan->cpus > 1)
            try_cpus(best, plan->cpus / 2);
        return;
    }
    int fewest = (int)min64(plan_requested(plan).cpus, node_type->cpus);
    int least = (int)max64(fewest, min64(gpus, fair_cpus(plan)));
    /* The default disk rate is low. With it the disk would seem the limit, and too few cores would
     * be asked for. */
    plan->assumes_fast_disk = gpus;
    double_while_it_pays(best, least, (int)max64(fair_cpus(plan), least), try_cpus);
    /* A tight limit may allow less than a core for each card, and memory that comes by the CPU may
     * take more than the fair share. */
    if (!best->fits && (least > fewest || plan->planner.givens.mem_per_cpu))
        double_while_it_pays(best, fewest, node_type->cpus, try_cpus);
    plan->assumes_fast_disk = false;
    if (gpus && !plan->calibrated)
        try_cpus(best, plan->cpus);
}

/* Finds the best count of GPUs, or without them of CPUs, on that many nodes. */
static void try_nodes(struct candidate *best, int nodes)
{
    int most = best->plan.gpus ? usable_gpus(&best->plan) : 0;
    best->plan.nodes = nodes;
    double_while_it_pays(best, best->plan.planner.givens.gpus ? most : (int)min64(most, 1), most,
                         try_gpus);
}

/* Cards in order of size, then speed. */
static double card_rank(const struct site *site, const struct node_type *node_type)
{
    struct gpu_type type = node_gpu(site, node_type);
    return (double)type.mem_bytes + type.flops * 1e-9;
}

static double next_card_rank(const struct site *site, const struct node_type *node_types, int count,
                             double after)
{
    double next = INFINITY;
    for (int i = 0; i < count; i++)
        if (node_types[i].gpus && card_rank(site, &node_types[i]) > after)
            next = fmin(next, card_rank(site, &node_types[i]));
    return next;
}

/* Tries the node types whose card has that rank; with rank 0, the CPUs of every type. */
static void try_node_types(struct candidate *best, const struct planner *planner,
                           const struct node_type *node_types, int count, double rank)
{
    for (int i = 0; i < count; i++) {
        struct node_type node_type = within_site_caps(planner->site, node_types[i]);
        if (unmet_given(planner, &node_type) ||
            (rank && card_rank(planner->site, &node_type) != rank))
            continue;
        struct candidate candidate = {.plan = {.planner = in_cores(planner, &node_type),
                                               .node_type = node_type,
                                               .node_type_index = i}};
        candidate.plan.gpus = rank ? usable_gpus(&candidate.plan) : 0;
        if (rank && !candidate.plan.gpus)
            continue;
        int nodes = usable_nodes(&candidate.plan);
        double_while_it_pays(&candidate, candidate.plan.planner.givens.nodes ? nodes : 1, nodes,
                             try_nodes);
        upgrade(best, &candidate, 1);
    }
}

/* Says why this many nodes. A plan for several is compared with one node, and a plan for one
 * with the fewest nodes that need not spill. */
static void explain_nodes(struct plan *plan)
{
    int most = usable_nodes(plan);
    if (most == 1 || plan->planner.givens.nodes)
        return;
    struct candidate alternative = {.plan = *plan};
    const struct plan *other = &alternative.plan;
    try_nodes(&alternative, plan->nodes > 1 ? 1 : 2);
    while (plan->nodes == 1 && other->fit.spilled_bytes && other->nodes < most)
        try_nodes(&alternative, (int)min64(2 * other->nodes, most));
    if (alternative.fits)
        snprintf(plan->nodes_reason, sizeof plan->nodes_reason, "%d would take %s%s%s",
                 other->nodes, duration_text(other->seconds).text,
                 other->fit.spilled_bytes ? " out of core" : "",
                 plan->nodes > 1 ? "" : ", which is not worth them");
    else if (plan->nodes > 1)
        snprintf(plan->nodes_reason, sizeof plan->nodes_reason, "it does not fit on one");
}

static void settle(struct plan *plan, double alternative_seconds)
{
    explain_nodes(plan);
    /* Nobody else can use the memory of an exclusive node. */
    if (!given_memory(&plan->planner.givens, plan->cpus, plan->gpus) &&
        !plan->node_type.exclusive) {
        struct plan fastest = *plan;
        size_down(plan);
        if (minutes_margin(plan) < fmin(minutes_margin(&fastest), MINUTES_MARGIN))
            *plan = fastest;
    }
    plan_complete(plan, alternative_seconds);
    plan->cpus = plan_requested(plan).cpus;
}

static void search(struct candidate *best, const struct planner *planner,
                   const struct node_type *node_types, int count)
{
    struct candidate on_gpu = {0};
    best->tried = best->fits = false;
    if (!gpu_required(planner))
        try_node_types(best, planner, node_types, count, 0);
    for (double rank = 0; isfinite(rank = next_card_rank(planner->site, node_types, count, rank));)
        try_node_types(&on_gpu, planner, node_types, count, rank);
    bool alternatives = best->fits && on_gpu.fits;
    double cpu_seconds = alternatives ? best->plan.seconds : 0;
    double gpu_seconds = alternatives ? on_gpu.plan.seconds : 0;
    /* When nothing fits, the error quotes the CPU plan, whose minimum is the lower. */
    if (on_gpu.fits || !best->tried)
        upgrade(best, &on_gpu, 1);
    if (best->fits)
        settle(&best->plan, best->plan.gpus ? cpu_seconds : gpu_seconds);
}

int plan_for_request(struct plan *plan, const struct planner *planner,
                     const struct node_type *node_types, int count)
{
    TRY(check_givens(planner));
    struct candidate best;
    search(&best, planner, node_types, count);
    if (!best.tried)
        return refuse_givens(planner, node_types, count);
    *plan = best.plan;
    if (best.fits)
        return STATUS_OK;
    plan_complete(plan, 0);
    const struct givens *givens = &planner->givens;
    char limit[2 * NAME_BYTES];
    if (given_memory(givens, plan->cpus, plan->gpus))
        snprintf(limit, sizeof limit, "%s is",
                 givens->mem ? givens->mem_source : "the memory given");
    else
        snprintf(limit, sizeof limit, "the most it can have %s%s is",
                 *plan->node_type.partition ? "in partition " : "on a node",
                 plan->node_type.partition);
    return plan_refuse(plan, limit);
}

bool plan_what_if(struct plan *other, const struct plan *plan, const struct givens *givens)
{
    struct planner planner = plan->planner;
    planner.givens = *givens;
    planner.givens.nodes = plan->nodes;
    struct node_type node_type = {.mem_bytes = BYTES_TOO_MANY / 2,
                                  .cpus = (int)max64(max64(plan->node_type.cpus, givens->cpus),
                                                     sysconf(_SC_NPROCESSORS_ONLN)),
                                  .gpus = (int)max64(plan->node_type.gpus, givens->gpus),
                                  .nodes = plan->nodes};
    memcpy(node_type.partition, plan->node_type.partition, NAME_BYTES);
    memcpy(node_type.gpu_type, *givens->gpu_type ? givens->gpu_type : plan->node_type.gpu_type,
           NAME_BYTES);
    struct candidate best;
    search(&best, &planner, &node_type, 1);
    if (best.fits)
        *other = best.plan;
    return best.fits;
}
