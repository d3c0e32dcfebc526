/* Scale, load, factor, solve: the layout and the run of the slab method. */
#include "jobs/linear/dense/slabs/slabs.h"

#include "backend/blas_memory.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/input_copy.h"
#include "jobs/linear/dense/panels/checkpoint.h"
#include "jobs/linear/dense/panels/factor.h"
#include "jobs/linear/dense/panels/gcr.h"
#include "jobs/linear/dense/slabs/kept.h"

struct attempt {
    struct slabs slabs;
    const struct job *job;
    const struct fit *fit;
    struct input_copy copy;
    struct loader loader;
    struct gcr gcr;
    struct factorization plain; /* what GCR is preconditioned by */
    struct keeping keeping;
    int64_t finished;
};

struct placement slabs_placement(const struct job *job, const struct fit *fit)
{
    const struct slabs_choices *choices = slabs_choices(fit);
    return (struct placement){fit->cpus,
                              fit->gpus,
                              fit->nodes,
                              choices->slots,
                              choices->resident,
                              solver_width(job, model_of(job)->shape.type, choices->rhs),
                              choices->durable,
                              choices->tensor,
                              job->spec->factors != NULL};
}

void slabs_take_panels(struct slabs *slabs, const struct fit *fit, struct arena *arena)
{
    const struct job *job = slabs->system.solver.job;
    const struct dense_shape *shape = &model_of(job)->shape;
    struct placement placement = slabs_placement(job, fit);
    panels_layout(&slabs->panels, *shape, placement, arena);
    int64_t window = placement.finished ? 0 : slabs->panels.devices[0].window.cols;
    int64_t cols = placement.gpus ? 0 : max64(window, placement.rhs);
    int threads = placement.gpus ? 0 : placement.cpus;
    /* The last kind finds the residuals of many right-hand sides. */
    const struct blas_calls kinds[] = {
        {shape->type, shape->rows, cols, shape->width, threads, false},
        {shape->type, shape->width, shape->method->is_unitary ? cols : 1, shape->rows, threads,
         false},
        {double_of(shape->type), shape->rows, placement.rhs, shape->rows,
         placement.rhs > FEW_RHS ? placement.cpus : 0, false}};
    blas_note_several(arena, kinds, COUNT_OF(kinds));
}

static void lay_scale(struct attempt *attempt, struct arena *arena)
{
    arena_phase(arena, "scale");
    system_take_scaling(&attempt->slabs.system, attempt->job,
                        reader_threads(attempt->job, attempt->fit->cpus), arena);
}

static void lay_load(struct attempt *attempt, struct arena *arena)
{
    struct dense_system *system = &attempt->slabs.system;
    arena_phase(arena, "load");
    if (slabs_choices(attempt->fit)->input_copy) {
        input_copy_layout(&attempt->copy, attempt->job, arena);
        system->reader.source = &attempt->copy.source;
    }
    slabs_take_panels(&attempt->slabs, attempt->fit, arena);
    loader_layout(&attempt->loader, &attempt->slabs.panels, system, arena);
}

static void lay_factor(struct attempt *attempt, struct arena *arena)
{
    arena_phase(arena, "factor");
    factor_layout(&attempt->slabs.panels, arena);
}

static void lay_solve(struct attempt *attempt, struct arena *arena)
{
    arena_phase(arena, "solve");
    system_take_solving(&attempt->slabs.system, &attempt->job->inputs->matrix.info,
                        slabs_choices(attempt->fit)->rhs, 1, arena);
    if (attempt->slabs.panels.placement.tensor)
        gcr_layout(&attempt->gcr, &attempt->slabs.panels, arena);
}

static void layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    struct attempt attempt = {.job = job, .fit = fit};
    if (job->spec->factors) {
        dense_kept_layout(job, fit, arena);
        return;
    }
    lay_scale(&attempt, arena);
    lay_load(&attempt, arena);
    lay_factor(&attempt, arena);
    lay_solve(&attempt, arena);
    if (job_keeps_factors(job))
        keeping_take(&attempt.keeping, job, arena);
}

