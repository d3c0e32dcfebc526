/* A capped row of scale d counts with its true weight through a multiplier u, as in Van Loan's
 * deferred correction for the method of weighting (1985): its residual is taken as r + u, and then
 * u becomes (1 - d^2) (r + u). At the fixed point r + u = r / d^2.
 *
 * Until then the solution is exact for data that are off by u's change / d in that row. Where
 * capped rows are independent, the next corrections undo that. Where they are not, u drifts for up
 * to 1 / d^2 steps, and x with it, too slowly for any correction to show. */
#include "jobs/linear/solver/steps.h"

#include "base/status.h"
#include "jobs/linear/matrix/entries.h"

/* A random vector's part along any one direction is seldom this small. */
#define UNLIKELY 1e-5
/* Well above what doubled precision leaves of a sum that is zero, beside its terms. */
#define EXACT 1e-26
#define FAINT (EXACT / UNLIKELY)
/* A random combination of dependent rows may hold little of the one that is least so. */
#define GAP_MARGIN 100
/* Multipliers that take longer to die out make corrections that swing, and may be small by chance.
 */
enum { SLOW_STEPS = 12 };

/* u += r - d^2 (r + u), where d is a power of two. Returns the size of that change. */
static double advance(double *u, double *u_low, double r, double r_low, double d)
{
    double change = r, low = r_low - d * d * (r_low + *u_low);
    doubled_add(&change, &low, -d * d * r);
    doubled_add(&change, &low, -d * d * *u);
    doubled_merge(u, u_low, change, low);
    return fabs(change + low);
}

/* Moves `at` on to this node's next capped row before `end`, if there is one. */
static bool next_capped(const struct solver *solver, struct capped_cursor *at, int64_t end)
{
    const struct scaling *scaling = solver->scaling;
    if (!scaling->cap_tag)
        return false;
    const double *scales = scaling_long_scales(scaling);
    struct capped_row next = {end, 1};
    if (!scales && at->count < scaling->capped_count)
        next = scaling->capped[at->count];
    for (int64_t row = at->count ? at->row + 1 : 0; scales && row < end && next.scale == 1; row++)
        next = (struct capped_row){row, scales[row]};
    if (next.row >= end || next.scale == 1)
        return false;
    *at = (struct capped_cursor){at->count + 1, next.row, next.scale};
    return true;
}

void multipliers_apply(struct solver *solver, struct doubled r, int64_t first, bool is_probe,
                       struct capped_cursor *at)
{
    int64_t parts = parts_of(r.high);
    while (next_capped(solver, at, first + r.high.rows))
        for (int64_t each = 0; each < r.high.cols * parts; each++) {
            int64_t col = each / parts, i = (at->row - first) * parts + each % parts;
            int64_t own = (at->count - 1) * parts + each % parts;
            double *high = column_of(r.high, col) + i, *low = column_of(r.low, col) + i;
            double *u = column_of(solver->multipliers.high, col) + own;
            double *u_low = column_of(solver->multipliers.low, col) + own;
            double change = advance(u, u_low, *high, *low, is_probe ? 0 : at->scale);
            solver->progress[col].change = larger(solver->progress[col].change, change);
            doubled_merge(high, low, *u, *u_low);
        }
}

void multipliers_unscale(const struct solver *solver, struct view r, int64_t first,
                         struct capped_cursor at)
{
    while (next_capped(solver, &at, first + r.rows))
        for (int64_t col = 0; col < r.cols; col++)
            column_scale(view_rows(r, at.row - first, 1), col, (struct weights){NULL, at.scale});
}

/* Of the multipliers that a probe has left, each the largest over the rows and the nodes. */
struct left {
    double size;
    double scale, per_scale; /* d and 1 / d */
    double reach;            /* 1 / d, or less for a row that has little part in it */
};

/* Those under `noise` are set to zero. */
static int survey(struct solver *solver, double noise, struct left *left)
{
    struct doubled u = solver->multipliers;
    *left = (struct left){0};
    for (struct capped_cursor at = {0}; next_capped(solver, &at, long_side(solver));) {
        double size = magnitude(u.high.data, at.count - 1, parts_of(u.high) == 2);
        left->reach = larger(left->reach, fmin(1, size / UNLIKELY) / at.scale);
        if (size <= noise) {
            view_zero(view_block(u.high, at.count - 1, 0, 1, 1));
            view_zero(view_block(u.low, at.count - 1, 0, 1, 1));
            continue;
        }
        *left = (struct left){larger(left->size, size), fmax(left->scale, at.scale),
                              fmax(left->per_scale, 1 / at.scale), left->reach};
    }
    return ranks_max(solver->matrix->ranks, &left->size, sizeof *left / sizeof(double));
}

