/* Preconditioned L-BFGS. An iteration is usually one pass. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/objective/vectors.h"
#include "jobs/multilogreg/optimizer/solver.h"

#include <math.h>
#include <string.h>

enum { MOST_TRIALS = 20 };

#define SUFFICIENT_DROP 1e-4
/* For a line to count as a parabola: its cubic term, against the slope. */
#define MOST_CUBIC 0.005
/* One step may reduce the decrement so many times. */
#define LAST_STEPS 3

/* Half of a pair, in either precision. It is used a run of vector_sweep at a time. */
struct stored {
    void *data;
    bool is_single;
};

static const double *load(struct stored from, int64_t first, int64_t count, double *buffer)
{
    if (!from.is_single)
        return (const double *)from.data + first;
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        buffer[i] = ((const float *)from.data)[first + i];
    return buffer;
}

static void store(struct stored to, int64_t first, int64_t count, const double *values)
{
    if (!to.is_single) {
        memcpy((double *)to.data + first, values, count * sizeof *values);
        return;
    }
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        ((float *)to.data)[first + i] = (float)values[i];
}

/* The pairs are a ring; `age` 0 is the newest, and -1 the next. */
static int64_t slot_of(const struct optimizer *solver, int64_t age)
{
    return (solver->progress.newest_pair - age + solver->most_pairs) % solver->most_pairs;
}

/* A step, and the gradient's change over it. */
struct pair {
    struct stored move, change;
};

static struct pair pair_of(const struct optimizer *solver, int64_t age)
{
    int64_t bytes = solver->length * element_size(solver->single_pairs ? REAL32 : REAL64);
    char *data = (char *)solver->pairs + 2 * slot_of(solver, age) * bytes;
    return (struct pair){{data, solver->single_pairs}, {data + bytes, solver->single_pairs}};
}

static struct stored in_double(double *data)
{
    return (struct stored){data, false};
}

/* to = scale from + factor added, where any `to` and `added` are given. The sum is that vector's
 * product with `against`. */
struct update {
    struct stored to, from, added, against;
    double scale, factor;
};

static double update_run(const void *context, int64_t first, int64_t count)
{
    const struct update self = *(const struct update *)context;
    double own[VECTOR_BLOCK], other[VECTOR_BLOCK];
    const double *values = load(self.from, first, count, own);
    if (self.added.data) {
        const double *added = load(self.added, first, count, other);
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            own[i] = self.scale * values[i] + self.factor * added[i];
        values = own;
    }
    if (self.to.data)
        store(self.to, first, count, values);
    return self.against.data ? vector_dot(count, values, load(self.against, first, count, other))
                             : 0;
}

