#include "matrix/staging/files/sparse_file.h"

#include "base/sizes.h"
#include "base/status.h"

#include <math.h>
#include <string.h>

/* A reader's buffer holds this many starts, columns and values at once, each with its slack. */
enum { STARTS_AT_ONCE = 16384, ENTRIES_AT_ONCE = 90112, SLACK = 2 * FILE_ALIGN };
enum {
    COLUMNS_AT = STARTS_AT_ONCE * 8 + SLACK,
    VALUES_AT = COLUMNS_AT + ENTRIES_AT_ONCE * 4 + SLACK,
};
_Static_assert(VALUES_AT + ENTRIES_AT_ONCE * 16 + SLACK <= SOURCE_BUFFER_BYTES, "they fit");

struct sparse_file {
    struct source source;
    struct data_file starts, columns, values;
};

struct entries {
    int64_t first;
    const int32_t *columns;
    struct view values;
};

struct matrix_info sparse_info(int64_t rows, int64_t cols, int64_t nnz, int64_t max_row_nnz,
                               enum element type)
{
    struct matrix_info info =
        dense_info(rows, cols, element_of(element_is_complex(type), true), BY_ROWS);
    info.sparse = true;
    info.nnz = min64(nnz, info.nnz);
    if (!max_row_nnz)
        max_row_nnz = 64 + bytes_mul(4, info.nnz / max64(rows, 1));
    info.max_row_nnz = min64(max_row_nnz, min64(cols, max64(nnz, 1)));
    info.read_bytes =
        bytes_add(bytes_mul(info.nnz, element_size(info.type) + 4), bytes_mul(rows, 8) + 8);
    info.read_cpu_seconds = (double)info.read_bytes * 2e-10;
    return info;
}

/* Where `rows` rows start, and where the last of them ends. */
static int load_starts(const struct sparse_file *self, int64_t row, int64_t rows, char *buffer,
                       const int64_t **starts)
{
    char *data;
    TRY(data_file_read(&self->starts, row * 8, (rows + 1) * 8, buffer, &data));
    *starts = (const int64_t *)data;
    return STATUS_OK;
}

static int check_single(const struct sparse_file *self, const struct entries *entries)
{
    int parts = 1 + element_is_complex(entries->values.type);
    const double *values = entries->values.data;
    for (int64_t i = 0; i < entries->values.rows * parts; i++)
        if (fabs(values[i]) > FLT_MAX)
            return fail(STATUS_INPUT,
                        "%s: the value %g in column %d is too large for single "
                        "precision; set precision: double",
                        self->source.name, values[i], entries->columns[i / parts] + 1);
    return STATUS_OK;
}

static int load_entries(const struct sparse_file *self, int64_t first, int64_t end,
                        enum element wanted, char *buffer, struct entries *entries)
{
    enum element type = self->source.info.type;
    int64_t count = min64(end - first, ENTRIES_AT_ONCE), size = element_size(type);
    char *columns, *values;
    TRY(data_file_read(&self->columns, first * 4, count * 4, buffer + COLUMNS_AT, &columns));
    TRY(data_file_read(&self->values, first * size, count * size, buffer + VALUES_AT, &values));
    *entries = (struct entries){first, (const int32_t *)columns, view_of(values, type, count, 1)};
    return element_is_double(wanted) ? STATUS_OK : check_single(self, entries);
}

/* Fills to->starts and to->rows, and gives the first entry's place in the files. */
static int take_rows(const struct sparse_file *self, int64_t row, struct sparse_rows *to,
                     char *buffer, int64_t *first)
{
    int64_t most = min64(to->max_rows, self->source.info.rows - row);
    to->starts[0] = *first = 0;
    for (to->rows = 0; to->rows < most;) {
        int64_t rows = min64(most - to->rows, STARTS_AT_ONCE - 1);
        const int64_t *starts;
        TRY(load_starts(self, row + to->rows, rows, buffer, &starts));
        if (!to->rows)
            *first = starts[0];
        for (int64_t i = 1; i <= rows; i++) {
            if (starts[i] - *first > to->max_nnz)
                return to->rows ? STATUS_OK
                                : fail(STATUS_SYSTEM, "%s: row %jd is longer than its buffer",
                                       self->source.name, (intmax_t)row + 1);
            to->starts[++to->rows] = starts[i] - *first;
        }
    }
    return STATUS_OK;
}

