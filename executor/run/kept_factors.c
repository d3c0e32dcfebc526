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

static struct budget budget_of(struct plan *plan, const struct allocation *allocation)
{
    const struct givens *givens = &plan->planner.givens;
    struct budget budget = {plan->cpus, plan->gpus, 1,
                            .host_bytes =
                                overheads_room(plan, capped(allocation->mem_bytes, givens->mem))};
    uint64_t card = capped(allocation->gpu_free_bytes + CONTEXT_AT_OPEN_BYTES, givens->gpu_mem);
    if (plan->gpus)
        budget.device_bytes = bytes_less(card, overheads_total(plan, SPACE_DEVICE));
    return budget;
}

static int refuse(struct plan *plan, const struct allocation *allocation, const char *output_dir,
                  const uint64_t least[SPACE_COUNT])
{
    overheads_list(plan, least[SPACE_HOST]);
    uint64_t mapped =
        least[SPACE_HOST] + overheads_total(plan, SPACE_HOST) + address_space_of_solver(plan->cpus);
    if (!address_space_left(allocation->address_space, mapped + MIB))
        return address_space_refuse(allocation->address_space, output_dir, mapped);
    struct size_text host =
        size_text(round_up(least[SPACE_HOST] + overheads_total(plan, SPACE_HOST), MIB));
    if (!plan->gpus)
        return fail(STATUS_NO_FIT, "%s: these factors need at least --mem %s", output_dir,
                    host.text);
    return fail(STATUS_NO_FIT, "%s: these factors need at least --mem %s and --gpu-mem %s",
                output_dir, host.text,
                size_text(least[SPACE_DEVICE] + overheads_total(plan, SPACE_DEVICE)).text);
}

static void take_vectors(struct kept_factors *factors, struct arena *arena)
{
    factors->b = arena_keep_view(arena, IN_HOST, "b", factors->info.type, factors->info.rows, 1);
    factors->x = arena_keep_view(arena, IN_HOST, "x", factors->info.type, factors->info.cols, 1);
}

static void take_adjoint(struct kept_factors *factors, struct arena *arena)
{
    if (factors->has_adjoint)
        adjoint_take(&factors->adjoint, &factors->job, factors->info.sparse, arena);
}

static int fit_job(struct kept_factors *factors, struct plan *plan,
                   const struct allocation *allocation, struct fit *fit)
{
    const struct job *job = &factors->job;
    struct budget all = budget_of(plan, allocation), rest = all;
    struct arena *arena = &factors->arena;
    arena_init_counting(arena, plan->gpus > 0);
    take_vectors(factors, arena);
    take_adjoint(factors, arena);
    rest.host_bytes = bytes_less(all.host_bytes, arena->peak[SPACE_HOST]);
    job->kind->fit(job, &rest, fit);
    job->kind->layout(job, fit, arena);
    take_adjoint(factors, arena);
    bool fits =
        arena->peak[SPACE_HOST] <= all.host_bytes && arena->peak[SPACE_DEVICE] <= all.device_bytes;
    return fits ? STATUS_OK : refuse(plan, allocation, factors->spec.factors, arena->peak);
}

int kept_factors_open(struct kept_factors *factors, const char *output_dir, int64_t block,
                      const struct givens *givens, const char *site_path)
{
    const struct factors_info *info = &factors->info;
    struct allocation allocation;
    allocation_read(&allocation);
    TRY(site_load(&factors->site, site_path));
    TRY(factors_read_info(output_dir, &factors->info));
    TRY(open_gpu(factors, givens, &allocation));
    allocation_fit_address_space(&allocation);

    factors->spec =
        (struct spec){.job = info->job, .factors = output_dir, .output.dir = output_dir};
    factors->inputs.target =
        (struct input){true, .info = dense_info(info->rows, block, info->type, BY_COLUMNS)};
    TRY(job_prepare(&factors->job, &factors->spec, &factors->inputs, NULL));
    factors->job.serves = true;
    struct fit fit;
    struct plan plan = {.cpus = (int)capped(allocation.cpus, givens->cpus),
                        .gpus = factors->devices.gpus,
                        .nodes = 1,
                        .excess_bytes = allocation.excess_bytes};
    plan.planner = planner_for(&factors->job, &factors->spec, &factors->site, givens);
    TRY(fit_job(factors, &plan, &allocation, &fit));
    if (info->sparse)
        TRY(scratch_make(&factors->scratch, plan.planner.storage.scratch));
    factors->run = (struct run){.arena = &factors->arena, .scratch_dir = factors->scratch.dir};
    TRY(devices_equip(&factors->devices, plan.cpus, 0, &factors->run));
    take_vectors(factors, &factors->arena);
    factors->kind = info->sparse ? &sparse_kept : &dense_kept;
    TRY(factors->kind->open(&factors->job, &fit, &factors->run, &factors->solver));
    take_adjoint(factors, &factors->arena);
    return factors->arena.status;
}

void kept_factors_close(struct kept_factors *factors)
{
    if (factors->solver)
        factors->kind->close(factors->solver);
    job_release(&factors->job);
    arena_release(&factors->arena);
    devices_close_gpus(&factors->devices, 0);
    scratch_remove(&factors->scratch);
    site_free(&factors->site);
}
