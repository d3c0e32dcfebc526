/* Scale, load, factor, solve: the layout and the run of the slab method. */
#include "jobs/linear/dense/slabs/slabs.h"

#include "backend/blas_memory.h"
#include "backend/cpu_limits.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/panels/checkpoint.h"
#include "jobs/linear/dense/panels/factor.h"
#include "jobs/linear/dense/panels/gcr.h"
#include "jobs/linear/dense/slabs/kept.h"

/* A smaller matrix is not worth a team's buffers. */
enum { LEAST_TEAM_ORDER = 2048 };

struct attempt {
    struct slabs slabs;
    const struct job *job;
    const struct fit *fit;
    struct input_copy copy;
    struct loader loader;
    struct gcr gcr;
    struct factorization plain; /* what GCR is preconditioned by */
    int64_t finished;
};

struct placement slabs_placement(const struct job *job, const struct fit *fit)
{
    const struct slabs_choices *choices = slabs_choices(fit);
    const struct matrix_info *info = &job->inputs->matrix.info;
    bool streams = !job->spec->factors && info->read_bytes && !choices->input_copy &&
                   reads_by_columns(info, dense_reads_adjoint(job)) &&
                   (fit->gpus || fit->nodes == 1);
    bool carries = choices->rhs > rhs_count(job) && choices->rhs <= TEAM_RHS && fit->gpus <= 1 &&
                   fit->nodes == 1 && element_is_double(model_of(job)->shape.type);
    return (struct placement){dense_threads(job, fit),
                              fit->gpus,
                              fit->nodes,
                              choices->slots,
                              choices->resident,
                              solver_width(job, model_of(job)->shape.type, choices->rhs),
                              choices->durable,
                              choices->tensor,
                              job->spec->factors != NULL,
                              carries,
                              streams};
}

/* 0 for none. Out of core it leaves a core in sixteen idle, where the threads that read and write
 * wake at once. */
static int team_size(const struct job *job, const struct fit *fit)
{
    struct placement placement = slabs_placement(job, fit);
    if (job->spec->job != JOB_LU || job->spec->factors || fit->gpus || fit->cpus == 1 ||
        job->cols < LEAST_TEAM_ORDER)
        return 0;
    bool in_core = placement_is_in_core(&model_of(job)->shape, &placement);
    return placement.cpus - (in_core ? 0 : (placement.cpus + 8) / 16);
}

void slabs_take_panels(struct slabs *slabs, const struct fit *fit, struct arena *arena)
{
    const struct job *job = slabs->system.solver.job;
    const struct dense_shape *shape = &model_of(job)->shape;
    struct placement placement = slabs_placement(job, fit);
    panels_layout(&slabs->panels, *shape, placement, arena);
    int64_t window = placement.finished ? 0 : slabs->panels.devices[0].window.cols;
    int threads = placement.gpus ? 0 : placement.cpus;
    int team = team_size(job, fit);
    bool pooled = !team || shape->method->is_unitary;
    int64_t cols = placement.gpus ? 0 : max64(pooled ? window : 0, placement.rhs);
    int pool = pooled || placement.rhs > TEAM_RHS ? threads : 0;
    /* The last kind finds the residuals of many right-hand sides. */
    const struct blas_calls kinds[] = {
        {shape->type, shape->rows, cols, shape->width, pool, false},
        {shape->type, shape->width, shape->method->is_unitary ? cols : placement.rhs, shape->rows,
         pool, false},
        {double_of(shape->type), shape->rows, placement.rhs, shape->rows,
         min64(placement.rhs, rhs_count(job)) > FEW_RHS ? placement.cpus : 0, false}};
    blas_note_several(arena, kinds, COUNT_OF(kinds));
    /* What a team has touched stays in memory through the later stages. */
    if (team)
        blas_note_team(arena, (struct blas_calls){shape->type, shape->rows,
                                                  min64(window, WIDEST_TEAM_CALL), shape->width,
                                                  team, true});
}

void slabs_take_rhs(struct slabs *slabs, const struct fit *fit, struct arena *arena)
{
    const struct input *target = &slabs->system.solver.job->inputs->target;
    if (slabs_choices(fit)->rhs_copy)
        input_copy_layout(&slabs->rhs, target, target->info.type, "B in memory", arena);
}

int slabs_read_rhs(struct slabs *slabs, struct run *run)
{
    TRY(run->arena->status);
    if (!slabs->rhs.original)
        return STATUS_OK;
    slabs->system.solver.rhs = &slabs->rhs.source;
    return input_copy_fill(&slabs->rhs, &slabs->system.reader, run);
}

