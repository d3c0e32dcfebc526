/* Errors that no correction shows, found by disturbing a refinement that has ended and going on. */
#include "jobs/linear/solver/steps.h"

#include "base/status.h"

#include <complex.h>

enum { SPARE_STEPS = 3 };
#define MARGIN 3.0
#define HIGH_BOUND 1e-10
#define LEAP 0x1p50
/* The least share of an entry's error that other multipliers are taken to move it by. */
#define LEAST_RESPONSE 1e-6
/* How far a null vector, or its product with x, must stand above the errors of x. */
#define CLEAR 1e3

/* Moves the multipliers, by one factor for all the capped columns of a scale. */
static void reweigh(const struct solver *solver, struct doubled u)
{
    const struct scaling *scaling = solver->scaling;
    view_zero(u.low);
    for (int64_t line = 0, done = 0; line < scaling->cols; line++) {
        if (scaling->col_scales[line] == 1)
            continue;
        /* Multiples of the golden ratio stay far apart modulo 1. */
        double times = fmod(-ilogb(scaling->col_scales[line]) * 0.6180339887498949, 1);
        for (int64_t col = 0; col < u.high.cols; col++)
            column_scale(view_rows(u.high, done, 1), col, (struct weights){NULL, times});
        done++;
    }
}

/* How far r is from the solution that was kept. An entry that stays apart may be wholly wrong. */
static double distance_from_kept(const struct refining *self, int64_t col)
{
    const struct solver *solver = self->solver;
    const double *kept = column_of(self->x, col);
    double size = column_max(self->x, col, solver->plain), worst = 0;
    double noise = MARGIN * (self->columns[col].accuracy.forward_error + DBL_EPSILON);
    bool is_complex = parts_of(self->x) == 2;
    column_add(solver->r.high, -1, self->x, col);
    for (int64_t row = 0; row < self->x.rows; row++) {
        double unit = solver->plain.each[row] * solver->plain.all;
        double apart =
            ratio(unit * magnitude(column_of(solver->r.high, col), row, is_complex), size);
        double whole = ratio(unit * magnitude(kept, row, is_complex), size);
        if (apart > noise)
            worst = fmax(worst, MARGIN * fmax(apart, fmin(whole, apart / LEAST_RESPONSE)));
    }
    return worst;
}

/* What r differs by from the kept solution is a null vector of A. The solution of least norm has no
 * part along it, so that part is error. */
static double part_along_null(const struct refining *self, int64_t col)
{
    const struct solver *solver = self->solver;
    struct view null = solver->r.high;
    column_add(null, -1, self->x, col);
    double size = column_max(self->x, col, solver->plain),
           norm = column_norm(self->x, col, solver->plain);
    double length = column_norm(null, col, solver->plain);
    double noise = CLEAR * (self->columns[col].accuracy.forward_error + DBL_EPSILON);
    if (!(length > noise * size))
        return 0;
    double complex sum = 0;
    for (int64_t row = 0; row < null.rows; row++) {
        double unit = solver->plain.each[row] * solver->plain.all;
        sum +=
            conj(unit * view_get(null, row, col) / length) * (unit * view_get(self->x, row, col));
    }
    bool is_clear = length > size / CLEAR || cabs(sum) / norm * (length / norm) > noise;
    return is_clear ? MARGIN * ratio(cabs(sum), size) : 0;
}

/* Refines on from the multipliers as they are, and adds the error that is left at the end. */
static int refine_again(struct refining *self, double (*error_of)(const struct refining *, int64_t))
{
    struct solver *solver = self->solver;
    int64_t count = self->request.count;
    /* Only a correction carries the change to the columns without a cap. */
    TRY(residual_find(solver, self->request));
    for (int left = self->step + SPARE_STEPS;; left--) {
        bool is_back = true;
        TRY(refinement_correct(solver, count));
        TRY(residual_find(solver, self->request));
        for (int64_t col = 0; col < count; col++) {
            double error = error_of(self, col);
            is_back &= error == 0;
            self->columns[col].accuracy.forward_error += left ? 0 : error;
        }
        if (is_back || !left)
            return STATUS_OK;
    }
}

