#include "jobs/linear/sparse/solve.h"

#include "base/sizes.h"
#include "base/status.h"

#include <complex.h>
#include <math.h>

enum { MAX_STEPS = 12, TARGET_EPSILONS = 4, STABLE_EPSILONS = 1000 };

struct refiner refiner_take(struct arena *arena, enum element type, int64_t rows, int64_t cols,
                            int64_t block)
{
    type = double_of(type);
    return (struct refiner){
        .b = arena_take_view(arena, IN_HOST, "right-hand sides", type, rows, block),
        .residual = arena_take_view(arena, IN_HOST, "residuals", type, rows, block),
        .x = arena_take_view(arena, IN_HOST, "solutions", type, cols, block),
        .trial = arena_take_view(arena, IN_HOST, "refined solutions", type, cols, block),
        .correction = arena_take_view(arena, IN_HOST, "corrections", type, cols, block)};
}

static double magnitude(struct view vector, int64_t row)
{
    return element_is_complex(vector.type) ? cabs(((double complex *)vector.data)[row])
                                           : fabs(((double *)vector.data)[row]);
}

double vector_largest(struct view vector, int64_t *where)
{
    double largest = -1;
    for (int64_t row = 0; row < vector.rows && largest < INFINITY; row++) {
        double size = magnitude(vector, row);
        if (size <= largest)
            continue;
        largest = isnan(size) ? INFINITY : size;
        if (where)
            *where = row;
    }
    return fmax(largest, 0);
}

static double vector_length(struct view vector)
{
    double largest = vector_largest(vector, NULL), sum = 0;
    if (largest == 0 || isinf(largest))
        return largest;
    for (int64_t row = 0; row < vector.rows; row++)
        sum += pow(magnitude(vector, row) / largest, 2);
    return largest * sqrt(sum);
}

int refiner_measure(struct refiner *refiner, const struct system *system)
{
    const struct csr *matrix = &system->matrix;
    for (int64_t row = 0; row < matrix->rows; row++) {
        double sum = 0;
        for (int64_t entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++)
            sum += csr_magnitude(matrix, entry);
        refiner->matrix_norm = fmax(refiner->matrix_norm, sum);
    }
    refiner->frobenius_norm = vector_length(csr_values(matrix));
    return ranks_max(system->ranks, &refiner->matrix_norm, 1);
}

static double ratio(double size, double scale)
{
    return size == 0 ? 0 : isfinite(size) && !isnan(scale) ? size / scale : INFINITY;
}

/* The normwise backward error that `residual` would mean in a consistent system. */
static double consistent_error(const struct refiner *refiner, struct view x, int64_t col)
{
    double scale = refiner->matrix_norm * vector_largest(view_cols(x, col, 1), NULL) +
                   vector_largest(view_cols(refiner->b, col, 1), NULL);
    return ratio(vector_largest(view_cols(refiner->residual, col, 1), NULL), scale);
}

static double worst_of(const double *errors, int64_t count)
{
    double worst = 0;
    for (int64_t col = 0; col < count; col++)
        worst = fmax(worst, errors[col]);
    return worst;
}

static double target_error(const struct factored *factored)
{
    return TARGET_EPSILONS * element_epsilon(factored->precision);
}

/* Measures x and, unless it is good enough, leaves a correction. For least squares the error is the
 * least of three bounds: from r, from A^H r, and from the part of r in the range of A. */
static int assess(const struct factored *factored, struct refiner *refiner, struct view x,
                  struct accuracy *found)
{
    const struct csr *matrix = &factored->system->matrix;
    struct view residual = view_cols(refiner->residual, 0, x.cols);
    struct view correction = view_cols(refiner->correction, 0, x.cols);
    bool tall = matrix->rows > matrix->cols;
    double errors[MAX_BLOCK];
    view_copy(residual, view_cols(refiner->b, 0, x.cols));
    if (factored->subtract_product)
        TRY(factored->subtract_product(factored->factors, residual, x));
    else
        csr_multiply_add(residual, -1, matrix, x);
    if (factored->solve_normal)
        csr_gradient(correction, matrix, factored->system->row_scales, residual);
    *found = (struct accuracy){0};
    for (int64_t col = 0; col < x.cols; col++) {
        errors[col] = consistent_error(refiner, x, col);
        if (!tall)
            continue;
        double length = vector_length(view_cols(residual, col, 1));
        double gradient = vector_length(view_cols(correction, col, 1));
        if (isnormal(refiner->frobenius_norm * length * DBL_EPSILON * DBL_EPSILON))
            errors[col] = fmin(errors[col], ratio(gradient, refiner->frobenius_norm * length));
        found->residual_norm = fmax(found->residual_norm, length);
    }
    found->backward_error = worst_of(errors, x.cols);
    if (found->backward_error <= target_error(factored))
        return STATUS_OK;
    TRY(factored->solve_normal ? factored->solve_normal(factored->factors, correction)
                               : factored->solve(factored->factors, residual, correction));
    if (!tall)
        return STATUS_OK;
    view_zero(residual);
    csr_multiply_add(residual, 1, matrix, correction);
    for (int64_t col = 0; col < x.cols; col++)
        errors[col] = fmin(errors[col], consistent_error(refiner, x, col));
    found->backward_error = worst_of(errors, x.cols);
    return STATUS_OK;
}

static void add_views(struct view sum, struct view a, struct view b)
{
    int64_t doubles = sum.rows * sum.cols * (element_is_complex(sum.type) ? 2 : 1);
    for (int64_t i = 0; i < doubles; i++)
        ((double *)sum.data)[i] = ((double *)a.data)[i] + ((double *)b.data)[i];
}

int refine(const struct factored *factored, struct refiner *refiner, int64_t count,
           struct accuracy *accuracy)
{
    struct view x = view_cols(refiner->x, 0, count), trial = view_cols(refiner->trial, 0, count);
    struct accuracy best, next;
    if (refiner->matrix_norm == 0)
        TRY(refiner_measure(refiner, factored->system));
    TRY(factored->solve(factored->factors, view_cols(refiner->b, 0, count), x));
    TRY(assess(factored, refiner, x, &best));
    int steps = 0;
    for (bool gaining = true;
         gaining && steps < MAX_STEPS && best.backward_error > target_error(factored); steps++) {
        add_views(trial, x, refiner->correction);
        TRY(assess(factored, refiner, trial, &next));
        if (next.backward_error >= best.backward_error)
            break;
        gaining = next.backward_error < best.backward_error / 2;
        view_copy(x, trial);
        best = next;
    }
    accuracy->backward_error = fmax(accuracy->backward_error, best.backward_error);
    accuracy->residual_norm = fmax(accuracy->residual_norm, best.residual_norm);
    accuracy->steps = (int)max64(accuracy->steps, steps);
    return STATUS_OK;
}

bool accuracy_is_full(const struct factored *factored, const struct accuracy *accuracy)
{
    return accuracy->backward_error <= STABLE_EPSILONS * element_epsilon(factored->precision);
}

int accuracy_judge(const struct factored *factored, const struct accuracy *accuracy)
{
    if (accuracy->backward_error > sqrt(element_epsilon(factored->precision)))
        return fail(STATUS_NUMERIC,
                    "the solution fails its check, with a backward error of %.1e: it may overflow; "
                    "scale the inputs",
                    accuracy->backward_error);
    if (!accuracy_is_full(factored, accuracy))
        warning("refinement stalled at a backward error of %.1e", accuracy->backward_error);
    return STATUS_OK;
}
