#include "plan/billing.h"

#include "base/sizes.h"
#include "plan/search.h"

#include <math.h>

/* In cores, where the site sets no price. */
static const double GPU_PRICE = 32, GIB_PRICE = 0.25;

static struct requested requested_with(const struct plan *plan, uint64_t mem_bytes)
{
    const struct node_type *node_type = &plan->node_type;
    const struct givens *givens = &plan->planner.givens;
    const double *least = node_type->least, nodes = fmax(fmax(plan->nodes, least[TRES_NODE]), 1);
    struct requested requested = {
        .nodes = (int)nodes,
        .cpus =
            (int)fmax(plan->cpus, ceil(least[TRES_CPU] / nodes / node_cpus_per_task(node_type, 1))),
        .gpus = (int)fmax(plan->gpus, ceil(least[TRES_GPU] / nodes)),
        .mem_bytes = round_up((int64_t)fmax((double)mem_bytes, least[TRES_MEM] / nodes), MIB)};
    if (node_type->max_mem_per_cpu && !givens->mem_per_cpu)
        requested.cpus =
            (int)max64(requested.cpus, divide_up(requested.mem_bytes, node_type->max_mem_per_cpu));
    if (givens->mem_per_cpu && !givens->cpus)
        requested.cpus =
            (int)fmax(requested.cpus, ceil(least[TRES_MEM] / nodes / (double)givens->mem_per_cpu));
    requested.held_gpus = (int)max64(requested.gpus, givens->gpus);
    return requested;
}

struct requested plan_requested(const struct plan *plan)
{
    uint64_t given = given_memory(&plan->planner.givens, plan->cpus, plan->gpus);
    return requested_with(plan, given ? given : plan->mem_bytes);
}

static struct billing site_billing(const struct node_type *node_type)
{
    return node_type->billing.has_weights ? node_type->billing
                                          : (struct billing){.weights[TRES_CPU] = 1};
}

/* Over all the job's nodes. The sum is that of Slurm's assoc_mgr_tres_weighted. */
static void count_tres(double amounts[TRES_COUNT], const struct plan *plan,
                       struct requested requested, struct billing billing)
{
    const struct node_type *node_type = &plan->node_type;
    double nodes = amounts[TRES_NODE] = requested.nodes;
    bool all = node_type->exclusive;
    amounts[TRES_CPU] =
        nodes * node_threads(node_type) * (all ? node_type->whole.cpus : requested.cpus);
    amounts[TRES_GPU] = nodes * (all ? node_type->whole.gpus : requested.held_gpus);
    amounts[TRES_MEM] = node_type->mem_untracked ? 0 : nodes * (double)requested.mem_bytes;
    double total = 0;
    for (int i = 0; i < TRES_BILLING; i++) {
        double term = amounts[i] * billing.weights[i];
        total = billing.largest_only ? fmax(total, term) : total + term;
    }
    amounts[TRES_BILLING] = total;
}

double plan_billing(const struct plan *plan)
{
    double amounts[TRES_COUNT];
    count_tres(amounts, plan, plan_requested(plan), site_billing(&plan->node_type));
    return amounts[TRES_BILLING];
}

double plan_price(const struct plan *plan)
{
    struct billing billing = site_billing(&plan->node_type);
    double *weights = billing.weights, amounts[TRES_COUNT];
    /* Where all is free, the nodes are still worth sparing. */
    if (!weights[TRES_CPU] && !weights[TRES_GPU])
        weights[TRES_CPU] = 1;
    double core = weights[TRES_CPU] * node_threads(&plan->node_type);
    if (!weights[TRES_GPU])
        weights[TRES_GPU] = GPU_PRICE * core;
    if (!billing.has_weights)
        weights[TRES_MEM] = GIB_PRICE * core / GIB;
    count_tres(amounts, plan, plan_requested(plan), billing);
    return amounts[TRES_BILLING];
}

/* 0 when it is over the billing limit. */
static double affordable_seconds(const struct plan *plan, struct requested requested)
{
    const struct node_type *node_type = &plan->node_type;
    double amounts[TRES_COUNT], minutes = INFINITY;
    count_tres(amounts, plan, requested, site_billing(node_type));
    for (int i = 0; i < TRES_COUNT; i++)
        if (node_type->max_minutes[i] && amounts[i])
            minutes = fmin(minutes, floor(node_type->max_minutes[i] / amounts[i]));
    bool over = node_type->max_billing && floor(amounts[TRES_BILLING]) > node_type->max_billing;
    return over ? 0 : 60 * minutes;
}

double plan_max_seconds(const struct plan *plan)
{
    double wall = plan->node_type.max_seconds;
    return fmin(wall ? wall : INFINITY, affordable_seconds(plan, plan_requested(plan)));
}

uint64_t plan_affordable_memory(const struct plan *plan, uint64_t bytes, double seconds)
{
    if (affordable_seconds(plan, requested_with(plan, bytes)) >= seconds)
        return bytes;
    uint64_t within = 0, over = divide_up(bytes, MIB);
    while (over - within > 1) {
        uint64_t middle = (within + over) / 2;
        if (affordable_seconds(plan, requested_with(plan, middle * MIB)) >= seconds)
            within = middle;
        else
            over = middle;
    }
    return within * MIB;
}