/* Dependent capped columns of a wide matrix share their part of x as the caps weigh them. That
 * moves toward their true weights by d^2 a step, which no correction shows. It shows as a solution
 * that does not come back from other multipliers. Columns of one scale share rightly if they are
 * exactly dependent, and random multipliers tell those from ones that light entries set apart. */
int recheck_multipliers(struct refining *self)
{
    struct solver *solver = self->solver;
    struct doubled u =
        doubled_block(solver->multipliers, solver->multipliers.high.rows, self->request.count);
    reweigh(solver, u);
    TRY(refine_again(self, distance_from_kept));
    view_zero(u.low);
    for (int64_t col = 0; col < u.high.cols; col++) {
        column_randomize(u.high, col, 5);
        column_scale(u.high, col, (struct weights){NULL, CLEAR * solver->progress[col].multiplier});
    }
    return refine_again(self, part_along_null);
}

/* A multiplier drifts for up to 1 / d^2 steps. */
static int count_leaps(const struct solver *solver, double *leaps)
{
    const struct scaling *scaling = solver->scaling;
    double least = 1;
    for (int64_t row = 0; scaling->row_scales && row < scaling->rows; row++)
        least = fmin(least, scaling->row_scales[row]);
    for (int64_t at = 0; at < scaling->capped_count; at++)
        least = fmin(least, scaling->capped[at].scale);
    *leaps = fmin(1 / least / least / LEAP, DBL_MAX);
    return ranks_max(solver->matrix->ranks, leaps, 1);
}

/* Whether z, a copy of which is in `apart`, is still on its way back to x. */
static bool is_returning(const struct refining *self, struct view apart, int64_t col, double leaps)
{
    const struct solver *solver = self->solver;
    struct convergence *progress = &solver->progress[col];
    struct accuracy *accuracy = &self->columns[col].accuracy;
    if (progress->stalls > SPARE_STEPS)
        return false;
    column_add(apart, -1, self->x, col);
    double distance = column_max(apart, col, solver->scaled);
    double size = fmax(column_max(self->x, col, solver->scaled), DBL_EPSILON * progress->b_norm);
    double noise = size * (MARGIN * accuracy->scaled_error + 64 * DBL_EPSILON) +
                   pow(DBL_EPSILON * solver->condition.sensitivity, 2) * progress->terms;
    bool is_back = distance <= noise;
    progress->stalls += is_back ? SPARE_STEPS + 1 : !(distance < 0.75 * progress->last);
    progress->last = distance;
    if (!is_back && progress->stalls > SPARE_STEPS)
        accuracy->forward_error += fmin(1, leaps * ratio(column_max(apart, col, solver->plain),
                                                         column_max(self->x, col, solver->plain)));
    return progress->stalls <= SPARE_STEPS;
}

/* Nearly dependent capped rows that contradict each other move their multipliers by the same for
 * very many steps, and x too slowly for a correction to show. This leaps over many of those steps.
 * Multipliers that had settled come back; if x does not, it was on its way somewhere else. */
int recheck_drift(struct refining *self)
{
    struct solver *solver = self->solver;
    int64_t count = self->request.count;
    struct doubled u = doubled_block(solver->multipliers, solver->multipliers.high.rows, count);
    for (int64_t col = 0; col < count; col++) {
        column_scale(u.high, col, (struct weights){NULL, LEAP});
        column_scale(u.low, col, (struct weights){NULL, LEAP});
        solver->progress[col].last = INFINITY;
        solver->progress[col].stalls = 0;
    }
    double leaps;
    TRY(count_leaps(solver, &leaps));
    struct view apart = view_cols(solver->gradient.high, 0, count);
    for (bool goes_on = true; goes_on;) {
        TRY(residual_find(solver, self->request));
        TRY(refinement_correct(solver, count));
        view_copy(apart, view_cols(solver->z.high, 0, count));
        goes_on = false;
        for (int64_t col = 0; col < count; col++)
            goes_on |= is_returning(self, apart, col, leaps);
    }
    return STATUS_OK;
}

