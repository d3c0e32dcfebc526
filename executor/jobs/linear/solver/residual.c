/* Residuals in doubled precision, and what they say of each equation.
 *
 * A capped row of scale d counts with its true weight through a multiplier u, as in Van Loan's
 * deferred correction for the method of weighting (1985): its residual is taken as r + u, and then
 * u becomes (1 - d^2) (r + u). At the fixed point r + u = r / d^2. */
#include "jobs/linear/solver/steps.h"

#include "base/meter.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/vectorized.h"

/* Real equations are passed over so many at a time, while none is the worst so far. */
enum { SKIPPED_ROWS = 128 };

static void note_change(struct convergence *progress, double change, double scale)
{
    if (scale != progress->change_scale)
        progress->mismatch = fmax(progress->mismatch, fmin(change, progress->change));
    if (change > progress->change) {
        progress->change = change;
        progress->change_scale = scale;
    }
}

/* u += r - d^2 (r + u), where d is a power of two. Returns the size of that change. */
static double advance_multiplier(double *u, double *u_low, double r, double r_low, double d)
{
    double change = r, low = r_low - d * d * (r_low + *u_low);
    doubled_add(&change, &low, -d * d * r);
    doubled_add(&change, &low, -d * d * *u);
    doubled_merge(u, u_low, change, low);
    return fabs(change + low);
}

/* Goes through the band's capped rows, of which `done` came before it. With `weighing` it applies
 * their multipliers; without, it brings r back to the rows' own units. */
static int64_t visit_capped(struct solver *solver, struct doubled r, struct share band,
                            int64_t done, bool weighing)
{
    const struct scaling *scaling = solver->scaling;
    const double *scales = is_wide(solver) ? scaling->col_scales : scaling->row_scales;
    int64_t parts = parts_of(r.high);
    for (int64_t row = 0; scaling->cap_tag && row < r.high.rows; row++) {
        bool listed = done < scaling->capped_count && scaling->capped[done].row == band.first + row;
        double scale = scales ? scales[row] : listed ? scaling->capped[done].scale : 1;
        if (scale == 1)
            continue;
        for (int64_t at = 0; at < r.high.cols * parts; at++) {
            int64_t col = at / parts, i = row * parts + at % parts;
            double *high = column_of(r.high, col) + i, *low = column_of(r.low, col) + i;
            if (!weighing) {
                *high *= scale;
                continue;
            }
            int64_t own = done * parts + at % parts;
            double *u = column_of(solver->multipliers.high, col) + own;
            double *u_low = column_of(solver->multipliers.low, col) + own;
            double change = advance_multiplier(u, u_low, *high, *low, scale);
            note_change(&solver->progress[col], change, scale);
            solver->progress[col].multiplier = fmax(solver->progress[col].multiplier, fabs(*u));
            *low += *u_low;
            doubled_add(high, low, *u);
        }
        done++;
    }
    return done;
}

/* Moves the band of r that starts at row `first`, at random, by a share of each entry of `sizes`.
 */
static void jitter(struct doubled r, double share, struct view sizes, int64_t first)
{
    int64_t parts = parts_of(r.high);
    for (int64_t col = 0; col < r.high.cols; col++)
        for (int64_t i = 0; i < r.high.rows * parts; i++)
            doubled_add(column_of(r.high, col) + i, column_of(r.low, col) + i,
                        share * magnitude(column_of(sizes, col), i / parts, parts_of(sizes) == 2) *
                            (2 * random_unit(7, first * parts + i) - 1));
}

/* A solve spreads the rounding of the largest equations over every entry of its correction. Without
 * them, each step resolves entries that are smaller by another epsilon. */
static void sift(struct doubled r, struct view sizes)
{
    int64_t parts = parts_of(r.high);
    for (int64_t col = 0; col < r.high.cols; col++)
        for (int64_t i = 0; i < r.high.rows * parts; i++) {
            double *high = column_of(r.high, col) + i, terms = column_of(sizes, col)[i / parts];
            if (fabs(*high) <= SIFTED * terms)
                *high = column_of(r.low, col)[i] = 0;
        }
}

/* Only the first node starts from the right-hand sides, where the nodes' sums are added up. */
static void start_sum(struct doubled sum, struct view from, double sign, struct ranks *ranks)
{
    view_zero(sum.high);
    view_zero(sum.low);
    for (int64_t col = 0; from.data && !ranks_rank(ranks) && col < sum.high.cols; col++)
        column_add(sum.high, sign, from, col);
}

static int join_bands(struct solver *solver, int64_t count)
{
    struct ranks *ranks = solver->matrix->band_rows ? solver->matrix->ranks : NULL;
    for (struct convergence *each = solver->progress; ranks && each < solver->progress + count;
         each++) {
        double squares[] = {pow(each->b_norm, 2), pow(each->residual_norm, 2)}, most = each->change;
        TRY(ranks_sum(ranks, squares, 2, REAL64));
        each->b_norm = sqrt(squares[0]);
        each->residual_norm = sqrt(squares[1]);
        TRY(ranks_max(ranks, &most, 1));
        double scale = each->change == most ? each->change_scale : 0;
        TRY(ranks_max(ranks, &scale, 1));
        note_change(each, most, scale);
        TRY(ranks_max(ranks, &each->mismatch, 1));
    }
    return STATUS_OK;
}

/* Oettli and Prager's backward error. An equation with b = 0 whose terms all cancel in the true
 * solution holds only rounding noise, so its terms count as no less than `noise`. */
