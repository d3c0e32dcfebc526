/* Residuals in doubled precision, and what they say of each equation. */
#include "jobs/linear/solver/steps.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/vectorized.h"

/* Real equations are passed over so many at a time, while none is the worst so far. */
enum { SKIPPED_ROWS = 128 };

/* A solve spreads the rounding of the largest equations over every entry of its correction. Without
 * them, each step resolves entries that are smaller by another epsilon. The equations, from `first`
 * on, are first moved at random by about the jitter's share of their terms. */
static void sift(struct doubled r, struct view sizes, double jitter, uint64_t seed, int64_t first)
{
    int64_t parts = parts_of(r.high);
    for (int64_t col = 0; col < r.high.cols; col++)
        for (int64_t i = 0; i < r.high.rows * parts; i++) {
            double *high = column_of(r.high, col) + i, *low = column_of(r.low, col) + i;
            double terms = column_of(sizes, col)[i / parts];
            doubled_add(high, low, jitter * terms * random_entry(seed, first * parts + i));
            if (fabs(*high + *low) <= SIFTED * terms)
                *high = *low = 0;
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
        double squares[] = {pow(each->b_norm, 2), pow(each->residual_norm, 2)};
        TRY(ranks_sum(ranks, squares, 2, REAL64));
        each->b_norm = sqrt(squares[0]);
        each->residual_norm = sqrt(squares[1]);
        TRY(ranks_max(ranks, &each->change, 1));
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
        progress->terms = column_norm(solver->sizes, col, per_unit);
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
    int64_t count = request.count;
    struct capped_cursor capped = {0};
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
                                     .response = each->response,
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
        if (request.sifts && is_tall(solver))
            view_zero(terms = view_of(solver->row_sizes.data, REAL64, band.count, count));
        start_sum(r, b, 1, row_ranks);
        TRY(operator_multiply(matrix, band,
                              (struct product){wide ? ADJOINT : PLAIN, -1, z, r, terms,
                                               request.rough ? solver->z_sizes : none,
                                               solver->run->cpu}));
        TRY(doubled_sum(row_ranks, r));
        if (terms.data)
            TRY(ranks_sum(row_ranks, terms.data, terms.rows * terms.cols, REAL64));
        if (request.sifts && !wide)
            sift(r, terms, request.row_jitter, request.seed, band.first);
        struct capped_cursor before = capped;
        if (request.b.data || request.is_probe)
            multipliers_apply(solver, r, band.first, request.is_probe, &capped);
        if (solver->by_normal)
            TRY(operator_multiply(matrix, band,
                                  (struct product){wide ? PLAIN : ADJOINT, 1, r, gradient,
                                                   .sizes = is_square ? none : sizes}));
        if (b.data)
            multipliers_unscale(solver, r.high, band.first, before);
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
    if (request.sifts && !is_square)
        sift(gradient, sizes, request.gradient_jitter, ~request.seed, 0);
    TRY(join_bands(solver, count));
    for (int64_t col = 0; request.b.data && col < count; col++)
        measure(solver, request, col);
    return STATUS_OK;
}
