/* Ingest, factor, solve: the layout and the run of the slab method. */
#include "jobs/linear/dense/slabs/slabs.h"

#include "backend/blas_memory.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/input_copy.h"
#include "jobs/linear/dense/panels/factor.h"
#include "jobs/linear/dense/solve.h"

#include <string.h>

struct attempt {
    const struct job *job;
    bool fallback;
    struct reader reader;
    struct input_copy copy;
    struct panels panels;
    struct loader loader;
    struct dense_solver solver;
    struct gcr gcr;
    int64_t finished;
};

struct placement slabs_placement(const struct job *job, const struct fit *fit, bool fallback)
{
    return (struct placement){
        fit->cpus,
        fit->gpus,
        fit->nodes,
        fallback ? slabs_choices(fit)->fallback_slots : slabs_choices(fit)->slots,
        fallback ? slabs_choices(fit)->fallback_resident : slabs_choices(fit)->resident,
        slabs_choices(fit)->rhs,
        slabs_choices(fit)->durable,
        slabs_choices(fit)->tensor && !fallback,
        job->spec->factors != NULL};
}

struct shape slabs_shape(const struct job *job, bool fallback)
{
    const struct shape *shape = &model_of(job)->shape;
    return fallback ? shape_cut(shape->is_qr, job->type, job->rows, job->cols, 0) : *shape;
}

/* The threads share the factorization's calls, and each makes its own to check the solutions. */
static void note_blas(const struct attempt *attempt, struct arena *arena)
{
    const struct panels *panels = &attempt->panels;
    const struct shape *shape = &panels->shape;
    const struct placement *placement = &panels->placement;
    int64_t window = placement->finished ? 0 : panels->devices[0].window.cols;
    int64_t cols = placement->gpus ? 0 : max64(window, placement->rhs);
    int threads = placement->gpus ? 0 : placement->cpus;
    const struct blas_calls kinds[] = {
        {shape->type, shape->rows, cols, shape->width, threads, false},
        {shape->type, shape->width, shape->is_qr ? cols : 1, shape->rows, threads, false},
        {attempt->job->type, shape->rows, placement->rhs, shape->rows,
         placement->rhs > 1 ? attempt->reader.threads : 0, true}};
    blas_note_several(arena, kinds, COUNT_OF(kinds));
}

static void lay_ingest(struct attempt *attempt, const struct fit *fit, struct arena *arena)
{
    const struct job *job = attempt->job;
    struct shape shape = slabs_shape(job, attempt->fallback);
    struct placement placement = slabs_placement(job, fit, attempt->fallback);
    arena_phase(arena, attempt->fallback ? "load in double" : "load");
    attempt->reader = reader_layout(reader_threads(job, fit->cpus), arena);
    if (slabs_choices(fit)->input_copy && !attempt->fallback) {
        input_copy_layout(&attempt->copy, job, arena);
        job = attempt->job = &attempt->copy.job;
    }
    panels_layout(&attempt->panels, shape, placement, arena);
    if (!placement.finished)
        loader_layout(&attempt->loader, &attempt->panels, job, attempt->reader, arena);
    note_blas(attempt, arena);
}

static void lay_factor(struct attempt *attempt, struct arena *arena)
{
    arena_phase(arena, attempt->fallback ? "factor in double" : "factor");
    if (!attempt->job->spec->factors)
        factor_layout(&attempt->panels, arena);
}

static void lay_solve(struct attempt *attempt, struct arena *arena)
{
    struct panels *panels = &attempt->panels;
    arena_phase(arena, attempt->fallback ? "solve in double" : "solve");
    dense_solver_layout(&attempt->solver, attempt->job, &panels->shape, attempt->reader,
                        panels->placement.cpus, panels->placement.rhs, arena);
    attempt->solver.original.held = attempt->copy.lines;
    if (panels->placement.tensor) {
        gcr_layout(&attempt->gcr, panels, arena);
        attempt->solver.gcr = &attempt->gcr;
    }
}

static void layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    for (int fallback = 0; fallback <= model_of(job)->mixed; fallback++) {
        struct attempt attempt = {job, fallback, .finished = 0};
        if (fallback)
            arena_release(arena);
        lay_ingest(&attempt, fit, arena);
        lay_factor(&attempt, arena);
        lay_solve(&attempt, arena);
    }
}

static int solve(struct attempt *attempt, const struct condition *known, struct run *run)
{
    lay_solve(attempt, run->arena);
    TRY(run->arena->status);
    return dense_solver_run(&attempt->solver, inverse_of_panels(&attempt->panels), known, run);
}

static int reuse_factors(struct attempt *attempt, struct run *run)
{
    const struct kept *kept = &model_of(attempt->job)->kept;
    TRY(kept_open(&attempt->panels, attempt->job->spec->factors, kept));
    json_object_set_new(run->result, "factors_backward_error", json_real(kept->backward_error));
    return solve(attempt, &(struct condition){kept->rcond, kept->weakest}, run);
}

static int factor_and_solve(struct attempt *attempt, struct run *run)
{
    struct panels *panels = &attempt->panels;
    if (panels->placement.tensor && checkpoint_state(run->checkpoint))
        checkpoint_discard(run->checkpoint,
                           "tensor cores factor this matrix as fast as it can be read");
    TRY(saving_resume(panels));
    attempt->finished = panels->saved;
    if (attempt->copy.original)
        TRY(input_copy_fill(&attempt->copy, &attempt->reader, run));
    TRY(loader_ingest(&attempt->loader, panels->saved));

    lay_factor(attempt, run->arena);
    TRY(run->arena->status);
    meter_phase("factor");
    run->cpu->ops->set_threads(run->cpu, panels->placement.cpus);
    TRY(factor_panels(panels, &attempt->loader, &attempt->finished));

    TRY(solve(attempt, NULL, run));
    return model_of(attempt->job)->keeps ? saving_keep(panels) : STATUS_OK;
}

static int run_attempt(const struct job *job, const struct fit *fit, bool fallback, struct run *run)
{
    struct attempt attempt = {job, fallback, .finished = 0};
    meter_phase("load");
    lay_ingest(&attempt, fit, run->arena);
    int status = panels_start(&attempt.panels, run);
    if (!status)
        status =
            job->spec->factors ? reuse_factors(&attempt, run) : factor_and_solve(&attempt, run);
    if (status == MUST_STOP)
        status = saving_commit(&attempt.panels, attempt.finished);
    panels_close(&attempt.panels);
    if (model_of(job)->mixed)
        json_object_set_new(run->result, "factored_in",
                            json_string(fallback                     ? "double"
                                        : slabs_choices(fit)->tensor ? "single, on tensor cores"
                                                                     : "single"));
    return status;
}

static int run_slabs(const struct job *job, const struct fit *fit, struct run *run)
{
    const struct dense_model *model = model_of(job);
    bool fallback =
        model->mixed && saving_saved_type(run->checkpoint, model->shape.type) == job->type;
    int status = run_attempt(job, fit, fallback, run);
    if (status != NEEDS_DOUBLE)
        return status;
    checkpoint_discard(run->checkpoint,
                       "refinement stalled with single-precision factors; factoring in double");
    arena_release(run->arena);
    return run_attempt(job, fit, true, run);
}

static bool applies(const struct job *job, const struct budget *budget)
{
    (void)job, (void)budget;
    return true;
}

const struct dense_method slabs_method = {applies, slabs_fit, layout, run_slabs};
