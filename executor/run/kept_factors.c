#include "run/kept_factors.h"

#include "base/sizes.h"
#include "base/status.h"
#include "plan/overheads.h"

static int open_gpu(struct kept_factors *factors, const struct givens *givens,
                    struct allocation *allocation)
{
    bool required = givens->device == DEVICE_GPU || givens->gpus;
    bool wanted = givens->device == DEVICE_AUTO && allocation->gpus && !factors->info.sparse;
    return required || wanted ? devices_open_gpus(&factors->devices, allocation, 1, required)
                              : STATUS_OK;
}

static uint64_t within(uint64_t given, uint64_t available)
{
    return given ? (uint64_t)min64(given, available) : available;
}

static struct budget budget_of(struct plan *plan, const struct allocation *allocation)
{
    const struct givens *givens = &plan->planner.givens;
    struct budget budget = {plan->cpus, plan->gpus, 1,
                            .host_bytes =
                                overheads_room(plan, within(givens->mem, allocation->mem_bytes))};
    uint64_t card = within(givens->gpu_mem, allocation->gpu_free_bytes + CONTEXT_AT_OPEN_BYTES);
    if (plan->gpus)
        budget.device_bytes = max64(0, card - overheads_total(plan, SPACE_DEVICE));
    return budget;
}

static int refuse(struct plan *plan, const char *output_dir, const struct budget *least)
{
    overheads_list(plan, least->host_bytes);
    struct size_text host =
        size_text(round_up(least->host_bytes + overheads_total(plan, SPACE_HOST), MIB));
    if (!plan->gpus)
        return fail(STATUS_NO_FIT, "%s: these factors need at least --mem %s", output_dir,
                    host.text);
    return fail(STATUS_NO_FIT, "%s: these factors need at least --mem %s and --gpu-mem %s",
                output_dir, host.text,
                size_text(least->device_bytes + overheads_total(plan, SPACE_DEVICE)).text);
}

int kept_factors_open(struct kept_factors *factors, const char *output_dir,
                      const struct givens *givens, const char *site_path)
{
    const struct factors_info *info = &factors->info;
    struct allocation allocation;
    allocation_read(&allocation);
    TRY(site_load(&factors->site, site_path));
    TRY(factors_read_info(output_dir, &factors->info));
    TRY(open_gpu(factors, givens, &allocation));

    const struct spec spec = {.job = info->job, .output.dir = output_dir};
    const struct job job = {.spec = &spec, .rows = info->rows, .cols = info->cols};
    struct plan plan = {.cpus = (int)within(givens->cpus, allocation.cpus),
                        .gpus = factors->devices.gpus,
                        .nodes = 1,
                        .excess_bytes = allocation.excess_bytes};
    TRY(planner_init(&plan.planner, &job, &spec, &factors->site, givens));
    struct budget budget = budget_of(&plan, &allocation);
    if (info->sparse)
        TRY(scratch_make(&factors->scratch, plan.planner.storage.scratch));
    factors->run = (struct run){.arena = &factors->arena, .scratch_dir = factors->scratch.dir};
    TRY(devices_equip(&factors->devices, plan.cpus, 0, &factors->run));
    factors->b = arena_keep_view(&factors->arena, IN_HOST, "b", info->type, info->rows, 1);
    factors->x = arena_keep_view(&factors->arena, IN_HOST, "x", info->type, info->cols, 1);
    TRY(factors->arena.status);
    budget.host_bytes = max64(0, budget.host_bytes - factors->arena.peak[SPACE_HOST]);
    factors->kind = info->sparse ? &sparse_factors : &dense_factors;
    uint64_t vector_bytes = factors->arena.peak[SPACE_HOST];
    int status = factors->kind->open(output_dir, &budget, &factors->run, &factors->held);
    budget.host_bytes += vector_bytes;
    return status == STATUS_NO_FIT ? refuse(&plan, output_dir, &budget) : status;
}

void kept_factors_close(struct kept_factors *factors)
{
    if (factors->held)
        factors->kind->close(factors->held);
    arena_release(&factors->arena);
    devices_close_gpus(&factors->devices, 0);
    scratch_remove(&factors->scratch);
    site_free(&factors->site);
}
