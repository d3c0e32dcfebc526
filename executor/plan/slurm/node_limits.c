#include "plan/slurm/node_limits.h"

#include "base/sizes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A limit of 0 allows nothing, where a node type's 0 stands for no limit. */
static double as_limit(double amount)
{
    return isfinite(amount) ? fmax(amount, 0.5) : 0;
}

static void add_job_totals(struct node_type *node_type, const struct limits *limits,
                           const char *typed_gpu)
{
    static const char *const NAMES[TRES_COUNT] = {[TRES_CPU] = "cpu",
                                                  [TRES_MEM] = "mem",
                                                  [TRES_GPU] = "gres/gpu",
                                                  [TRES_NODE] = "node",
                                                  [TRES_BILLING] = "billing"};
    for (int i = 0; i < TRES_COUNT; i++) {
        const char *also = i == TRES_GPU ? typed_gpu : NAMES[i];
        node_type->max_minutes[i] = as_limit(
            fmin(limits_most_minutes(limits, NAMES[i]), limits_most_minutes(limits, also)));
        node_type->least[i] = fmax(limits_least(limits, NAMES[i]), limits_least(limits, also));
    }
    node_type->billing = partition_billing(limits->cluster, limits->partition, node_type->gpu_type);
    node_type->max_billing = as_limit(limits_most(limits, "billing", 1));
}

struct node_type within_limits(struct node_type node_type, const struct limits *limits, int nodes)
{
    char typed[2 * NAME_BYTES];
    snprintf(typed, sizeof typed, "gres/gpu:%s", node_type.gpu_type);
    double gpus = fmin(limits_most(limits, "gres/gpu", nodes), limits_most(limits, typed, nodes));
    double cpus = limits_most(limits, "cpu", nodes);
    /* Under CR_CPU a job can have part of a core, which is all that such a limit allows. */
    if (cpus < node_type.threads && !node_type.exclusive &&
        strcasestr(json_text_at(limits->cluster->config, "SelectTypeParameters"), "CR_CPU")) {
        node_type.max_mem_per_cpu /= node_type.threads_asked;
        node_type.threads = node_type.threads_asked = node_type.cpus = 1;
    }
    double cores = cpus / node_type.threads;
    double seconds = limits_most_seconds(limits);
    bool too_large = node_type.exclusive &&
                     (fmin(cores, node_type.cpus) < node_type.whole.cpus || gpus < node_type.gpus ||
                      limits_most(limits, "gres/gpu", nodes) < node_type.whole.gpus);
    add_job_totals(&node_type, limits, typed);
    node_type.nodes = nodes;
    node_type.gpus = (int)fmin(node_type.gpus, gpus);
    node_type.cpus = (int)fmin(node_type.cpus, cores);
    node_type.mem_bytes =
        (uint64_t)fmin((double)node_type.mem_bytes, limits_most(limits, "mem", nodes)) / MIB * MIB;
    node_type.max_seconds = isfinite(seconds) ? seconds : 0;
    if (too_large || (node_type.least[TRES_GPU] && !node_type.gpus))
        node_type.cpus = 0;
    return node_type;
}
