#include "matrix/fit_view.h"

#include "base/sizes.h"
#include "base/status.h"

#include <math.h>
#include <string.h>

enum { WEIGHTS_AT_ONCE = 8192 };

struct fit_view {
    struct source source;
    const struct source *given, *weights;
    struct fit_terms terms;
    struct column_map columns;
};

struct matrix_info fit_view_info(struct matrix_info info, struct fit_terms terms)
{
    int64_t added = terms.added_rows + terms.intercept * info.rows;
    info.read_bytes = bytes_add(info.read_bytes, terms.weighted * info.rows * sizeof(double));
    info.read_cpu_seconds += terms.weighted * (double)info.nnz * 3e-10;
    info.rows += terms.added_rows;
    info.cols += terms.intercept;
    info.sparse &= !terms.dense;
    info.nnz = info.sparse ? info.nnz + added : (int64_t)bytes_mul(info.rows, info.cols);
    info.max_row_nnz = info.sparse ? max64(info.max_row_nnz + terms.intercept, 1) : info.cols;
    info.share_rows += info.share_rows ? terms.added_rows : 0;
    info.symmetric = false;
    info.is_vector &= !terms.intercept;
    /* Products are scaled into a narrower type's range before they are rounded to it. */
    if (terms.weighted || terms.diagonal > 0)
        info.type = element_of(element_is_complex(info.type), true);
    return info;
}

static void fill_with_ones(struct view line)
{
    int64_t step = line.rows == 1 ? line.stride : 1;
    for (int64_t i = 0; i < line.rows * line.cols; i++)
        if (line.type == REAL64)
            ((double *)line.data)[i * step] = 1;
        else
            view_set(line, i * step, 0, 1);
}

/* Entry i of a column is multiplied by by[i x step]. */
static void scale_column(struct view column, const double *by, int64_t step)
{
    if (column.type == REAL64)
        for (int64_t i = 0; i < column.rows; i++)
            ((double *)column.data)[i] *= by[i * step];
    else
        for (int64_t i = 0; i < column.rows; i++)
            view_set(column, i, 0, view_get(column, i, 0) * by[i * step]);
}

static int read_roots(const struct fit_view *self, int64_t row, int64_t count, double *roots,
                      void *buffer)
{
    TRY(source_read_block(self->weights, row, 0, view_of(roots, REAL64, count, 1), false, buffer));
    for (int64_t i = 0; i < count; i++)
        roots[i] = sqrt(roots[i]);
    return STATUS_OK;
}

static int weigh_block(const struct fit_view *self, int64_t row, struct view to, bool transposed,
                       void *buffer)
{
    double roots[WEIGHTS_AT_ONCE];
    int64_t rows = transposed ? to.cols : to.rows, cols = transposed ? to.rows : to.cols;
    for (int64_t done = 0; done < rows; done += WEIGHTS_AT_ONCE) {
        int64_t count = min64(WEIGHTS_AT_ONCE, rows - done);
        struct view part = block_part(to, transposed, done, 0, count, cols);
        TRY(read_roots(self, row + done, count, roots, buffer));
        for (int64_t line = 0; line < part.cols; line++)
            scale_column(view_cols(part, line, 1), roots + (transposed ? line : 0), !transposed);
    }
    return STATUS_OK;
}

static int read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    const struct fit_view *self = (const struct fit_view *)source;
    const struct matrix_info *given = &self->given->info;
    int64_t rows = transposed ? to.cols : to.rows, cols = transposed ? to.rows : to.cols;
    int64_t own_rows = max64(0, min64(rows, given->rows - row));
    int64_t own_cols = max64(0, min64(cols, given->cols - col));
    if (own_rows && own_cols)
        TRY(source_read_block(self->given, row, col,
                              block_part(to, transposed, 0, 0, own_rows, own_cols), transposed,
                              buffer));
    if (own_cols < cols)
        fill_with_ones(block_part(to, transposed, 0, own_cols, own_rows, 1));
    if (self->weights)
        TRY(weigh_block(self, row, block_part(to, transposed, 0, 0, own_rows, cols), transposed,
                        buffer));
    if (own_rows < rows)
        view_zero(block_part(to, transposed, own_rows, 0, rows - own_rows, cols));
    for (int64_t i = own_rows; i < rows; i++) {
        int64_t at = row + i - given->rows - col;
        if (at >= 0 && at < own_cols)
            view_set(block_part(to, transposed, i, at, 1, 1), 0, 0, self->terms.diagonal);
    }
    return STATUS_OK;
}