static void lay_scale(struct attempt *attempt, struct arena *arena)
{
    arena_phase(arena, "scale");
    const struct fit *fit = attempt->fit;
    struct placement placement = slabs_placement(attempt->job, fit);
    const struct dense_model *model = model_of(attempt->job);
    int cpus = fit->cpus;
    if (fit->gpus && attempt->job->inputs->matrix.info.read_bytes)
        cpus = (int)max64(cpus, CARD_READERS);
    /* The disk sets the pace, and their buffers would narrow the slabs. */
    else if (placement.streams && !model->mixed && !placement_is_in_core(&model->shape, &placement))
        cpus = loader_threads(cpus);
    system_take_scaling(&attempt->slabs.system, attempt->job, reader_threads(attempt->job, cpus),
                        arena);
}

static void lay_load(struct attempt *attempt, struct arena *arena)
{
    struct dense_system *system = &attempt->slabs.system;
    arena_phase(arena, "load");
    if (slabs_choices(attempt->fit)->input_copy) {
        input_copy_layout(&attempt->copy, &attempt->job->inputs->matrix, attempt->job->type,
                          "the input in double, for refinement", arena);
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
    if (!attempt->fit->gpus && attempt->fit->nodes == 1)
        attempt->slabs.system.spare = attempt->slabs.panels.devices[0].ring;
    system_take_solving(&attempt->slabs.system, &attempt->job->inputs->matrix.info,
                        slabs_choices(attempt->fit)->rhs, 1, arena);
    slabs_take_rhs(&attempt->slabs, attempt->fit, arena);
    if (attempt->slabs.panels.placement.tensor)
        gcr_layout(&attempt->gcr, &attempt->slabs.panels, arena);
}

static int lay_out(struct attempt *attempt, struct arena *arena)
{
    lay_scale(attempt, arena);
    lay_load(attempt, arena);
    lay_factor(attempt, arena);
    lay_solve(attempt, arena);
    if (job_keeps_factors(attempt->job))
        keeping_take(&attempt->slabs, arena);
    return arena->status;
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

static int solve(struct attempt *attempt, struct run *run)
{
    struct dense_system *system = &attempt->slabs.system;
    struct panels *panels = &attempt->slabs.panels;
    lay_solve(attempt, run->arena);
    meter_phase("solve");
    TRY(slabs_read_rhs(&attempt->slabs, run));
    struct factorization factors = attempt->plain =
        system_factorization(system, inverse_of_panels(panels), panels->placement.cpus, run);
    /* Their context is the system, which the attempt starts with. */
    factors.solve = panels->placement.tensor ? solve_by_gcr : factors.solve;
    factors.save = keeping_save;
    TRY(system_solve(system, factors, run));
    if (panels->placement.tensor)
        json_object_set_new(run->result, "refinement_steps", json_integer(attempt->gcr.steps));
    if (!job_keeps_factors(attempt->job))
        return STATUS_OK;
    TRY(panels_make_durable(panels, panels->shape.panels));
    keeping_take(&attempt->slabs, run->arena);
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
    if (checkpoint_state(run->checkpoint))
        panels_take_resident(panels, run->arena);
    TRY(run->arena->status);
    TRY(panels_resume(panels,
                      dense_shape_is_noted(attempt->job, checkpoint_state(run->checkpoint))));
    attempt->finished = panels->saved;
    if (attempt->copy.original)
        TRY(input_copy_fill(&attempt->copy, &system->reader, run));
    if (panels->saved)
        panels->carried.data = NULL;
    if (panels->carried.data)
        TRY(solver_foresee(&system->solver, system->reader, panels->carried));
    TRY(loader_ingest(&attempt->loader, panels->saved));

    lay_factor(attempt, run->arena);
    TRY(run->arena->status);
    meter_phase("factor");
    const struct backend *cpu = run->cpu->ops;
    int team = panels->shape.method->is_unitary ? 0 : team_size(attempt->job, attempt->fit);
    system->team = team;
    if (team)
        cpu->set_team(run->cpu, team);
    else
        cpu->set_threads(run->cpu, panels->placement.cpus);
    int status = factor_panels(panels, &attempt->loader, &attempt->finished);
    cpu->set_threads(run->cpu, panels->placement.cpus);
    TRY(status);
    return solve(attempt, run);
}

static int attempt_slabs(const struct job *job, const struct fit *fit, int *level, struct run *run,
                         struct arena *arena)
{
    const struct dense_model *model = model_of(job);
    struct attempt attempt = {.job = job, .fit = fit};
    if (!run)
        return job->spec->factors ? dense_kept_layout(job, fit, arena) : lay_out(&attempt, arena);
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
    (void)budget;
    return model_of(job)->shape.rows <= MOST_ROWS;
}

const struct dense_method slabs_method = {applies, slabs_fit, attempt_slabs, slabs_refit};
