#include "report/advice.h"

#include "base/sizes.h"
#include "plan/plan.h"

#include <string.h>

static const uint64_t AMPLE_MEM = 512 * GIB;

static struct forecast forecast_of(const struct plan *plan)
{
    return (struct forecast){(double)plan->mem_bytes, plan->cpus, plan->seconds,
                             plan->fit.disk_seconds, (double)plan->fit.spilled_bytes};
}

static struct forecast what_if(const struct plan *plan, struct givens givens)
{
    struct plan other;
    return plan_what_if(&other, plan, &givens) ? forecast_of(&other) : (struct forecast){0};
}

void alternatives_find(struct alternatives *found, const struct plan *plan, const char *user_set)
{
    *found = (struct alternatives){.own = forecast_of(plan),
                                   .cpus_per_core = node_cpus_per_task(&plan->node_type, 1)};
    struct givens same = plan->planner.givens;
    bool chose_mem = same.mem || !user_set || strstr(user_set, "mem");
    bool chose_cpus = same.cpus || !user_set || strstr(user_set, "cpus");
    if (plan->in_slurm) {
        found->granted_bytes = (double)plan->node_type.mem_bytes;
        found->idle_gpus = plan->node_type.gpus - plan->gpus;
    }
    same.mem = same.mem_per_cpu = same.mem_per_gpu = 0;
    same.seconds = 0;
    same.cpus = plan->cpus;
    same.gpus = plan->gpus;
    same.device = plan->gpus ? DEVICE_GPU : DEVICE_CPU;

    struct givens ample = same, any_cpus = same, on_cpu = same;
    ample.mem = AMPLE_MEM;
    any_cpus.cpus = 0;
    on_cpu.gpus = 0;
    on_cpu.device = DEVICE_CPU;
    if (plan->fit.spilled_bytes || (plan->in_slurm && chose_mem))
        found->free_mem = what_if(plan, same);
    if (plan->fit.spilled_bytes)
        found->ample_mem = what_if(plan, ample);
    if (plan->in_slurm && chose_cpus)
        found->free_cpus = what_if(plan, any_cpus);
    if (plan->in_slurm && plan->gpus)
        found->no_gpu = what_if(plan, on_cpu);
}
