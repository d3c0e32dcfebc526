#include "plan/bounds.h"

#include "base/duration.h"
#include "base/sizes.h"
#include "base/status.h"
#include "plan/billing.h"
#include "plan/search.h"

#include <math.h>
#include <strings.h>

struct node_type within_site_caps(const struct site *site, struct node_type node_type)
{
    const struct site_partition *caps = site_partition(site, node_type.partition);
    if (caps) {
        node_type.mem_bytes = capped(node_type.mem_bytes, caps->max_mem);
        if (caps->max_cpus)
            node_type.cpus =
                (int)min64(node_type.cpus, max64(caps->max_cpus / node_threads(&node_type), 1));
        node_type.gpus = (int)capped(node_type.gpus, caps->max_gpus);
        if (caps->max_seconds &&
            (!node_type.max_seconds || caps->max_seconds < node_type.max_seconds))
            node_type.max_seconds = caps->max_seconds;
    }
    node_type.mem_bytes =
        capped(node_type.mem_bytes, bytes_mul(node_type.max_mem_per_cpu, node_type.cpus));
    return node_type;
}

struct planner in_cores(const struct planner *planner, const struct node_type *node_type)
{
    struct planner counted = *planner;
    struct givens *givens = &counted.givens;
    int per_core = node_cpus_per_task(node_type, 1);
    if (givens->cpus_are_slurms)
        givens->cpus = (int)divide_up(givens->cpus, per_core);
    givens->cpus_are_slurms = false;
    if (!givens->nodes && node_type->least[TRES_NODE] > 1)
        givens->nodes = (int)node_type->least[TRES_NODE];
    givens->mem_per_cpu = bytes_mul(givens->mem_per_cpu, per_core);
    return counted;
}

const char *unmet_given(const struct planner *planner, const struct node_type *node_type)
{
    struct givens givens = in_cores(planner, node_type).givens;
    if (givens.gpus > node_type->gpus || (gpu_required(planner) && !node_type->gpus))
        return givens.gpus > 1 ? "that many GPUs" : "a GPU";
    if (*givens.gpu_type && strcasecmp(givens.gpu_type, node_type->gpu_type))
        return "a GPU of that type";
    if (gpu_required(planner) && node_type->gpus_unusable)
        return "a GPU that this installation of matfit can use";
    if (min64(givens.nodes, planner->job->max_nodes) > max64(node_type->nodes, 1))
        return "that many nodes";
    if (givens.cpus > node_type->cpus)
        return "that many CPUs";
    /* The spec's figures are raised to a QOS's minimum, but sbatch's options cannot be. */
    double nodes = fmax(givens.nodes, 1);
    if (planner->givens.cpus_are_slurms &&
        planner->givens.cpus * nodes < node_type->least[TRES_CPU])
        return "so few CPUs, under the QOS's minimum";
    double mem = (double)given_memory(&givens, givens.cpus, 0) * nodes;
    if (mem && givens.mem_source && *givens.mem_source == '-' && mem < node_type->least[TRES_MEM])
        return "so little memory, under the QOS's minimum";
    int cpus = node_type->exclusive ? node_type->whole.cpus : (int)max64(givens.cpus, 1);
    if (given_memory(&givens, cpus, 0) > node_type->mem_bytes)
        return "that much memory";
    if (node_type->max_seconds && fmax(givens.seconds, givens.min_seconds) > node_type->max_seconds)
        return "that much time";
    return NULL;
}

/* The part of a node's cores and memory that leaves its other cards usable. */
static double fair_share(const struct plan *plan)
{
    const struct node_type *node_type = &plan->node_type;
    if (!node_type->whole.gpus || node_type->exclusive)
        return 1;
    int gpus = plan_requested(plan).held_gpus;
    return gpus ? (double)gpus / node_type->whole.gpus : 0.5;
}

int fair_cpus(const struct plan *plan)
{
    const struct node_type *node_type = &plan->node_type;
    double share = fair_share(plan);
    return share < 1 ? (int)fmin(node_type->cpus, fmax(share * node_type->whole.cpus, 1))
                     : node_type->cpus;
}

uint64_t fair_memory(const struct plan *plan)
{
    double share = fair_share(plan);
    return share < 1 ? capped((uint64_t)(share * (double)plan->node_type.whole.mem_bytes),
                              bytes_mul(plan->node_type.max_mem_per_cpu,
                                        max64(fair_cpus(plan), plan->cpus)))
                     : BYTES_TOO_MANY;
}

int refuse_givens(const struct planner *planner, const struct node_type *node_types, int count)
{
    if (!count)
        return fail(STATUS_NO_FIT, "no node is open to this job");
    struct node_type roomiest = within_site_caps(planner->site, node_types[0]);
    for (int i = 1; i < count; i++) {
        struct node_type node_type = within_site_caps(planner->site, node_types[i]);
        bool by_gpus = gpu_required(planner) && node_type.gpus != roomiest.gpus;
        if (by_gpus ? node_type.gpus > roomiest.gpus : node_type.mem_bytes > roomiest.mem_bytes)
            roomiest = node_type;
    }
    const char *unmet = unmet_given(planner, &roomiest);
    if (!unmet)
        return fail(STATUS_NO_FIT,
                    "in partition %s this job is over its QOS's or account's limit on billing or "
                    "on TRES-minutes; ask for less, or use another --qos",
                    roomiest.partition);
    return fail(STATUS_NO_FIT,
                "no node open to this job offers %s; the largest, in partition %s, allows %s, "
                "%d CPUs, %d %s%sGPUs and %s",
                unmet, roomiest.partition, size_text(roomiest.mem_bytes).text,
                node_cpus_per_task(&roomiest, roomiest.cpus), roomiest.gpus, roomiest.gpu_type,
                *roomiest.gpu_type ? " " : "",
                roomiest.max_seconds ? duration_text(roomiest.max_seconds).text : "any time");
}