VECTORIZED static double worst_equation(struct view r, struct view b, struct view sizes,
                                        int64_t col, struct weights noise)
{
    const double *residual = column_of(r, col), *rhs = column_of(b, col);
    const double *terms = column_of(sizes, col);
    bool is_complex = element_is_complex(r.type);
    double worst = 0;
    for (int64_t first = 0; first < r.rows; first += SKIPPED_ROWS) {
        int64_t end = min64(first + SKIPPED_ROWS, r.rows), worse = is_complex;
#pragma omp simd reduction(| : worse)
        for (int64_t row = first; row < end; row++)
            worse |= !(fabs(residual[row]) <= worst * (terms[row] + fabs(rhs[row])));
        for (int64_t row = first; worse && row < end; row++) {
            double given = magnitude(rhs, row, is_complex),
                   size = magnitude(residual, row, is_complex);
            double all =
                terms[row] + (given ? given : noise.all * (noise.each ? noise.each[row] : 1));
            if (!(size <= worst * all))
                worst = ratio(size, all);
        }
    }
    return worst;
}

static void measure(struct solver *solver, struct residual_request request, int64_t col)
{
    struct convergence *progress = &solver->progress[col];
    struct weights per_unit = {solver->summary->per_unit, 1};
    struct view gradient = solver->gradient.high;
    double noise = request.rough ? sqrt(DBL_EPSILON) : DBL_EPSILON;
    if (is_tall(solver)) {
        progress->terms = column_norm(solver->sizes, col, per_unit);
        progress->defect = column_norm(gradient, col, per_unit);
        progress->equation_error =
            ratio(column_max(gradient, col, per_unit),
                  column_norm(solver->z.high, col, solver->scaled) + progress->b_norm);
    } else if (is_wide(solver)) {
        progress->defect = column_norm(gradient, col, per_unit);
        progress->residual_norm = column_norm(gradient, col, UNWEIGHTED);
        progress->b_norm = column_norm(request.b, col, per_unit);
        noise *= column_max(solver->r.high, col, UNWEIGHTED);
        progress->equation_error = worst_equation(gradient, request.b, solver->sizes, col,
                                                  (struct weights){solver->summary->units, noise});
    } else {
        progress->defect = progress->residual_norm;
        progress->terms = column_norm(solver->sizes, col, UNWEIGHTED);
        noise *= column_max(solver->z.high, col, solver->scaled);
        progress->equation_error = worst_equation(solver->r.high, request.b, solver->sizes, col,
                                                  (struct weights){NULL, noise});
    }
}

int residual_find(struct solver *solver, struct residual_request request)
{
    struct linear_operator *matrix = solver->matrix;
    struct ranks *row_ranks = operator_row_ranks(matrix);
    bool wide = is_wide(solver), is_square = !wide && !is_tall(solver);
    int64_t count = request.count, capped = 0;
    struct view none = {0}, sizes = solver->sizes.data ? view_cols(solver->sizes, 0, count) : none;
    struct doubled z = doubled_block(solver->z, solver->z.high.rows, count);
    struct doubled gradient = doubled_block(solver->gradient, z.high.rows, count);
    struct block_reader rhs =
        reader_of(solver->reader, solver->job->inputs->target.source, solver->rhs_scaling);
    meter_phase("verify");
    view_zero(sizes);
    for (struct convergence *each = solver->progress; each < solver->progress + count; each++)
        *each = (struct convergence){.last = each->last,
                                     .least = each->least,
                                     .scaled_before = each->scaled_before,
                                     .plain_before = each->plain_before,
                                     .last_change = each->last_change,
                                     .stalls = each->stalls};
    if (solver->by_normal)
        start_sum(gradient, wide ? request.b : none, -1, matrix->ranks);

    FOR_EACH_BAND(band, matrix)
    {
        struct doubled r = doubled_block(solver->r, wide ? solver->job->cols : band.count, count);
        struct view b =
            request.b.data && !wide ? view_block(request.b, 0, 0, band.count, count) : none;
        if (b.data && matrix->band_rows)
            TRY(reader_read(&rhs, false, band.first, request.first, b));
        struct view terms = is_square ? sizes : none;
        if (request.jitter > 0 && solver->row_sizes.data)
            view_zero(terms = view_of(solver->row_sizes.data, REAL64, band.count, count));
        start_sum(r, b, 1, row_ranks);
        TRY(operator_multiply(matrix, band,
                              (struct product){wide ? ADJOINT : PLAIN, -1, z, r, terms,
                                               request.rough ? solver->z_sizes : none,
                                               solver->run->cpu}));
        TRY(doubled_sum(row_ranks, r));
        if (terms.data)
            TRY(ranks_sum(row_ranks, terms.data, terms.rows * terms.cols, REAL64));
        if (request.jitter > 0)
            jitter(r, request.jitter, terms.data ? terms : b, band.first);
        if (request.sifts)
            sift(r, sizes);
        if (request.b.data)
            visit_capped(solver, r, band, capped, true);
        if (solver->by_normal)
            TRY(operator_multiply(matrix, band,
                                  (struct product){wide ? PLAIN : ADJOINT, 1, r, gradient,
                                                   .sizes = is_square ? none : sizes}));
        if (b.data)
            capped = visit_capped(solver, r, band, capped, false);
        for (int64_t col = 0; b.data && col < count; col++) {
            struct convergence *each = &solver->progress[col];
            each->b_norm = hypot(each->b_norm, column_norm(b, col, UNWEIGHTED));
            each->residual_norm = hypot(each->residual_norm, column_norm(r.high, col, UNWEIGHTED));
        }
    }
    if (!is_square)
        TRY(ranks_sum(matrix->ranks, sizes.data, sizes.rows * sizes.cols, REAL64));
    if (solver->by_normal)
        TRY(doubled_sum(matrix->ranks, gradient));
    TRY(join_bands(solver, count));
    for (int64_t col = 0; request.b.data && col < count; col++)
        measure(solver, request, col);
    return STATUS_OK;
}
