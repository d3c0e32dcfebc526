/* Preconditioned L-BFGS. An iteration is usually one pass. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/objective/vectors.h"
#include "jobs/multilogreg/optimizer/solver.h"

#include <math.h>
#include <string.h>

enum { MOST_TRIALS = 20 };

#define SUFFICIENT_DROP 1e-4

/* The pairs are a ring; `age` 0 is the newest. Each is a move, then the gradient's change. */
static double *move_of(const struct optimizer *solver, int64_t age)
{
    int64_t slot = (solver->progress.newest_pair - age + solver->most_pairs) % solver->most_pairs;
    return solver->pairs + 2 * slot * solver->length;
}

/* With intercepts, the best model that ignores X is known, and nearer the answer than zero is. */
int lbfgs_begin(struct optimizer *solver)
{
    const struct objective *objective = solver->objective;
    const struct shape *shape = &objective->shape;
    const double *shares = solver->preconditioner.shares;
    preconditioner_observe(&solver->preconditioner, solver->gradient);
    if (!objective->params->icpt)
        return STATUS_OK;
    double value = 0, rows = objective->survey->weight;
    for (int64_t k = 0; k < shape->classes; k++)
        value -= objective->survey->class_rows[k] * log(shares[k]);
    if (value >= solver->progress.value)
        return STATUS_OK;
    for (int64_t k = 0; k < shape->classes - 1; k++) {
        double gained = rows * (shares[k] - 1 / (double)shape->classes);
        solver->point[shape->features * shape->stride + k] =
            log(shares[k] / shares[shape->classes - 1]);
        solver->gradient[shape->features * shape->stride + k] += gained;
        for (int64_t i = 0; i < shape->features; i++)
            solver->gradient[i * shape->stride + k] += gained * solver->preconditioner.centres[i];
    }
    solver->progress.value = value;
    solver->progress.gradient_norm = vector_norm(solver->length, solver->gradient);
    return STATUS_OK;
}

/* The two-loop recursion: the inverse Hessian's estimate times the gradient. */
static void find_ascent(const struct optimizer *solver, int64_t pairs, double *ascent, double *room)
{
    int64_t length = solver->length;
    double amounts[MOST_PAIRS], curvatures[MOST_PAIRS], scale = 1;
    memcpy(ascent, solver->gradient, length * sizeof *ascent);
    for (int64_t age = 0; age < pairs; age++) {
        const double *move = move_of(solver, age), *change = move + length;
        curvatures[age] = vector_dot(length, move, change);
        amounts[age] = vector_dot(length, move, ascent) / curvatures[age];
        vector_combine(length, ascent, 1, ascent, -amounts[age], change);
    }
    if (pairs > 0) {
        const double *change = move_of(solver, 0) + length;
        memcpy(room, change, length * sizeof *room);
        solver_precondition(solver, room);
        scale = curvatures[0] / vector_dot(length, change, room);
    }
    vector_combine(length, ascent, scale, ascent, 0, ascent);
    solver_precondition(solver, ascent);
    for (int64_t age = pairs - 1; age >= 0; age--) {
        const double *move = move_of(solver, age), *change = move + length;
        double amount = amounts[age] - vector_dot(length, change, ascent) / curvatures[age];
        vector_combine(length, ascent, 1, ascent, amount, move);
    }
}

/* The objective is convex, so any sufficient drop makes a usable pair, and backtracking is enough.
 */
static int search_line(struct optimizer *solver, const double *ascent, struct trial *trial)
{
    int64_t length = solver->length;
    double slope = -vector_dot(length, solver->gradient, ascent);
    trial->distance = 1;
    for (int count = 0; count < MOST_TRIALS && slope < 0; count++) {
        double distance = trial->distance;
        vector_combine(length, trial->point, 1, solver->point, -distance, ascent);
        TRY(objective_value(solver->objective, trial->point, &trial->value, trial->gradient));
        double rise = -solver_drop(solver, trial->point, trial->value, trial->gradient);
        trial->accepted = rise <= SUFFICIENT_DROP * distance * slope;
        if (trial->accepted)
            break;
        double parabola = -slope * distance / (2 * (rise - slope * distance));
        trial->distance *= fmin(0.5, fmax(0.05, parabola));
    }
    return STATUS_OK;
}

static void remember(struct optimizer *solver, const struct trial *trial, double *room)
{
    struct progress *progress = &solver->progress;
    int64_t length = solver->length;
    vector_combine(length, solver->point, 1, trial->point, -1, solver->point);
    vector_combine(length, room, 1, trial->gradient, -1, solver->gradient);
    if (!(vector_dot(length, solver->point, room) > 0))
        return;
    progress->newest_pair = (progress->newest_pair + 1) % solver->most_pairs;
    progress->pairs = min64(progress->pairs + 1, solver->most_pairs);
    memcpy(move_of(solver, 0), solver->point, length * sizeof *room);
    memcpy(move_of(solver, 0) + length, room, length * sizeof *room);
}

int lbfgs_iterate(struct optimizer *solver)
{
    struct progress *progress = &solver->progress;
    double *ascent = solver->work;
    struct trial trial = {.point = ascent + solver->length,
                          .gradient = ascent + 2 * solver->length};
    preconditioner_move(&solver->preconditioner, solver->point, progress->value, solver->gradient,
                        trial.gradient);
    find_ascent(solver, progress->pairs, ascent, trial.point);
    TRY(search_line(solver, ascent, &trial));

    progress->iteration++;
    if (!trial.accepted) {
        progress->stalled = !progress->pairs;
        progress->pairs = 0;
        solver_log(solver, "IS_POINT_UPDATED", 0);
        return STATUS_OK;
    }
    double step_norm = trial.distance * vector_norm(solver->length, ascent);
    remember(solver, &trial, ascent);
    solver_take_step(solver, &trial, step_norm);
    return STATUS_OK;
}
