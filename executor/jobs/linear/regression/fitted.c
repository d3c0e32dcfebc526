#include "jobs/linear/regression/fitted.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/matrix/vectors.h"
#include "matrix/formats/result_file.h"

enum { CHUNK_ENTRIES = 1 << 18, MOST_ROWS = 1 << 15 };

void fitted_take(struct fitted *self, const struct job *job, int64_t targets, bool writes,
                 struct lent_buffers lent, struct arena *arena)
{
    const struct matrix_info *info = &job->inputs->given.matrix.info;
    int64_t widest = max64(info->sparse ? 1 : info->cols, targets);
    int64_t rows = max64(1, min64(CHUNK_ENTRIES / widest, min64(info->rows, MOST_ROWS)));
    int64_t entries =
        info->sparse ? max64(min64(CHUNK_ENTRIES, info->nnz), info->cols) : rows * info->cols;
    entries = writes ? entries : max64(min64(entries, MOST_ROWS), info->cols);
    *self = (struct fitted){
        job, .chunk = arena_take_view(arena, IN_HOST, "rows to fit", REAL64, entries, 1)};
    self->products = arena_take_view(arena, IN_HOST, "fitted values", REAL64, rows, targets);
    self->targets = arena_take_view(arena, IN_HOST, "their targets", REAL64, rows, targets);
    self->read_buffer = lent.read;
    if (info->sparse) {
        self->sparse = (struct sparse_rows){rows, entries, REAL64, .values = self->chunk.data};
        self->sparse.starts =
            arena_take(arena, IN_HOST, "their starts", (rows + 1) * sizeof(int64_t));
        self->sparse.columns =
            arena_take(arena, IN_HOST, "their columns", entries * sizeof(int32_t));
    }
    if (!writes)
        return;
    const struct spec *spec = job->spec;
    bool both = spec->output.residuals && (spec->output.fitted || spec->coefficients.present);
    self->write_buffers[0] = lent.write;
    self->write_buffers[1] =
        both ? arena_take(arena, IN_HOST, "second output buffer", RESULT_BUFFER_BYTES) : lent.write;
}

/* Each adds to the products of the rows from `row` on, and says how many it took. */
static int add_sparse(struct fitted *self, int64_t row, struct view x, int64_t *count)
{
    struct sparse_rows *rows = &self->sparse;
    const double *values = rows->values;
    TRY(source_read_sparse(self->job->inputs->given.matrix.source, row, rows, self->read_buffer));
    *count = rows->rows;
    for (int64_t target = 0; target < x.cols; target++)
        for (int64_t i = 0; i < rows->rows; i++)
            for (int64_t at = rows->starts[i];
                 at < rows->starts[i + 1] && rows->columns[at] < x.rows; at++)
                column_of(self->products, target)[i] +=
                    values[at] * column_of(x, target)[rows->columns[at]];
    return STATUS_OK;
}

static int add_dense(struct fitted *self, int64_t row, struct view x, int64_t *count)
{
    const struct source *matrix = self->job->inputs->given.matrix.source;
    *count = min64(self->products.rows, matrix->info.rows - row);
    struct view rows = view_of(self->chunk.data, REAL64, *count, matrix->info.cols);
    TRY(source_read_block(matrix, row, 0, rows, false, self->read_buffer));
    for (int64_t target = 0; target < x.cols; target++)
        for (int64_t col = 0; col < rows.cols; col++)
            column_add(view_block(self->products, 0, target, *count, 1), column_of(x, target)[col],
                       view_cols(rows, col, 1), 0);
    return STATUS_OK;
}

static int write_residuals(struct fitted *self, int64_t row, struct view products,
                           struct result_file *file)
{
    struct view residuals = view_rows(self->targets, 0, products.rows);
    TRY(source_read_block(self->job->inputs->given.target.source, row, 0, residuals, false,
                          self->read_buffer));
    for (int64_t target = 0; target < products.cols; target++)
        column_add(residuals, -1, products, target);
    return result_file_write(file, row, 0, residuals, false);
}

static int write_rows(struct fitted *self, struct view x, bool intercept,
                      struct result_file *const files[2], struct run *run)
{
    const struct source *matrix = self->job->inputs->given.matrix.source;
    double limit = element_is_double(self->job->type) ? DBL_MAX : FLT_MAX;
    for (int64_t row = 0, count; row < matrix->info.rows; row += count) {
        if (checkpoint_stopping(run->checkpoint))
            return STATUS_MUST_STOP;
        for (int64_t target = 0; target < x.cols; target++)
            for (int64_t i = 0; i < self->products.rows; i++)
                column_of(self->products, target)[i] =
                    intercept ? column_of(x, target)[x.rows - 1] : 0;
        TRY((matrix->info.sparse ? add_sparse : add_dense)(
            self, row, view_rows(x, 0, x.rows - intercept), &count));
        struct view products = view_rows(self->products, 0, count);
        if (!view_within(products, limit))
            return fail(STATUS_NUMERIC, "%s: a fitted value in rows %jd to %jd overflows",
                        matrix->name, (intmax_t)row + 1, (intmax_t)(row + count));
        if (files[0])
            TRY(result_file_write(files[0], row, 0, products, false));
        if (files[1])
            TRY(write_residuals(self, row, products, files[1]));
        meter_progress((double)(row + count) / (double)matrix->info.rows, 0, 0);
    }
    return STATUS_OK;
}

int fitted_write(struct fitted *self, struct view x, bool intercept, const char *name,
                 struct run *run)
{
    const struct job *job = self->job;
    const char *names[] = {name, job->spec->output.residuals ? "residuals" : NULL};
    struct result_file *files[2] = {0};
    struct result_shape shape = {job->type, job->inputs->given.matrix.info.rows, x.cols, true,
                                 true};
    int status = STATUS_OK;
    meter_phase("predict");
    for (int i = 0; i < 2 && !status; i++)
        if (names[i])
            status = result_file_open(&files[i], run->stage_dir, names[i], job->spec->output.format,
                                      shape, self->write_buffers[i]);
    if (!status)
        status = write_rows(self, x, intercept, files, run);
    return result_file_close(files[0], result_file_close(files[1], status));
}
