#include "jobs/linear/dense/condition.h"

#include "base/random.h"
#include "base/status.h"

#include <complex.h>
#include <math.h>

static void scale_by(struct view vector, const double *sizes)
{
    for (int64_t row = 0; row < vector.rows; row++)
        view_set(vector, row, 0, view_get(vector, row, 0) * sizes[row]);
}

/* No pattern, so that no structured null vector is orthogonal to it. */
static void fill_start(struct view vector)
{
    for (int64_t row = 0; row < vector.rows; row++) {
        double value = 2 * random_unit(1, row) - 1;
        view_set(vector, row, 0, value + copysign(0.5, value));
    }
}

/* The largest entry of a near-null vector. Of copies of one column, the last is blamed. */
static int64_t weakest_of(struct view vector)
{
    double most = column_max(vector, 0);
    int64_t row = vector.rows - 1;
    while (row > 0 && column_max(view_rows(vector, row, 1), 0) < 0.99 * most)
        row--;
    return row;
}

/* The solves overflowed: blame the first zero pivot, or else the smallest. */
static int find_zero_pivot(struct inverse inverse, struct view vector, struct condition *condition)
{
    struct view pivots = view_of(vector.data, vector.type, 1, inverse.shape->cols);
    TRY(inverse.diagonal(inverse.context, pivots));
    *condition = (struct condition){0, 0};
    double least = INFINITY;
    for (int64_t col = 0; col < pivots.cols && least > 0; col++) {
        double size = column_max(pivots, col);
        if (!(size >= least)) {
            least = size;
            condition->weakest = col;
        }
    }
    return STATUS_OK;
}

/* With S = rows^-1 A cols^-1, this applies S^-1 or its adjoint. */
static int solve_scaled(struct inverse inverse, enum transform op, struct view vector,
                        const double *rows, const double *cols, struct condition *condition)
{
    scale_by(vector, op == PLAIN ? rows : cols);
    TRY(inverse.apply(inverse.context, PART_WHOLE, op, vector));
    scale_by(vector, op == PLAIN ? cols : rows);
    if (op == PLAIN)
        condition->weakest = weakest_of(vector);
    return STATUS_OK;
}

/* One step of Hager's method. S has norm 1: the 1-norm when its columns were scaled last, and the
 * infinity norm when its rows were. */
int estimate_lu(struct inverse inverse, struct view vector, struct sums rows, struct sums cols,
                struct condition *condition)
{
    const double *row_sizes = rows.scaled ? rows.scaled : rows.plain;
    const double *col_sizes = cols.scaled ? cols.scaled : cols.plain;
    fill_start(vector);
    TRY(solve_scaled(inverse, cols.scaled ? PLAIN : ADJOINT, vector, row_sizes, col_sizes,
                     condition));
    bool finite = isfinite(column_max(vector, 0));
    for (int64_t row = 0; row < vector.rows; row++) {
        double complex value = view_get(vector, row, 0);
        view_set(vector, row, 0, value == 0 ? 1 : value / cabs(value));
    }
    if (finite)
        TRY(solve_scaled(inverse, cols.scaled ? ADJOINT : PLAIN, vector, row_sizes, col_sizes,
                         condition));
    double norm = column_max(vector, 0);
    condition->rcond = fmin(1, 1 / norm);
    return finite && isfinite(norm) && norm > 0 ? STATUS_OK
                                                : find_zero_pivot(inverse, vector, condition);
}

static void scale_by_norms(struct view vector, struct sums cols)
{
    for (int64_t row = 0; row < vector.rows; row++)
        view_set(vector, row, 0,
                 view_get(vector, row, 0) * norm_from_sums(cols.plain[row], cols.squared[row]));
}

/* One step of inverse iteration on R with unit columns, whose Frobenius norm is sqrt(n). */
int estimate_qr(struct inverse inverse, struct view vector, struct sums cols,
                struct condition *condition)
{
    const struct shape *shape = inverse.shape;
    struct view top = view_rows(vector, 0, shape->cols);
    fill_start(top);
    scale_by_norms(top, cols);
    TRY(inverse.apply(inverse.context, PART_UPPER, ADJOINT, vector));
    double norm = column_norm(top, 0);
    for (int64_t row = 0; row < top.rows; row++)
        view_set(top, row, 0, view_get(top, row, 0) / norm);
    TRY(inverse.apply(inverse.context, PART_UPPER, PLAIN, vector));
    scale_by_norms(top, cols);
    norm = column_norm(top, 0);
    if (!isfinite(norm) || norm == 0)
        return find_zero_pivot(inverse, vector, condition);
    /* Rounding lifts a singular value of zero to about this many epsilons. */
    double noise = 4 + sqrt((double)shape->rows) / 16, size = sqrt((double)shape->cols);
    if (1 / norm < noise * element_epsilon(shape->type))
        size = fmax(size, noise);
    *condition = (struct condition){1 / (norm * size), weakest_of(top)};
    return STATUS_OK;
}