static double share_of_x(const struct refining *self, int64_t col, double size)
{
    double whole = column_max(self->x, col, self->solver->plain);
    return whole > 0 ? ratio(size, whole) : 0;
}

/* Refines on with b moved by that share, and leaves in `last` how far each solution goes. */
static int measure_response(struct refining *self, double jitter)
{
    struct solver *solver = self->solver;
    int64_t count = self->request.count;
    struct view apart = view_cols(solver->gradient.high, 0, count);
    struct residual_request moved = self->request;
    double epsilon = epsilon_of(solver);
    bool goes_on = jitter > 0;
    moved.jitter = jitter;
    moved.sifts = !is_tall(solver);
    for (int64_t col = 0; col < count; col++)
        solver->progress[col].last = 0;
    for (int left = self->step + SPARE_STEPS; goes_on; left--) {
        TRY(residual_find(solver, moved));
        TRY(refinement_correct(solver, count));
        view_copy(apart, view_cols(solver->z.high, 0, count));
        goes_on = false;
        for (int64_t col = 0; col < count; col++) {
            double *last = &solver->progress[col].last;
            column_add(apart, -1, self->x, col);
            double distance = share_of_x(self, col, column_max(apart, col, solver->plain));
            /* While it falls fast, it is the last correction's own rounding. */
            goes_on |= distance > epsilon && (left > 0 || distance < *last / 16);
            *last = distance > epsilon ? distance : 0;
        }
    }
    return STATUS_OK;
}

/* Refinement solves exactly for a b that is off by the residual's rounding, and by what sifting
 * drops. Where that might show in x, this moves b by more than that. */
int recheck_rounding(struct refining *self)
{
    struct solver *solver = self->solver;
    double reach = pow(DBL_EPSILON, 2) * solver->condition.sensitivity * solver->plain_per_scaled;
    bool may_show = self->request.sifts;
    for (int64_t col = 0; col < self->request.count; col++) {
        const struct convergence *progress = &solver->progress[col];
        double terms = is_tall(solver) ? progress->b_norm : progress->terms;
        may_show |= share_of_x(self, col, reach * terms) > epsilon_of(solver) / 2;
    }
    TRY(measure_response(self, may_show ? 8 * SIFTED : 0));
    for (int64_t col = 0; col < self->request.count; col++)
        self->columns[col].accuracy.forward_error += solver->progress[col].last;
    return STATUS_OK;
}

/* Weighing a row rounds its entries, and refinement sees only those. That acts on x through the
 * residual, and as a change of b. The bound on the second is far too high for heavy rows, so a high
 * one gives way to a measurement. */
int recheck_weights(struct refining *self)
{
    struct solver *solver = self->solver;
    double reach = DBL_EPSILON * solver->condition.sensitivity * solver->plain_per_scaled;
    double bound = 0;
    for (int64_t col = 0; col < self->request.count; col++) {
        const struct convergence *progress = &solver->progress[col];
        double size = column_norm(self->x, col, solver->scaled);
        double terms = is_tall(solver) ? progress->terms : 0;
        self->columns[col].weighing_error =
            share_of_x(self, col, reach * solver->condition.sensitivity * terms);
        bound = fmax(bound, share_of_x(self, col, reach * size));
    }
    bool is_high = is_tall(solver) && bound > HIGH_BOUND;
    TRY(measure_response(self, is_high ? 32 * DBL_EPSILON : 0));
    for (int64_t col = 0; col < self->request.count; col++)
        self->columns[col].weighing_error += is_high ? solver->progress[col].last : bound;
    return STATUS_OK;
}
