/* Planning inside an allocation: the cores and GPUs are paid for, so use them. */
#include "base/sizes.h"
#include "base/status.h"
#include "plan/search.h"
#include "plan/sizing.h"

#include <string.h>

#define FEWER_THREADS_GAIN 1.1
#define IDLE_GPU_GAIN 1.5

static struct node_type allocated_node(const struct planner *planner,
                                       const struct allocation *allocation)
{
    const struct givens *givens = &planner->givens;
    struct node_type node_type = {.mem_bytes = allocation->mem_bytes,
                                  .cpus = allocation->cpus,
                                  .scratch_bytes = planner->storage.scratch_disk.free_bytes,
                                  .gpus = allocation->gpus,
                                  .nodes = allocation->nodes,
                                  .threads = allocation->threads,
                                  .threads_asked = allocation->threads_asked};
    memcpy(node_type.partition, allocation->partition, NAME_BYTES);
    memcpy(node_type.gpu_type, *allocation->gpu_type ? allocation->gpu_type : givens->gpu_type,
           NAME_BYTES);
    if (givens->cpus && (givens->cpus < node_type.cpus || !allocation->in_slurm))
        node_type.cpus = givens->cpus;
    /* Plan for a GPU even if none is seen: the failure to open it will give the cause. */
    if (gpu_required(planner) && !allocation->gpu_free_bytes)
        node_type.gpus =
            (int)max64(node_type.gpus, allocation->in_slurm ? 1 : max64(givens->gpus, 1));
    return node_type;
}

static uint64_t memory_cap(const struct plan *plan)
{
    return capped(plan->node_type.mem_bytes, plan->planner.givens.mem);
}

static bool fit_memory(struct plan *plan)
{
    plan->limit_bytes =
        min64(memory_cap(plan),
              address_space_left(plan->address_space, address_space_of_solver(plan->cpus)));
    return size_fastest(plan);
}

/* Each thread has buffers of its own, so a tight limit may run better, or only, with fewer. */
static bool fit_threads(struct plan *plan, int gpus)
{
    plan->cpus = plan->node_type.cpus;
    plan->gpus = gpus;
    bool found = fit_memory(plan);
    struct plan trial = *plan;
    while (!plan->planner.givens.cpus && trial.cpus > 1) {
        trial.cpus = (trial.cpus + 1) / 2;
        bool fits = fit_memory(&trial);
        if (!found || (fits && trial.seconds * FEWER_THREADS_GAIN < plan->seconds)) {
            *plan = trial;
            found = fits;
        }
    }
    return found;
}

static bool fit_gpus(struct plan *plan)
{
    int gpus = usable_gpus(plan);
    while (!fit_threads(plan, gpus))
        if (--gpus < 1 || plan->planner.givens.gpus)
            return false;
    return true;
}

static bool choose_device(struct plan *plan, double *other_seconds)
{
    if (gpu_required(&plan->planner))
        return fit_gpus(plan);
    struct plan on_gpu = *plan;
    bool gpu_fits = usable_gpus(plan) && fit_gpus(&on_gpu);
    bool cpu_fits = fit_threads(plan, 0);
    /* An open GPU has its context in memory whether it is used or not. */
    bool committed = plan->in_slurm || plan->gpu_free_bytes || !cpu_fits;
    bool use_gpu = gpu_fits && (committed || on_gpu.seconds * IDLE_GPU_GAIN < plan->seconds);
    if (gpu_fits && cpu_fits && !plan->in_slurm)
        *other_seconds = use_gpu ? plan->seconds : on_gpu.seconds;
    if (use_gpu)
        *plan = on_gpu;
    return gpu_fits || cpu_fits;
}

int plan_for_allocation(struct plan *plan, const struct planner *planner,
                        const struct allocation *allocation)
{
    const struct givens *givens = &planner->givens;
    TRY(check_givens(planner));
    bool given_binds = givens->mem && givens->mem <= allocation->mem_bytes;
    *plan = (struct plan){.planner = *planner,
                          .node_type = allocated_node(planner, allocation),
                          .node_type_index = -1,
                          .in_slurm = allocation->in_slurm,
                          .gpu_free_bytes = allocation->gpu_free_bytes,
                          .excess_bytes = allocation->excess_bytes,
                          .address_space = allocation->address_space};
    plan->nodes = usable_nodes(plan);
    /* After the node count: salloc's shell is told of no GPUs, but the ranks that it starts are. */
    if (gpu_required(planner) && allocation->in_slurm && !allocation->gpus)
        return fail(
            STATUS_SYSTEM, "cannot use the GPU: %s",
            allocation_is_salloc_shell()
                ? "salloc's shell has none; give salloc --gres=gpu:1, and start matfit with srun"
                : "Slurm granted this job none; submit it with --matfit or --gres=gpu:1");
    double other_seconds = 0;
    bool fits = choose_device(plan, &other_seconds);
    if (fits && !givens->mem && !allocation->in_slurm)
        size_down(plan);
    plan_complete(plan, other_seconds);
    if (fits)
        return STATUS_OK;
    if (plan->mem_bytes > plan->limit_bytes && plan->mem_bytes <= memory_cap(plan))
        return address_space_refuse(plan->address_space, job_name_text(planner->spec->job),
                                    plan->mem_bytes + address_space_of_solver(plan->cpus));
    plan->limit_bytes = memory_cap(plan);
    char limit[NAME_BYTES];
    snprintf(limit, sizeof limit, "%s is",
             given_binds ? givens->mem_source : allocation->mem_source);
    return plan_refuse(plan, limit);
}
