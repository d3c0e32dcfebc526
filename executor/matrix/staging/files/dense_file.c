/* A line is a row or a column, whichever the file keeps together. */
#include "matrix/staging/files/dense_file.h"

#include "base/sizes.h"
#include "base/status.h"

#include <string.h>

/* Reading through a gap this long costs about as much as one more request. */
#define LONGEST_GAP_READ (64 * KIB)
#define ALIGNMENT_SLACK (3 * FILE_ALIGN)

struct dense_file {
    struct source source;
    struct data_file file;
    struct stored_array array;
    int64_t line_length;
    bool native;
};

/* `lines` lines from `line` on, and of each the `length` entries from `at` on. */
struct patch {
    int64_t line, at, lines, length;
};

uint64_t stored_bytes(const struct stored_array *array)
{
    return bytes_mul3(array->rows, array->cols, array->dtype.size);
}

static bool stored_natively(const struct stored_array *array)
{
    return dtype_is_native(array->dtype) && array->offset % min64(array->dtype.size, 8) == 0;
}

struct matrix_info stored_info(const struct stored_array *array)
{
    enum source_order order = array->cols == 1 ? BY_BOTH : array->by_columns ? BY_COLUMNS : BY_ROWS;
    struct matrix_info info =
        dense_info(array->rows, array->cols, dtype_element(array->dtype), order);
    info.is_vector = array->is_vector;
    info.read_bytes = stored_bytes(array);
    info.read_cpu_seconds =
        (double)info.read_bytes * 1.5e-10 + (stored_natively(array) ? 0 : (double)info.nnz * 1e-9);
    return info;
}

static int check_values(const struct dense_file *self, struct patch patch, struct view lines,
                        enum element wanted)
{
    double limit = element_is_double(wanted) ? DBL_MAX : FLT_MAX;
    if (view_within(lines, limit))
        return STATUS_OK;
    int64_t line = 0, at = 0;
    while (view_within(view_cols(lines, line, 1), limit))
        line++;
    while (view_within(view_block(lines, at, line, 1, 1), limit))
        at++;
    const char *what = view_within(view_block(lines, at, line, 1, 1), DBL_MAX)
                           ? "is too large for single precision; set precision: double"
                           : "is NaN or Inf, or marked as missing; every value must be finite";
    line += patch.line;
    at += patch.at;
    int64_t row = self->source.held.first + (self->array.by_columns ? at : line);
    return fail(STATUS_INPUT, "%s: the value at row %jd, column %s %s", self->source.name,
                (intmax_t)row + 1,
                source_column_text(&self->source, self->array.by_columns ? line : at).text, what);
}

static uint64_t offset_of(const struct dense_file *self, int64_t line, int64_t at)
{
    return self->array.offset + (uint64_t)(line * self->line_length + at) * self->array.dtype.size;
}

/* Brings the patch's bytes into the buffer, `*pitch` entries from one line to the next. */
static int fetch(const struct dense_file *self, struct patch patch, int64_t pitch, char *buffer,
                 char **data)
{
    int64_t size = self->array.dtype.size, line_bytes = patch.length * size;
    if (pitch == self->line_length)
        return data_file_read(&self->file, offset_of(self, patch.line, patch.at),
                              (patch.lines - 1) * pitch * size + line_bytes, buffer, data);
    for (int64_t line = 0; line < patch.lines; line++) {
        TRY(data_file_read(&self->file, offset_of(self, patch.line + line, patch.at), line_bytes,
                           buffer + round_up(line * line_bytes, FILE_ALIGN), data));
        memmove(buffer + line * line_bytes, *data, line_bytes);
    }
    *data = buffer;
    return STATUS_OK;
}

/* The patch's lines as the columns of a view into the buffer. */
static int load(const struct dense_file *self, struct patch patch, int64_t pitch, char *buffer,
                struct view *lines)
{
    char *data;
    TRY(fetch(self, patch, pitch, buffer, &data));
    *lines = (struct view){data, patch.length, patch.lines, pitch, self->source.info.type};
    if (self->native)
        return STATUS_OK;
    enum element wide = element_of(element_is_complex(lines->type), true);
    *lines = view_of(buffer + SOURCE_BUFFER_BYTES / 2, wide, patch.length, patch.lines);
    for (int64_t line = 0; line < patch.lines; line++)
        dtype_decode(self->array.dtype, data + line * pitch * self->array.dtype.size, patch.length,
                     view_at(*lines, 0, line));
    return STATUS_OK;
}