static double update(const struct optimizer *solver, struct update what)
{
    return vector_sweep(solver->length, 1, update_run, &what);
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

/* The two-loop recursion: the inverse Hessian's estimate times the gradient, in the first working
 * model. Each sweep also finds the product that the next needs. Returns that with the gradient. */
static double find_ascent(struct optimizer *solver)
{
    int64_t pairs = solver->progress.pairs;
    struct stored ascent = in_double(solver->work), gradient = in_double(solver->gradient),
                  none = {0};
    double amounts[MOST_PAIRS], curvatures[MOST_PAIRS], scale = 1;
    for (int64_t age = 0; age < pairs; age++) {
        struct pair pair = pair_of(solver, age);
        double *known = &solver->pair_curvatures[slot_of(solver, age)];
        if (*known == 0)
            *known = update(solver, (struct update){.from = pair.move, .against = pair.change});
        curvatures[age] = *known;
    }
    if (pairs > 0) {
        struct stored change = pair_of(solver, 0).change;
        if (change.is_single)
            update(solver, (struct update){.to = ascent, .from = change});
        scale =
            curvatures[0] /
            solver_inverse_form(solver, change.is_single ? ascent.data : change.data, solver->work);
    }
    double product =
        update(solver, (struct update){pairs ? none : ascent, gradient,
                                       .against = pairs ? pair_of(solver, 0).move : none});
    for (int64_t age = 0; age < pairs; age++) {
        amounts[age] = product / curvatures[age];
        product = update(
            solver, (struct update){ascent, age ? ascent : gradient, pair_of(solver, age).change,
                                    age + 1 < pairs ? pair_of(solver, age + 1).move : none, 1,
                                    -amounts[age]});
    }
    solver_precondition(solver, solver->work);
    product =
        scale * update(solver, (struct update){.from = ascent,
                                               .against = pairs ? pair_of(solver, pairs - 1).change
                                                                : gradient});
    for (int64_t age = pairs - 1; age >= 0; age--) {
        product = update(solver, (struct update){ascent, ascent, pair_of(solver, age).move,
                                                 age ? pair_of(solver, age - 1).change : gradient,
                                                 age == pairs - 1 ? scale : 1,
                                                 amounts[age] - product / curvatures[age]});
    }
    return product;
}

/* While the line is searched, the trial point is the first working model. Its gradient is in the
 * solver's, and the last gradient in the next pair's change. */
static double slopes_run(const void *context, int64_t first, int64_t count)
{
    const struct optimizer *solver = context;
    double buffer[VECTOR_BLOCK], sum = 0;
    const double *before = load(pair_of(solver, -1).change, first, count, buffer);
    for (int64_t i = first; i < first + count; i++)
        sum += (solver->work[i] - solver->point[i]) * (before[i - first] + solver->gradient[i]) / 2;
    return sum;
}

/* Where the objective is a parabola along the line, its minimum and the gradient there follow from
 * both ends without a pass. Exact steps make the directions conjugate, which saves about an eighth
 * of the passes. Returns the share of the step to take, or 0. Only a wide model does this, as no
 * other method takes over from it, and never on a step that may be the last. */
static double interpolate(const struct optimizer *solver, double slope, double rise, double *value)
{
    const struct spec_params *params = solver->objective->params;
    const struct progress *progress = &solver->progress;
    if (hessian_order(&solver->objective->shape, params) ||
        progress->iteration + 1 >= params->moi ||
        solver->relative_decrement < LAST_STEPS * params->tol)
        return 0;
    double mean_slope = solver_drop_is_hidden(solver, *value)
                            ? rise
                            : vector_sweep(solver->length, 1, slopes_run, solver);
    double share = slope / (2 * (slope - mean_slope)), cubic = rise - mean_slope;
    if (!(share > 0.1 && share < 3 && fabs(share - 1) > 0.1 &&
          fabs(cubic * share * (1 - share)) < -MOST_CUBIC * slope))
        return 0;
    *value = progress->value + share * slope / 2 + cubic * share * share * (3 - 2 * share);
    return share;
}

/* The objective is convex, so any sufficient drop makes a usable pair, and backtracking is enough.
 * `share` is that of the way to the trial point to go; it stays 0 if nothing was gained. */
static int search_line(struct optimizer *solver, double slope, double *value, double *share)
{
    double *trial = solver->work;
    vector_combine(solver->length, trial, 1, solver->point, -1, trial);
    /* An interpolated start may be at fault, so it gets few trials. */
    int most = solver->progress.interpolated ? 2 : MOST_TRIALS;
    for (int count = 0; count < most && slope < 0; count++) {
        TRY(objective_value(solver->objective, trial, value, solver->gradient));
        double rise = solver_drop_is_hidden(solver, *value)
                          ? vector_sweep(solver->length, 1, slopes_run, solver)
                          : *value - solver->progress.value;
        *share = interpolate(solver, slope, rise, value);
        if (*share == 0)
            *share = rise < 0 && rise <= SUFFICIENT_DROP * slope;
        if (*share > 0)
            break;
        double shrink = fmin(0.5, fmax(0.05, -slope / (2 * (rise - slope))));
        for (int64_t i = 0; i < solver->length; i++)
            trial[i] = solver->point[i] + shrink * (trial[i] - solver->point[i]);
        slope *= shrink;
    }
    return STATUS_OK;
}

struct step {
    const struct optimizer *solver;
    double share;
};

/* Moves towards the trial point and completes the next pair. The sum is the pair's curvature. */
static double accept_run(const void *context, int64_t first, int64_t count)
{
    const struct optimizer *solver = ((const struct step *)context)->solver;
    double share = ((const struct step *)context)->share;
    struct pair pair = pair_of(solver, -1);
    double move[VECTOR_BLOCK], change[VECTOR_BLOCK];
    move[0] = 0; /* for the compiler, which cannot tell that `count` is positive */
    const double *before = load(pair.change, first, count, change);
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        move[i] = solver->work[first + i] - solver->point[first + i];
        change[i] = solver->gradient[first + i] - before[i];
        solver->point[first + i] = solver->work[first + i] + (share - 1) * move[i];
        solver->gradient[first + i] += (share - 1) * change[i];
    }
    store(pair.move, first, count, move);
    store(pair.change, first, count, change);
    return vector_dot(count, load(pair.move, first, count, move),
                      load(pair.change, first, count, change));
}

int lbfgs_iterate(struct optimizer *solver)
{
    struct progress *progress = &solver->progress;
    /* Judging may have used the room of the class means. */
    if (solver->preconditioner.class_sums)
        preconditioner_move(&solver->preconditioner, solver->point, progress->value,
                            solver->gradient, solver->work + 2 * solver->length);
    double slope = -find_ascent(solver), value = 0, share = 0;
    struct pair next = pair_of(solver, -1);
    struct stored gradient = in_double(solver->gradient);
    bool had_pairs = progress->pairs;
    progress->pairs = min64(progress->pairs, solver->most_pairs - 1);
    update(solver, (struct update){.to = next.change, .from = gradient});
    int status = search_line(solver, slope, &value, &share);
    if (share == 0)
        update(solver, (struct update){.to = gradient, .from = next.change});
    TRY(status);
    if (share == 0 && progress->interpolated)
        return lbfgs_evaluate(solver);

    progress->iteration++;
    if (share == 0) {
        progress->stalled = !had_pairs;
        progress->pairs = 0;
        solver_log(solver, "IS_POINT_UPDATED", 0);
        return STATUS_OK;
    }
    double curvature = vector_sweep(solver->length, 1, accept_run, &(struct step){solver, share}),
           drop = progress->value - value;
    double squares = solver->log.file.path
                         ? update(solver, (struct update){.from = next.move, .against = next.move})
                         : 0;
    if (curvature > 0) {
        progress->newest_pair = slot_of(solver, -1);
        progress->pairs++;
        solver->pair_curvatures[progress->newest_pair] = curvature;
    }
    progress->value = value;
    progress->interpolated = share != 1;
    progress->gradient_norm = vector_norm(solver->length, solver->gradient);
    solver_note_step(solver, drop, share * sqrt(squares));
    return STATUS_OK;
}

int lbfgs_evaluate(struct optimizer *solver)
{
    struct progress *progress = &solver->progress;
    double value;
    TRY(objective_value(solver->objective, solver->point, &value, solver->work));
    solver_accept(solver, solver->point, value, solver->work);
    progress->interpolated = progress->stalled = progress->idle_iterations = 0;
    return STATUS_OK;
}
