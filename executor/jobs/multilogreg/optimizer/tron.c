/* SystemDS's iteration: the trust-region Newton method of Lin, Weng and Keerthi (JMLR 9, 2008). */
#include "base/status.h"
#include "jobs/multilogreg/objective/vectors.h"
#include "jobs/multilogreg/optimizer/solver.h"

#include <math.h>
#include <string.h>

#define INNER_TOLERANCE 0.1
#define ACCEPTED_RATIO 1e-4

struct step {
    double *change;
    int64_t inner_iterations;
    bool on_boundary;
    double norm, slope, predicted_drop;
};

int tron_begin(struct optimizer *solver)
{
    const struct objective *objective = solver->objective;
    double longest, intercept = objective->params->icpt > 0;
    TRY(survey_longest_row(objective->pass->rows,
                           objective->scales ? objective->survey->means : NULL, objective->scales,
                           &longest));
    longest = hypot(longest, intercept);
    solver->progress.radius =
        0.5 * sqrt((double)objective->shape.features + intercept) / (longest > 0 ? longest : 1);
    solver_log(solver, "TRUST_DELTA", solver->progress.radius);
    return STATUS_OK;
}

/* Steihaug's conjugate gradients, on the quadratic model inside the trust region. */
static int find_step(struct optimizer *solver, struct step *step)
{
    const struct objective *objective = solver->objective;
    const struct progress *progress = &solver->progress;
    int64_t length = solver->length, most = objective->params->mii;
    if (!most)
        most = (objective->shape.features + !!objective->params->icpt) *
               (objective->shape.classes - 1);
    double *change = solver->work, *residual = change + length, *direction = residual + length;
    double *product = direction + length;
    memset(change, 0, length * sizeof *change);
    vector_combine(length, residual, -1, solver->gradient, 0, change);
    memcpy(direction, residual, length * sizeof *direction);
    *step = (struct step){.change = change};

    double squares = vector_dot(length, residual, residual);
    while (sqrt(squares) > INNER_TOLERANCE * progress->gradient_norm && !step->on_boundary &&
           step->inner_iterations < most) {
        TRY(objective_curvature(solver->objective, solver->point, direction, product));
        step->inner_iterations++;
        double along = vector_dot(length, change, direction);
        double span = vector_dot(length, direction, direction);
        double room = progress->radius * progress->radius - vector_dot(length, change, change);
        double root = sqrt(fmax(0, along * along + span * room));
        double to_boundary = along >= 0 ? room / (along + root) : (root - along) / span;
        double distance = squares / vector_dot(length, direction, product);
        step->on_boundary = !(distance > 0 && distance <= to_boundary);
        if (step->on_boundary)
            distance = to_boundary;
        vector_combine(length, change, 1, change, distance, direction);
        vector_combine(length, residual, 1, residual, -distance, product);
        double before = squares;
        squares = vector_dot(length, residual, residual);
        vector_combine(length, direction, 1, residual, squares / before, direction);
    }
    step->norm = vector_norm(length, change);
    step->slope = vector_dot(length, change, solver->gradient);
    step->predicted_drop = (vector_dot(length, change, residual) - step->slope) / 2;
    return STATUS_OK;
}

/* The minimum of a parabola along the step, kept within bounds that follow the model's success. */
static double next_radius(double radius, const struct step *step, double drop, double ratio)
{
    double bend = -drop - step->slope;
    double wanted = step->norm * (bend <= 0 ? 4 : fmax(0.25, -0.5 * step->slope / bend));
    if (!(ratio >= ACCEPTED_RATIO))
        return fmin(wanted, radius / 2);
    return fmax(ratio < 0.75 ? radius / 4 : radius,
                fmin(wanted, ratio < 0.25 ? radius / 2 : 4 * radius));
}

int tron_iterate(struct optimizer *solver)
{
    struct progress *progress = &solver->progress;
    struct step step;
    TRY(find_step(solver, &step));
    double *trial = step.change, *gradient = trial + solver->length, value;
    vector_combine(solver->length, trial, 1, solver->point, 1, step.change);
    TRY(objective_value(solver->objective, trial, &value, gradient));

    double drop = solver_drop(solver, trial, value, gradient), ratio = drop / step.predicted_drop;
    bool accepted = ratio > ACCEPTED_RATIO;
    if (++progress->iteration == 1)
        progress->radius = fmin(progress->radius, step.norm);
    progress->radius = next_radius(progress->radius, &step, drop, ratio);
    if (accepted)
        solver_accept(solver, trial, value, gradient);
    if (accepted || !(step.predicted_drop > DBL_EPSILON * progress->value))
        solver_note_gain(solver, drop);

    solver_log(solver, "LINEAR_TERM_MIN", solver->objective->totals.least_score);
    solver_log(solver, "LINEAR_TERM_MAX", solver->objective->totals.greatest_score);
    solver_log(solver, "NUM_CG_ITERS", (double)step.inner_iterations);
    solver_log(solver, "IS_TRUST_REACHED", step.on_boundary);
    solver_log(solver, "POINT_STEP_NORM", step.norm);
    solver_log_sum(solver, "OBJECTIVE", value);
    solver_log_sum(solver, "OBJ_DROP_REAL", drop);
    solver_log_sum(solver, "OBJ_DROP_PRED", step.predicted_drop);
    solver_log(solver, "OBJ_DROP_RATIO", ratio);
    solver_log(solver, "IS_POINT_UPDATED", accepted);
    if (accepted)
        solver_log_sum(solver, "GRADIENT_NORM", progress->gradient_norm);
    solver_log(solver, "TRUST_DELTA", progress->radius);
    return STATUS_OK;
}
