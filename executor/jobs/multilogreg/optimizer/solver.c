#include "jobs/multilogreg/optimizer/solver.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/objective/vectors.h"

#include <math.h>
#include <string.h>

enum { MOST_IDLE_ITERATIONS = 8 };

/* Of the objective. Features with a large mean make its error far more than one rounding. */
#define SMALL_CHANGE 1e-9

enum { LBFGS_WORK_VECTORS = 3, TRON_WORK_VECTORS = 4 };

/* Besides its working models, the solver has this many entries for each feature. */
enum { SPARE_LINES = 3 };

bool solver_is_lean(const struct matrix_info *matrix, int64_t classes,
                    const struct spec_params *params)
{
    return matrix->sparse && params->solver != SOLVER_TRON && matrix->cols > HESSIAN_MOST_ORDER &&
           bytes_mul3(matrix->cols, classes, sizeof(double)) > 4 * MIB;
}

/* More pairs save passes while they cost little. The count goes by the problem alone, so that the
 * answer and the checkpoint do not depend on the memory at hand. A lean solver's pairs are in
 * single precision, and take at most half as much memory as X, if that holds two. */
static int pair_count(const struct shape *shape, const struct spec_params *params)
{
    if (params->solver == SOLVER_TRON)
        return 0;
    uint64_t bytes = bytes_mul(shape_weight_count(shape), sizeof(double));
    int64_t pairs = bytes > 64 * MIB ? 5 : min64(max64(4 * MIB / bytes, 10), MOST_PAIRS);
    if (!shape->lean)
        return (int)min64(pairs, params->moi);
    double affordable = (double)shape->rows * shape_row_bytes(shape) / 2 / (double)bytes;
    return (int)fmin(fmax(affordable, 2), (double)min64(10, max64(params->moi, 2)));
}

int solver_vector_count(const struct shape *shape, const struct spec_params *params)
{
    if (params->solver == SOLVER_TRON)
        return 2 + TRON_WORK_VECTORS;
    if (shape->lean)
        return 3 + pair_count(shape, params) + (params->icpt == 2 && params->reg == 0);
    return 2 + (params->icpt > 0) + 2 * pair_count(shape, params) + LBFGS_WORK_VECTORS;
}

/* Single precision loses the pairs of a feature far from zero, or outside its range. */
static bool suits_single_pairs(const struct objective *objective)
{
    for (int64_t col = 0; !objective->scales && col < objective->shape.features; col++) {
        double raw = survey_raw_squares(objective->survey, col);
        double centred = objective->survey->squares[col];
        if (raw > 1e40 || (raw > 0 && raw < 1e-40 && objective->params->reg == 0) ||
            (centred > 0 && raw > 1e8 * centred))
            return false;
    }
    return true;
}

void solver_take(struct optimizer *solver, struct objective *objective, struct arena *arena)
{
    const struct spec_params *params = objective->params;
    int64_t length = objective->length;
    bool lean = objective->shape.lean;
    int64_t spare = SPARE_LINES * (objective->shape.features + 1);
    *solver = (struct optimizer){.objective = objective,
                                 .length = length,
                                 .most_pairs = pair_count(&objective->shape, params)};
    preconditioner_take(&solver->preconditioner, objective, arena);
    newton_take(&solver->newton, objective, arena);
    inspection_take(&solver->inspection, &objective->shape, arena);
    dependence_take(&solver->dependence, objective, arena);
    validation_take(&solver->validation, objective, arena);
    solver->point = arena_take(
        arena, IN_HOST, "solver's vectors",
        bytes_mul(
            bytes_add(bytes_mul(solver_vector_count(&objective->shape, params), length), spare),
            sizeof(double)));
    if (!solver->point)
        return;
    solver->gradient = solver->point + length;
    solver->pairs = solver->gradient + length;
    solver->work = solver->pairs + (lean ? 1 : 2) * solver->most_pairs * length;
    if (params->solver == SOLVER_TRON || !params->icpt || lean)
        return;
    solver->preconditioner.class_sums = solver->work;
    solver->work += length;
}

void solver_precondition(const struct optimizer *solver, double *model)
{
    if (solver->progress.whitening_every)
        preconditioner_apply_factor(&solver->preconditioner, &solver->newton.hessian,
                                    solver->newton.column, model);
    else
        preconditioner_apply(&solver->preconditioner, model);
}

double solver_inverse_form(const struct optimizer *solver, const double *model, double *room)
{
    if (!solver->progress.whitening_every && !solver->preconditioner.lower)
        return preconditioner_diagonal_form(&solver->preconditioner, model);
    memcpy(room, model, solver->length * sizeof *room);
    solver_precondition(solver, room);
    return vector_dot(solver->length, room, model);
}

void solver_log(struct optimizer *solver, const char *name, double value)
{
    const struct progress *progress = &solver->progress;
    iteration_log_add(&solver->log, name, progress->earlier_iterations + progress->iteration,
                      value);
}

void solver_log_sum(struct optimizer *solver, const char *name, double value)
{
    solver_log(solver, name, value * objective_unit(solver->objective));
}

void solver_choose_penalty(struct optimizer *solver, int64_t fit)
{
    struct objective *objective = solver->objective;
    objective->reg = objective->params->regs[fit] / objective_unit(objective);
    preconditioner_start(&solver->preconditioner);
    solver->next_outliers_try = INFINITY;
    solver->newton.every = solver->newton.hessian.every = 0;
    solver->inspection.done = solver->dependence.measured = solver->near_minimum = false;
}