/* A piece at a time, so that the copy finds in cache what the check brought there. */
static int deliver(const struct dense_file *self, struct patch patch, struct view lines,
                   struct view to, bool crosswise)
{
    int64_t step = max64(crosswise ? 32 : 1, 16384 / lines.rows);
    for (int64_t line = 0; line < lines.cols; line += step, patch.line += step) {
        struct view piece = view_cols(lines, line, min64(step, lines.cols - line));
        TRY(check_values(self, patch, piece, to.type));
        if (crosswise)
            view_transpose(view_rows(to, line, piece.cols), piece);
        else
            view_copy(view_cols(to, line, piece.cols), piece);
    }
    return STATUS_OK;
}

/* How many entries of the file the buffer takes at once; half of it goes to any decoding. */
static int64_t buffer_entries(const struct dense_file *self)
{
    int64_t size = self->array.dtype.size;
    if (self->native)
        return (SOURCE_BUFFER_BYTES - ALIGNMENT_SLACK) / size;
    size = max64(size, self->array.dtype.kind == 'c' ? 16 : 8);
    return (SOURCE_BUFFER_BYTES / 2 - ALIGNMENT_SLACK) / size;
}

static int read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    const struct dense_file *self = (const struct dense_file *)source;
    if (!to.rows || !to.cols)
        return STATUS_OK;
    bool by_columns = self->array.by_columns, crosswise = by_columns == transposed;
    struct patch whole = {by_columns ? col : row, by_columns ? row : col,
                          crosswise ? to.rows : to.cols, crosswise ? to.cols : to.rows};
    /* Turning a block wants enough lines at once to fill whole cache lines of `to`. */
    int64_t room = buffer_entries(self);
    int64_t length = min64(whole.length, room / (crosswise ? min64(whole.lines, 8) : 1));
    bool read_gaps = (self->line_length - length) * self->array.dtype.size <= (int)LONGEST_GAP_READ;
    int64_t step = max64(1, room / (read_gaps ? self->line_length : length));

    for (int64_t line = 0; line < whole.lines; line += step)
        for (int64_t at = 0; at < whole.length; at += length) {
            struct patch patch = {whole.line + line, whole.at + at, min64(step, whole.lines - line),
                                  min64(length, whole.length - at)};
            struct view lines;
            TRY(load(self, patch, read_gaps ? self->line_length : patch.length, buffer, &lines));
            TRY(deliver(self, patch, lines,
                        block_part(to, crosswise, at, line, patch.length, patch.lines), crosswise));
        }
    return STATUS_OK;
}

static int lend_lines(const struct source *source, int64_t line, int64_t at, struct view *lines)
{
    const struct dense_file *self = (const struct dense_file *)source;
    struct patch patch = {line, at, lines->cols, lines->rows};
    TRY(load(self, patch, self->line_length, lines->data, lines));
    return check_values(self, patch, *lines, lines->type);
}

static void close_file(struct source *source)
{
    data_file_close(&((struct dense_file *)source)->file);
}

int dense_file_open(struct source **source, struct data_file *file,
                    const struct stored_array *array, const char *name)
{
    static const struct source_ops ops = {.read_block = read_block, .close = close_file};
    static const struct source_ops lending_ops = {
        .read_block = read_block, .lend_lines = lend_lines, .close = close_file};
    struct dense_file made = {.source = {.ops = &ops, .info = stored_info(array), .name = name},
                              .file = *file,
                              .array = *array,
                              .native = stored_natively(array)};
    made.array.by_columns |= array->cols == 1;
    made.line_length = made.array.by_columns ? array->rows : array->cols;
    if (made.native)
        made.source.ops = &lending_ops;
    *file = (struct data_file){0};
    return source_create(source, &made, sizeof made);
}