static int read_sparse(const struct source *source, int64_t row, struct sparse_rows *to,
                       void *buffer)
{
    const struct sparse_file *self = (const struct sparse_file *)source;
    int64_t first;
    TRY(take_rows(self, row, to, buffer, &first));
    struct view values = view_of(to->values, to->type, to->starts[to->rows], 1);
    for (int64_t done = 0; done < values.rows; done += ENTRIES_AT_ONCE) {
        struct entries entries;
        TRY(load_entries(self, first + done, first + values.rows, to->type, buffer, &entries));
        memcpy(to->columns + done, entries.columns, entries.values.rows * sizeof *to->columns);
        view_copy(view_rows(values, done, entries.values.rows), entries.values);
    }
    return STATUS_OK;
}

/* Sets the entries of `to`'s row `row` (with `transposed`, its column) from ascending `columns`,
 * counted from `first_col`, and a column of `values`. Entries outside the block are passed over. */
static void scatter(struct view to, bool transposed, int64_t row, int64_t first_col,
                    const int32_t *columns, struct view values)
{
    struct view line = transposed ? view_cols(to, row, 1) : view_rows(to, row, 1);
    int64_t width = transposed ? to.rows : to.cols, step = transposed ? 1 : to.stride;
    bool plain = to.type == REAL64 && values.type == REAL64;
    for (int64_t i = 0; i < values.rows && columns[i] - first_col < width; i++) {
        int64_t col = columns[i] - first_col;
        if (col >= 0 && plain)
            ((double *)line.data)[col * step] = ((const double *)values.data)[i];
        else if (col >= 0)
            view_set(line, col * step, 0, view_get(values, i, 0));
    }
}

static int scatter_rows(const struct sparse_file *self, const int64_t *starts, int64_t col,
                        struct view to, bool transposed, char *buffer)
{
    int64_t rows = transposed ? to.cols : to.rows;
    struct entries held = {.first = starts[0]};
    for (int64_t row = 0; row < rows; row++)
        for (int64_t at = starts[row]; at < starts[row + 1];) {
            if (!held.columns || at == held.first + held.values.rows)
                TRY(load_entries(self, at, starts[rows], to.type, buffer, &held));
            int64_t count = min64(starts[row + 1], held.first + held.values.rows) - at;
            scatter(to, transposed, row, col, held.columns + (at - held.first),
                    view_rows(held.values, at - held.first, count));
            at += count;
        }
    return STATUS_OK;
}

static int read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    const struct sparse_file *self = (const struct sparse_file *)source;
    view_zero(to);
    int64_t all_rows = transposed ? to.cols : to.rows;
    for (int64_t done = 0; done < all_rows; done += STARTS_AT_ONCE - 1) {
        int64_t rows = min64(all_rows - done, STARTS_AT_ONCE - 1);
        const int64_t *starts;
        TRY(load_starts(self, row + done, rows, buffer, &starts));
        TRY(scatter_rows(self, starts, col,
                         transposed ? view_cols(to, done, rows) : view_rows(to, done, rows),
                         transposed, buffer));
    }
    return STATUS_OK;
}

static void close_files(struct source *source)
{
    struct sparse_file *self = (struct sparse_file *)source;
    data_file_close(&self->starts);
    data_file_close(&self->columns);
    data_file_close(&self->values);
}

int sparse_file_open(struct source **source, struct data_file *starts, struct data_file *columns,
                     struct data_file *values, const struct matrix_info *info, const char *name)
{
    static const struct source_ops ops = {
        .read_block = read_block, .read_sparse = read_sparse, .close = close_files};
    struct sparse_file made = {
        {.ops = &ops, .info = *info, .name = name}, *starts, *columns, *values};
    *starts = *columns = *values = (struct data_file){0};
    return source_create(source, &made, sizeof made);
}
