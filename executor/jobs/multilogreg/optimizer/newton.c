/* Newton's iteration. It takes over where L-BFGS or TRON cannot finish. */
#include "base/status.h"
#include "jobs/multilogreg/data/sample.h"
#include "jobs/multilogreg/objective/vectors.h"
#include "jobs/multilogreg/optimizer/solver.h"

#include <math.h>
#include <string.h>

enum { MOST_TRIALS = 100 };

/* A point along a line. */
struct trial {
    double *point, *gradient;
    double distance, value;
    bool accepted;
};

/* A step ends where the slope is at most this share of the first. */
#define FLAT_ENOUGH 0.2
#define LONGEST_STEP 32.0
/* A slope this small comes from rows that are nearly certain. Their scores may have far to go, and
 * a plain step moves them by 1, so the search goes on for as long as the line falls. */
#define NEGLIGIBLE_SLOPE 1e-8
/* A rise in value of more than this share is not rounding, whatever the slope says. */
#define REAL_RISE 1e-8
/* Scores with larger terms than this keep fewer than 7 decimals. */
#define LARGEST_START 1e9

/* The terms of a typical score, in absolute value. */
static double size_of_scores(const struct objective *objective, const double *weights)
{
    const struct shape *shape = &objective->shape;
    double size = 0;
    for (int64_t col = 0; col <= shape->features; col++)
        size += vector_norm(shape->stride, weights + col * shape->stride) *
                sqrt(survey_raw_squares(objective->survey, col) / objective->survey->weight);
    return size;
}

int newton_begin(struct optimizer *solver, int64_t every)
{
    struct objective *objective = solver->objective;
    double *point = solver->work, *gradient = point + solver->length, value;
    memmove(point, objective_weights(objective, solver->point, point),
            solver->length * sizeof *point);
    /* It starts afresh if rounding has led the first solver uphill, or out along a dependence. */
    bool usable = size_of_scores(objective, point) < LARGEST_START;
    objective->uncentred = true;
    objective_from_weights(objective, point);
    if (usable)
        TRY(precise_value(&solver->newton.pass, point, &value, gradient));
    if (!usable || !(value <= objective_at_zero(objective))) {
        memset(point, 0, solver->length * sizeof *point);
        TRY(precise_value(&solver->newton.pass, point, &value, gradient));
    }
    solver_accept(solver, point, value, gradient);
    struct progress *progress = &solver->progress;
    progress->newton_every = every;
    progress->newton_decrement = DBL_MAX;
    progress->least_gradient_norm = progress->gradient_norm;
    progress->stalled = progress->idle_iterations = 0;
    return STATUS_OK;
}

static int evaluate(struct optimizer *solver, const double *step, struct trial *trial,
                    double *slope)
{
    vector_combine(solver->length, trial->point, 1, solver->point, trial->distance, step);
    TRY(precise_value(&solver->newton.pass, trial->point, &trial->value, trial->gradient));
    *slope = vector_dot(solver->length, trial->gradient, step);
    return STATUS_OK;
}

/* It bisects on the slope, which stays accurate where the change in value is lost in rounding. A
 * row with a huge feature puts a sharp bend in the line, and the step must end in that bend for the
 * next Hessian to see the row. */
static int search_line(struct optimizer *solver, const double *step, struct trial *trial)
{
    double first = vector_dot(solver->length, solver->gradient, step);
    double low = 0, high = INFINITY, shrink = 0.5, slope;
    trial->distance = 1;
    for (int count = 0; count < MOST_TRIALS && first < 0; count++) {
        TRY(evaluate(solver, step, trial, &slope));
        bool rose = !(trial->value <= (1 + REAL_RISE) * solver->progress.value);
        bool falls = slope < 0 && !rose, flat = fabs(slope) <= -FLAT_ENOUGH * first;
        if (falls)
            trial->accepted = trial->distance >= LONGEST_STEP ||
                              (flat && (-first > NEGLIGIBLE_SLOPE || isfinite(high)));
        else
            trial->accepted = flat && !rose &&
                              solver_drop(solver, trial->point, trial->value, trial->gradient) >= 0;
        if (trial->accepted)
            return STATUS_OK;
        *(falls ? &low : &high) = trial->distance;
        if (isinf(high)) {
            trial->distance *= 2;
        } else if (low == 0) {
            trial->distance *= shrink;
            shrink = fmax(shrink * shrink, 1e-8);
        } else {
            trial->distance = high > 4 * low ? sqrt(low * high) : (low + high) / 2;
        }
        if (trial->distance == low || trial->distance == high)
            break;
    }
    trial->distance = low;
    trial->accepted = low > 0;
    return trial->accepted ? evaluate(solver, step, trial, &slope) : STATUS_OK;
}

int newton_iterate(struct optimizer *solver)
{
    struct progress *progress = &solver->progress;
    const struct newton *newton = &solver->newton;
    double *step = solver->work, every = (double)newton->every, slope;
    struct trial trial = {step + solver->length, step + 2 * solver->length, 1, 0, true};
    vector_combine(solver->length, step, 1 / every, newton->step, 0, newton->step);
    objective_from_weights(solver->objective, step);
    TRY(solver->near_minimum && every == 1 ? evaluate(solver, step, &trial, &slope)
                                           : search_line(solver, step, &trial));

    progress->iteration++;
    progress->newton_iterations++;
    if (trial.accepted) {
        double drop = progress->value - trial.value;
        solver_accept(solver, trial.point, trial.value, trial.gradient);
        solver_note_step(solver, drop, trial.distance * vector_norm(solver->length, step));
    } else {
        solver_log(solver, "IS_POINT_UPDATED", 0);
    }
    double decrement = newton->decrement / every;
    if (decrement < progress->newton_decrement / 4)
        progress->stalled = progress->idle_iterations = 0;
    progress->stalled = progress->stalled || !trial.accepted;
    /* Slow progress means that the sample lacks rows that matter. */
    if (every > 1 &&
        (progress->stalled || trial.distance < 0.5 || decrement > progress->newton_decrement / 4 ||
         newton->dropped_decrement > newton->decrement)) {
        progress->newton_every = sample_grown(newton->every);
        progress->stalled = progress->idle_iterations = 0;
        decrement = DBL_MAX;
    }
    progress->newton_decrement = fmin(decrement, DBL_MAX);
    return STATUS_OK;
}