static struct view values_of(const struct sparse_rows *rows)
{
    return view_of(rows->values, rows->type, rows->max_nnz, 1);
}

/* From the last row to the first, each moves up to make room. */
static void add_ones(struct sparse_rows *to, int32_t col)
{
    for (int64_t row = to->rows; row--;) {
        int64_t start = to->starts[row], count = to->starts[row + 1] - start;
        memmove(to->columns + start + row, to->columns + start, count * sizeof *to->columns);
        memmove(view_at(values_of(to), start + row, 0), view_at(values_of(to), start, 0),
                count * element_size(to->type));
        to->columns[start + row + count] = col;
        view_set(values_of(to), start + row + count, 0, 1);
        to->starts[row + 1] += row + 1;
    }
}

static void list_added_rows(const struct fit_view *self, int64_t first, struct sparse_rows *to)
{
    to->rows = min64(min64(to->max_rows, to->max_nnz), self->terms.added_rows - first);
    to->starts[0] = 0;
    for (int64_t i = 0; i < to->rows; i++) {
        to->starts[i + 1] = i + 1;
        to->columns[i] = (int32_t)(first + i);
        view_set(values_of(to), i, 0,
                 first + i < self->given->info.cols ? self->terms.diagonal : 0);
    }
}

static int read_sparse(const struct source *source, int64_t row, struct sparse_rows *to,
                       void *buffer)
{
    const struct fit_view *self = (const struct fit_view *)source;
    const struct matrix_info *given = &self->given->info;
    double roots[WEIGHTS_AT_ONCE];
    if (row >= given->rows) {
        list_added_rows(self, row - given->rows, to);
        return STATUS_OK;
    }
    struct sparse_rows own = *to;
    own.max_rows = min64(min64(to->max_rows, given->rows - row), WEIGHTS_AT_ONCE);
    if (self->terms.intercept) {
        own.max_rows = min64(own.max_rows, max64(1, (to->max_nnz - given->max_row_nnz) / 2));
        own.max_nnz -= own.max_rows;
    }
    TRY(source_read_sparse(self->given, row, &own, buffer));
    to->rows = own.rows;
    if (self->terms.intercept)
        add_ones(to, (int32_t)given->cols);
    if (self->weights)
        TRY(read_roots(self, row, to->rows, roots, buffer));
    for (int64_t i = 0; self->weights && i < to->rows; i++)
        scale_column(view_rows(values_of(to), to->starts[i], to->starts[i + 1] - to->starts[i]),
                     &roots[i], 0);
    return STATUS_OK;
}

int fit_view_open(struct source **view, const struct source *source, const struct source *weights,
                  struct fit_terms terms)
{
    static const struct source_ops ops = {.read_block = read_block, .read_sparse = read_sparse};
    struct fit_view made = {*source, source, weights, .terms = terms};
    made.source.ops = &ops;
    made.source.inner = NULL;
    made.source.info = fit_view_info(source->info, terms);
    /* The added rows go with the last of the source's. */
    struct share *held = &made.source.held;
    held->count +=
        held->count && held->first + held->count == source->info.rows ? terms.added_rows : 0;
    if (source->columns)
        made.columns = *source->columns;
    made.columns.intercept = terms.intercept ? made.source.info.cols : 0;
    TRY(source_create(view, &made, sizeof made));
    (*view)->columns = &((struct fit_view *)*view)->columns;
    return STATUS_OK;
}
