/* What every plan of a job starts from. */
#include "plan/plan.h"

static void merge_resources(struct givens *givens, const struct spec_resources *resources)
{
    bool memory_given = givens->mem || givens->mem_per_cpu || givens->mem_per_gpu;
    if (!memory_given && resources->mem) {
        givens->mem = resources->mem;
        givens->mem_source = "resources.mem";
    }
    if (!givens->mem_source)
        givens->mem_source = "--mem";
    if (!givens->cpus)
        givens->cpus = resources->cpus;
    if (!givens->nodes)
        givens->nodes = resources->nodes;
    if (!givens->gpu_mem)
        givens->gpu_mem = resources->gpu_mem;
    if (!givens->device)
        givens->device = resources->device;
    if (!givens->gpus && givens->device != DEVICE_CPU)
        givens->gpus = resources->gpus;
}

struct planner planner_for(const struct job *job, const struct spec *spec, const struct site *site,
                           const struct givens *givens)
{
    struct planner planner = {.job = job, .spec = spec, .site = site, .givens = *givens};
    merge_resources(&planner.givens, &spec->resources);
    storage_choose(&planner.storage, spec, site);
    return planner;
}