void solver_accept(struct optimizer *solver, const double *point, double value,
                   const double *gradient)
{
    memmove(solver->point, point, solver->length * sizeof *point);
    memcpy(solver->gradient, gradient, solver->length * sizeof *gradient);
    solver->progress.value = value;
    solver->progress.gradient_norm = vector_norm(solver->length, gradient);
}

static double rounding_of(const struct optimizer *solver)
{
    bool is_double = solver->objective->shape.type == REAL64;
    return (is_double ? 100 * DBL_EPSILON : 2 * FLT_EPSILON) * solver->progress.value;
}

bool solver_drop_is_hidden(const struct optimizer *solver, double value)
{
    return fabs(solver->progress.value - value) <=
           fmax(rounding_of(solver), SMALL_CHANGE * solver->progress.value);
}

double solver_drop(const struct optimizer *solver, const double *point, double value,
                   const double *gradient)
{
    if (!solver_drop_is_hidden(solver, value))
        return solver->progress.value - value;
    double drop = 0;
    for (int64_t i = 0; i < solver->length; i++)
        drop += (solver->point[i] - point[i]) * (solver->gradient[i] + gradient[i]) / 2;
    return drop;
}

void solver_note_gain(struct optimizer *solver, double drop)
{
    struct progress *progress = &solver->progress;
    bool gained =
        drop > rounding_of(solver) || progress->gradient_norm < progress->least_gradient_norm;
    progress->least_gradient_norm = fmin(progress->least_gradient_norm, progress->gradient_norm);
    progress->idle_iterations = gained ? 0 : progress->idle_iterations + 1;
    progress->stalled = progress->idle_iterations >= MOST_IDLE_ITERATIONS;
}

void solver_note_step(struct optimizer *solver, double drop, double step_norm)
{
    solver_note_gain(solver, drop);
    solver_log(solver, "LINEAR_TERM_MIN", solver->objective->totals.least_score);
    solver_log(solver, "LINEAR_TERM_MAX", solver->objective->totals.greatest_score);
    solver_log(solver, "POINT_STEP_NORM", step_norm);
    solver_log_sum(solver, "OBJECTIVE", solver->progress.value);
    solver_log_sum(solver, "OBJ_DROP_REAL", drop);
    solver_log(solver, "IS_POINT_UPDATED", 1);
    solver_log_sum(solver, "GRADIENT_NORM", solver->progress.gradient_norm);
}

static int begin(struct optimizer *solver)
{
    struct progress *progress = &solver->progress;
    TRY(objective_value(solver->objective, solver->point, &progress->value, solver->gradient));
    progress->first_gradient_norm = progress->least_gradient_norm = progress->gradient_norm =
        vector_norm(solver->length, solver->gradient);
    solver_log_sum(solver, "OBJECTIVE", progress->value);
    solver_log_sum(solver, "GRADIENT_NORM", progress->gradient_norm);
    TRY(solver->objective->params->solver == SOLVER_TRON ? tron_begin(solver)
                                                         : lbfgs_begin(solver));
    return iteration_log_flush(&solver->log);
}

/* The run ends at `moi` or at `tol`, so the nearer of the two tells how far along it is. */
static void show_progress(const struct optimizer *solver, double *shown)
{
    const struct spec_params *params = solver->objective->params;
    const struct progress *progress = &solver->progress;
    double digits = log(solver->relative_decrement) / log(params->tol);
    double share = fmin(1, fmax((double)progress->iteration / (double)params->moi, digits));
    *shown = fmax(*shown,
                  ((double)progress->fit + (progress->iteration ? share : 0)) / params->reg_count);
    meter_progress(*shown, progress->iteration, params->moi);
}

static int iterate(struct optimizer *solver)
{
    TRY(solver_judge(solver));
    if (solver->outcome)
        return validation_advance(solver);
    if (solver->progress.newton_every)
        return newton_iterate(solver);
    return solver->objective->params->solver == SOLVER_TRON ? tron_iterate(solver)
                                                            : lbfgs_iterate(solver);
}

int solver_run(struct optimizer *solver, struct run *run, bool logs)
{
    struct checkpoint *checkpoint = run->checkpoint;
    bool resumed;
    solver->objective->kind = logs ? PASS_LOGGED_GRADIENT : PASS_GRADIENT;
    solver->single_pairs = solver->objective->shape.lean && suits_single_pairs(solver->objective);
    if (solver->objective->shape.lean && !solver->single_pairs)
        solver->most_pairs /= 2;
    TRY(saved_state_load(solver, run, logs, &resumed));
    solver_choose_penalty(solver, solver->progress.fit);
    solver->objective->uncentred = solver->progress.newton_every;
    if (!resumed)
        TRY(begin(solver));
    double shown = 0;
    for (;;) {
        int status = iterate(solver);
        if (status == STATUS_MUST_STOP)
            TRY(saved_state_save(solver, checkpoint));
        if (status || solver->outcome)
            return status;
        TRY(iteration_log_flush(&solver->log));
        show_progress(solver, &shown);
        if (checkpoint_due(checkpoint, saved_state_seconds(solver)))
            TRY(saved_state_save(solver, checkpoint));
    }
}
