/* Errors that no correction shows, found by disturbing a refinement that has ended and going on. */
#include "jobs/linear/solver/steps.h"

#include "base/status.h"

enum { SPARE_STEPS = 3 };
/* The moves of one draw cancel too often. */
enum { DRAWS = 2 };
#define HIGH_BOUND 1e-10

static double share_of_x(const struct refining *self, int64_t col, double size)
{
    double whole = column_max(self->x, col, self->solver->plain);
    return whole > 0 ? ratio(size, whole) : 0;
}

/* Refines on with the equations moved, and leaves in `last` how far each solution goes. */
static int follow(struct refining *self, struct residual_request moved)
{
    struct solver *solver = self->solver;
    int64_t count = moved.count;
    struct view apart =
        view_cols(is_wide(solver) ? solver->r.low : solver->gradient.high, 0, count);
    double epsilon = epsilon_of(solver);
    struct weights units = {solver->summary->units, 1};
    bool goes_on = true;
    for (int left = self->step + SPARE_STEPS; goes_on; left--) {
        TRY(residual_find(solver, moved));
        TRY(refinement_correct(solver, count));
        /* A correction that is lost in some entries may reach larger ones a step later. */
        goes_on = false;
        for (int64_t col = 0; left > 0 && col < count; col++)
            goes_on |= share_of_x(self, col,
                                  solver->plain_per_scaled *
                                      column_max(solver->gradient.high, col, units)) > epsilon;
        if (is_wide(solver))
            TRY(residual_find(solver, moved));
        view_copy(apart, view_cols(is_wide(solver) ? solver->r.high : solver->z.high, 0, count));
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

static int measure_response(struct refining *self, double row_jitter, double gradient_jitter)
{
    struct convergence *progress = self->solver->progress;
    struct residual_request moved = self->request;
    moved.row_jitter = row_jitter;
    moved.gradient_jitter = gradient_jitter;
    moved.sifts = true;
    for (moved.seed = 0; moved.seed < DRAWS; moved.seed++) {
        TRY(follow(self, moved));
        for (int64_t col = 0; col < moved.count; col++)
            progress[col].response =
                fmax(moved.seed ? progress[col].response : 0, progress[col].last);
    }
    return STATUS_OK;
}

double recheck_floor(const struct refining *self, int64_t col)
{
    const struct solver *solver = self->solver;
    const struct convergence *progress = &solver->progress[col];
    double sensitivity = solver->condition.sensitivity;
    /* A fit settles where its gradient rounds to zero, and that counts twice. */
    double terms =
        is_tall(solver) ? progress->b_norm + sensitivity * progress->terms : progress->terms;
    return share_of_x(self, col,
                      pow(DBL_EPSILON, 2) * sensitivity * solver->plain_per_scaled * terms);
}

/* Refinement solves exactly for data that are off by the residual's rounding, and by what sifting
 * drops. Where that might show in x, this moves them by more than that. */
int recheck_rounding(struct refining *self)
{
    struct solver *solver = self->solver;
    bool may_show = self->request.sifts;
    for (int64_t col = 0; col < self->request.count; col++)
        may_show |= recheck_floor(self, col) > epsilon_of(solver) / 2;
    TRY(may_show ? measure_response(self, 16 * SIFTED, 16 * SIFTED) : STATUS_OK);
    for (int64_t col = 0; may_show && col < self->request.count; col++)
        self->columns[col].accuracy.forward_error += 2 * solver->progress[col].response;
    return STATUS_OK;
}

/* The bound is far too high for heavy rows, so a high one gives way to a measurement. */
static int add_weighing_error(struct refining *self, bool by_residual)
{
    struct solver *solver = self->solver;
    double sensitivity = solver->condition.sensitivity, jitter = 32 * DBL_EPSILON;
    bool is_high = false;
    for (int64_t col = 0; col < self->request.count; col++) {
        struct convergence *progress = &solver->progress[col];
        double terms =
            by_residual ? sensitivity * progress->terms : column_norm(self->x, col, solver->scaled);
        progress->response =
            share_of_x(self, col, 4 * DBL_EPSILON * sensitivity * solver->plain_per_scaled * terms);
        is_high |= is_tall(solver) && progress->response > HIGH_BOUND;
    }
    if (is_high)
        TRY(measure_response(self, by_residual ? 0 : jitter, by_residual ? jitter : 0));
    for (int64_t col = 0; col < self->request.count; col++)
        self->columns[col].weighing_error += solver->progress[col].response;
    return STATUS_OK;
}

/* Weighing a row rounds its entries, and refinement sees only those. That acts on x through a fit's
 * residual, and as a change of b. They are taken apart, since moving b gives equal rows a residual.
 */
int recheck_weights(struct refining *self)
{
    TRY(is_tall(self->solver) ? add_weighing_error(self, true) : STATUS_OK);
    return add_weighing_error(self, false);
}