struct faint {
    const struct scaling *scaling;
    double count;
};

static void count_faint(void *context, int64_t row, int64_t col, double size)
{
    struct faint *faint = context;
    const struct scaling *scaling = faint->scaling;
    faint->count +=
        size < FAINT && scaling_is_capped(scaling, scaling->rows < scaling->cols ? col : row);
}

/* Whether a capped row has an entry that would not show in the sums of its column. */
static int find_faint(const struct solver *solver, bool *has_faint)
{
    struct linear_operator *matrix =
        solver->matrix->adjoint_of ? solver->matrix->adjoint_of : solver->matrix;
    struct faint faint = {matrix->scaling, 0};
    FOR_EACH_BAND(band, matrix)
    TRY(visit_band(matrix, band, count_faint, &faint));
    TRY(ranks_max(matrix->ranks, &faint.count, 1));
    *has_faint = faint.count > 0;
    return STATUS_OK;
}

/* Sums the capped rows, times their multipliers, into the gradient. */
static int combine_rows(struct solver *solver, bool *do_cancel)
{
    struct doubled z = doubled_block(solver->z, solver->z.high.rows, 1);
    struct view sums = solver->gradient.high;
    view_zero(z.high);
    view_zero(z.low);
    TRY(residual_find(solver, (struct residual_request){1, .is_probe = true}));
    *do_cancel = true;
    for (int64_t col = 0; col < sums.rows; col++)
        *do_cancel &= magnitude(sums.data, col, parts_of(sums) == 2) <=
                      EXACT * column_of(solver->sizes, 0)[col];
    return STATUS_OK;
}

/* By one random factor for all the rows of a scale. */
static void reweigh(struct solver *solver)
{
    double *high = solver->multipliers.high.data, *low = solver->multipliers.low.data;
    int64_t parts = parts_of(solver->multipliers.high);
    for (struct capped_cursor at = {0}; next_capped(solver, &at, long_side(solver));)
        for (int64_t i = (at.count - 1) * parts; i < at.count * parts; i++) {
            double times = random_entry(6, -ilogb(at.scale)), product = high[i] * times;
            low[i] = fma(high[i], times, -product) + low[i] * times;
            high[i] = product;
        }
}

/* Rows that cancel exactly, each among those of its own scale, have their true weights beside each
 * other. In a fit, weights that are off only share out what the rows contradict each other by, and
 * rows that are just near dependence also move x at each step. */
static int find_drift(struct solver *solver, struct left left)
{
    double sensitivity = solver->condition.sensitivity, spread = left.scale * left.per_scale;
    bool is_exact, has_faint = false, is_apart = spread == 1;
    TRY(combine_rows(solver, &is_exact));
    double gap = column_norm(solver->gradient.high, 0,
                             (struct weights){solver->summary->per_unit, 1 / left.size});
    if (is_exact)
        TRY(find_faint(solver, &has_faint));
    is_exact &= !has_faint;
    if (is_exact && !is_apart) {
        reweigh(solver);
        TRY(combine_rows(solver, &is_apart));
    }
    double moves =
        is_exact ? 0 : sensitivity * (GAP_MARGIN * gap + EXACT) * left.reach * left.reach;
    if (!is_exact || !is_apart)
        solver->drift = is_wide(solver)
                            ? left.reach
                            : sensitivity * fmin(left.reach, (is_apart ? 0 : spread) + moves);
    return STATUS_OK;
}

/* With b = 0, the steps take from random multipliers all but a combination of capped rows that is
 * zero, or too near it to outweigh the light rows. */
int multipliers_probe(struct solver *solver)
{
    struct doubled z = doubled_block(solver->z, solver->z.high.rows, 1);
    struct convergence progress = {.last = INFINITY};
    struct left left;
    view_zero(z.high);
    view_zero(z.low);
    view_zero(solver->multipliers.low);
    column_randomize(solver->multipliers.high, 0, 5);
    solver->drift = 0;
    for (int step = 0; step < MOST_STEPS; step++) {
        TRY(residual_find(solver, (struct residual_request){1, .is_probe = true}));
        TRY(survey(solver, 0, &left));
        if (left.size < UNLIKELY) {
            solver->drift = step > SLOW_STEPS ? solver->condition.sensitivity : 0;
            return STATUS_OK;
        }
        if (step && !note_correction(&progress, solver->progress->change))
            break;
        TRY(refinement_correct(solver, 1));
    }
    TRY(survey(solver, EXACT, &left));
    return find_drift(solver, left);
}
