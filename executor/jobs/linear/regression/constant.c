/* Whether some combination of the columns is constant, as with shares that add up to one, or a
 * column for every level. Then the weighted residuals add up to zero. That takes a pass to see, so
 * the first rows get the chance to rule it out. */
#include "jobs/linear/regression/constant.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/matrix/vectors.h"

/* Modified Gram-Schmidt, with a column of ones last. A column that depends on those before it only
 * takes a little more from the ones. */
static bool spans_ones(struct view rows)
{
    int64_t last = rows.cols - 1;
    for (int64_t i = 0; i < rows.rows; i++)
        column_of(rows, last)[i] = 1;
    for (int64_t col = 0; col < last; col++) {
        double norm = column_norm(rows, col, UNWEIGHTED), *unit = column_of(rows, col);
        for (int64_t i = 0; norm > 0 && i < rows.rows; i++)
            unit[i] /= norm;
        for (int64_t later = col + 1; later <= last; later++) {
            double *other = column_of(rows, later), along = 0;
            for (int64_t i = 0; i < rows.rows; i++)
                along += unit[i] * other[i];
            for (int64_t i = 0; i < rows.rows; i++)
                other[i] -= along * unit[i];
        }
    }
    return !(column_norm(rows, last, UNWEIGHTED) > 1e-6 * sqrt((double)rows.rows));
}

static int try_first_rows(const struct regression *self, struct share own, double *ruled_out)
{
    const struct source *matrix = self->job->inputs->given.matrix.source;
    const struct fitted *room = &self->fitted;
    int64_t cols = matrix->info.cols, count = min64(room->chunk.rows / (cols + 1), own.count);
    struct view rows = view_of(room->chunk.data, REAL64, count, cols + 1);
    if (count <= cols)
        return STATUS_OK;
    TRY(source_read_block(matrix, own.first, 0, view_cols(rows, 0, cols), false,
                          room->read_buffer));
    *ruled_out = !spans_ones(rows);
    return STATUS_OK;
}

/* Adds up to `count` rows to each column's weighted sum and largest size, and says how many. */
static int add_rows(struct regression *self, int64_t row, int64_t *count)
{
    const struct inputs *inputs = self->job->inputs;
    const struct source *matrix = inputs->given.matrix.source;
    const struct fitted *room = &self->fitted;
    int64_t cols = matrix->info.cols;
    struct sparse_rows sparse = room->sparse;
    double *sums = self->column_sums, *most = sums + cols, *weights = room->products.data;
    const double *values = room->chunk.data;
    if (matrix->info.sparse) {
        sparse.max_rows = *count;
        TRY(source_read_sparse(matrix, row, &sparse, room->read_buffer));
        *count = sparse.rows;
    } else {
        *count = min64(*count, room->chunk.rows / cols);
        TRY(source_read_block(matrix, row, 0, view_of(room->chunk.data, REAL64, cols, *count), true,
                              room->read_buffer));
    }
    if (inputs->weights.present)
        TRY(source_read_block(inputs->weights.source, row, 0, view_of(weights, REAL64, *count, 1),
                              false, room->read_buffer));
    for (int64_t i = 0, at = 0; i < *count; i++) {
        double weight = inputs->weights.present ? weights[i] : 1;
        for (int64_t end = sparse.starts ? sparse.starts[i + 1] : at + cols; at < end; at++) {
            int64_t col = sparse.starts ? sparse.columns[at] : at - i * cols;
            sums[col] += weight * values[at];
            most[col] = larger(most[col], weight > 0 ? fabs(values[at]) : 0);
        }
    }
    return STATUS_OK;
}

static bool residuals_cancel(const struct regression *self, int64_t target)
{
    int64_t cols = self->job->cols;
    const double *x = column_of(self->estimates, target), *sums = self->column_sums;
    struct moments of = self->moments[target];
    double mean = of.mean, size = fabs(mean) + of.spread / sqrt(of.weight);
    for (int64_t col = 0; col < cols; col++) {
        mean -= sums[col] / of.weight * x[col];
        size += sums[cols + col] * fabs(x[col]);
    }
    return fabs(mean) <= size * (element_is_double(self->job->type) ? 1e-11 : 1e-6);
}

int regression_has_constant(struct regression *self, struct ranks *ranks, bool *found)
{
    const struct spec *spec = self->job->spec;
    const struct source *matrix = self->job->inputs->given.matrix.source;
    /* A ridge's residuals never cancel without an intercept; scikit-learn centres its score. */
    *found = spec->params.icpt || spec->matrix.categorical.count || spec->params.reg > 0;
    if (*found)
        return STATUS_OK;
    struct share own = source_share(matrix, ranks);
    int64_t cols = matrix->info.cols;
    double ruled_out = 0;
    TRY(try_first_rows(self, own, &ruled_out));
    TRY(ranks_max(ranks, &ruled_out, 1));
    if (ruled_out > 0)
        return STATUS_OK;
    view_zero(view_of(self->column_sums, REAL64, cols, 2));
    for (int64_t done = 0, count; done < own.count; done += count) {
        count = min64(self->fitted.products.rows, own.count - done);
        TRY(add_rows(self, own.first + done, &count));
    }
    TRY(ranks_sum(ranks, self->column_sums, cols, REAL64));
    TRY(ranks_max(ranks, self->column_sums + cols, cols));
    *found = true;
    for (int64_t target = 0; target < self->estimates.cols; target++)
        *found &= residuals_cancel(self, target);
    return STATUS_OK;
}