static int solve_by_gcr(void *context, enum transform op, struct view from, struct view to)
{
    struct attempt *attempt = context;
    if (op == ADJOINT)
        return attempt->plain.solve(context, op, from, to);
    for (int64_t col = 0; col < from.cols; col++)
        TRY(gcr_solve(&attempt->gcr, view_cols(from, col, 1), view_cols(to, col, 1)));
    return STATUS_OK;
}

static int save(void *context, const char *folder, json_t *layout)
{
    struct attempt *attempt = context;
    return keeping_save(&attempt->keeping, &attempt->slabs, folder, layout);
}

static int solve(struct attempt *attempt, struct run *run)
{
    struct dense_system *system = &attempt->slabs.system;
    struct panels *panels = &attempt->slabs.panels;
    lay_solve(attempt, run->arena);
    struct factorization factors = attempt->plain =
        system_factorization(system, inverse_of_panels(panels), attempt->fit->cpus, run);
    /* Their context is the system, which the attempt starts with. */
    factors.solve = panels->placement.tensor ? solve_by_gcr : factors.solve;
    factors.save = save;
    TRY(solver_run_job(&system->solver, factors, run));
    if (panels->placement.tensor)
        json_object_set_new(run->result, "refinement_steps", json_integer(attempt->gcr.steps));
    if (!job_keeps_factors(attempt->job))
        return STATUS_OK;
    TRY(panels_make_durable(panels, panels->shape.panels));
    keeping_take(&attempt->keeping, attempt->job, run->arena);
    TRY(run->arena->status);
    return panels->rank ? STATUS_OK : kept_save(&system->solver);
}

static int factor_and_solve(struct attempt *attempt, int level, struct run *run)
{
    struct dense_system *system = &attempt->slabs.system;
    struct panels *panels = &attempt->slabs.panels;
    lay_scale(attempt, run->arena);
    TRY(system_scale(system, level, run));

    meter_phase("load");
    lay_load(attempt, run->arena);
    TRY(panels_start(panels, run));
    panels->scaling = &system->scaling;
    if (panels->placement.tensor && checkpoint_state(run->checkpoint))
        checkpoint_discard(run->checkpoint,
                           "tensor cores factor this matrix as fast as it can be read");
    TRY(panels_resume(panels,
                      dense_shape_is_noted(attempt->job, checkpoint_state(run->checkpoint))));
    attempt->finished = panels->saved;
    if (attempt->copy.original)
        TRY(input_copy_fill(&attempt->copy, &system->reader, run));
    TRY(loader_ingest(&attempt->loader, panels->saved));

    lay_factor(attempt, run->arena);
    TRY(run->arena->status);
    meter_phase("factor");
    run->cpu->ops->set_threads(run->cpu, panels->placement.cpus);
    TRY(factor_panels(panels, &attempt->loader, &attempt->finished));
    return solve(attempt, run);
}

static int run_slabs(const struct job *job, const struct fit *fit, int *level, struct run *run)
{
    const struct dense_model *model = model_of(job);
    struct attempt attempt = {.job = job, .fit = fit};
    int status = factor_and_solve(&attempt, *level, run);
    if (status == STATUS_MUST_STOP)
        status = attempt.finished ? panels_checkpoint(&attempt.slabs.panels, attempt.finished)
                                  : checkpoint_stop(run->checkpoint);
    panels_close(&attempt.slabs.panels);
    *level = attempt.slabs.system.scaling.level;
    if (model->mixed || model->stage == STAGE_DOUBLE)
        json_object_set_new(run->result, "factored_in",
                            json_string(!model->mixed                ? "double"
                                        : slabs_choices(fit)->tensor ? "single, on tensor cores"
                                                                     : "single"));
    return status;
}

static bool applies(const struct job *job, const struct budget *budget)
{
    (void)job, (void)budget;
    return true;
}

const struct dense_method slabs_method = {applies, slabs_fit, layout, run_slabs, slabs_refit};
