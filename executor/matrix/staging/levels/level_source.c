#include "matrix/staging/levels/level_source.h"

#include <math.h>
#include <stdlib.h>

#define ENTRIES_AT_ONCE ((int64_t)((SOURCE_BUFFER_BYTES - 2 * FILE_ALIGN) / sizeof(double)))
/* Rows that stay in the cache while each of their columns is taken. */
enum { TILE_ROWS = 128 };

/* Where a stored column goes. */
struct spread {
    int32_t first, count; /* the view's columns */
    int32_t entry;        /* its place in a sparse row */
    bool has_levels;
};

struct level_source {
    struct source source;
    struct data_file file;
    struct stored_array array;
    struct spread *spreads;
    int32_t *places;
};

/* Of one stored column. */
struct run_of_values {
    struct spread spread;
    int64_t row; /* counted from the first that was asked for */
    int64_t count, step;
    const double *values;
};

struct destination {
    void (*put)(const struct level_source *self, const struct destination *to,
                struct run_of_values run);
    int64_t first_col, end_col;
    struct view values;
    int64_t row_step, col_step;
    int32_t *columns; /* of sparse rows */
    bool transposed;
};

static inline void set(struct view to, int64_t at, double value)
{
    if (to.type == REAL64)
        ((double *)to.data)[at] = value;
    else if (to.type == REAL32)
        ((float *)to.data)[at] = (float)value;
    else
        view_set(to, at, 0, value);
}

static void put_numbers(const struct destination *to, struct run_of_values run, int64_t start)
{
    int64_t step = to->row_step;
    if (to->values.type != REAL64) {
        for (int64_t i = 0; i < run.count; i++)
            set(to->values, start + i * step, run.values[i * run.step]);
    } else if (step == 1 && run.step == 1) {
        memcpy((double *)to->values.data + start, run.values, run.count * sizeof(double));
    } else {
        double *first = (double *)to->values.data + start;
#pragma GCC unroll 4
        for (int64_t i = 0; i < run.count; i++)
            first[i * step] = run.values[i * run.step];
    }
}

static void put_dense(const struct level_source *self, const struct destination *to,
                      struct run_of_values run)
{
    int64_t start = run.row * to->row_step, col = run.spread.first - to->first_col;
    if (!run.spread.has_levels) {
        put_numbers(to, run, start + col * to->col_step);
        return;
    }
    int64_t first = max64(col, 0), end = min64(col + run.spread.count, to->end_col - to->first_col);
    view_zero(block_part(to->values, to->transposed, run.row, first, run.count, end - first));
    /* With no branch on the level: one that has no column here stores a zero. */
    for (int64_t i = 0; i < run.count; i++) {
        int64_t marked = col + self->places[(int32_t)run.values[i * run.step]] - 1;
        int is_here = (marked >= first) & (marked < end);
        marked = first + (marked - first) * is_here;
        set(to->values, start + i * to->row_step + marked * to->col_step, is_here);
    }
}

/* The first level is a stored zero, so that every row has as many entries. */
static void put_sparse(const struct level_source *self, const struct destination *to,
                       struct run_of_values run)
{
    for (int64_t i = 0; i < run.count; i++) {
        int64_t at = (run.row + i) * to->row_step + run.spread.entry;
        double value = run.values[i * run.step];
        int32_t place = run.spread.has_levels ? self->places[(int32_t)value] : 0;
        to->columns[at] = run.spread.first + (place ? place - 1 : 0);
        set(to->values, at, run.spread.has_levels ? place > 0 : value);
    }
}

static bool is_wanted(const struct destination *to, struct spread spread)
{
    return spread.count && spread.first < to->end_col &&
           spread.first + spread.count > to->first_col;
}

static int deliver(const struct level_source *self, const struct destination *to,
                   struct run_of_values run)
{
    for (int64_t i = 0; !element_is_double(to->values.type) && i < run.count; i++)
        if (fabs(run.values[i * run.step]) > FLT_MAX)
            return fail(STATUS_INPUT,
                        "%s: a value in column %s is too large for single precision; set "
                        "precision: double",
                        self->source.name,
                        source_column_text(&self->source, run.spread.first).text);
    to->put(self, to, run);
    return STATUS_OK;
}

static int load(const struct level_source *self, int64_t first, int64_t count, void *buffer,
                const double **values)
{
    char *data;
    TRY(data_file_read(&self->file, first * sizeof(double), count * sizeof(double), buffer, &data));
    *values = (const double *)data;
    return STATUS_OK;
}

static int read_by_columns(const struct level_source *self, int64_t row, int64_t rows,
                           const struct destination *to, void *buffer)
{
    for (int64_t col = 0; col < self->array.cols; col++) {
        struct run_of_values run = {self->spreads[col], .step = 1};
        for (; is_wanted(to, run.spread) && run.row < rows; run.row += run.count) {
            run.count = min64(ENTRIES_AT_ONCE, rows - run.row);
            TRY(load(self, col * self->array.rows + row + run.row, run.count, buffer, &run.values));
            TRY(deliver(self, to, run));
        }
    }
    return STATUS_OK;
}

static int read_by_rows(const struct level_source *self, int64_t row, int64_t rows,
                        const struct destination *to, void *buffer)
{
    int64_t width = self->array.cols, step = ENTRIES_AT_ONCE / width;
    for (int64_t done = 0; done < rows; done += step) {
        int64_t count = min64(step, rows - done);
        const double *values;
        TRY(load(self, (row + done) * width, count * width, buffer, &values));
        for (int64_t at = 0; at < count; at += TILE_ROWS)
            for (int64_t col = 0; col < width; col++)
                if (is_wanted(to, self->spreads[col]))
                    TRY(deliver(self, to,
                                (struct run_of_values){self->spreads[col], done + at,
                                                       min64(TILE_ROWS, count - at), width,
                                                       values + at * width + col}));
    }
    return STATUS_OK;
}

static int read_rows(const struct source *source, int64_t row, int64_t rows,
                     const struct destination *to, void *buffer)
{
    const struct level_source *self = (const struct level_source *)source;
    return (self->array.by_columns ? read_by_columns : read_by_rows)(self, row, rows, to, buffer);
}

static int read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    struct destination dense = {put_dense,
                                col,
                                col + (transposed ? to.rows : to.cols),
                                to,
                                transposed ? to.stride : 1,
                                transposed ? 1 : to.stride,
                                .transposed = transposed};
    if (!to.rows || !to.cols)
        return STATUS_OK;
    return read_rows(source, row, transposed ? to.cols : to.rows, &dense, buffer);
}

static int read_sparse(const struct source *source, int64_t row, struct sparse_rows *to,
                       void *buffer)
{
    int64_t length = source->info.max_row_nnz;
    to->rows = min64(min64(to->max_rows, to->max_nnz / length), source->info.rows - row);
    for (int64_t i = 0; i <= to->rows; i++)
        to->starts[i] = i * length;
    struct destination sparse = {put_sparse,
                                 0,
                                 source->info.cols,
                                 view_of(to->values, to->type, to->max_nnz, 1),
                                 length,
                                 .columns = to->columns};
    return read_rows(source, row, to->rows, &sparse, buffer);
}

static void close_levels(struct source *source)
{
    struct level_source *self = (struct level_source *)source;
    data_file_close(&self->file);
    free(self->spreads);
    free(self->places);
}

static void lay_out(struct spread *spreads, const struct column_map *map)
{
    const struct categorical *next = map->categorical, *end = next + map->categorical_count;
    int32_t first = 0, entry = 0;
    for (int64_t col = 0; col < map->choice.cols; col++) {
        bool has_levels = next < end && next->col == col;
        int32_t count = has_levels ? (int32_t)max64(json_array_size(next++->levels), 1) - 1 : 1;
        spreads[col] = (struct spread){first, count, entry, has_levels};
        first += count;
        entry += count > 0;
    }
}

void level_source_place(const struct source *source, const struct class_table *table,
                        struct gram *gram)
{
    const struct level_source *self = (const struct level_source *)source;
    int32_t firsts[MAX_CATEGORICAL] = {0}, groups = 0;
    for (int32_t col = 0; col < self->array.cols; col++)
        if (self->spreads[col].has_levels)
            firsts[groups++] = self->spreads[col].first;
        else
            gram->places[self->spreads[col].first] = col;
    for (int32_t level = 0; level < table->count; level++)
        if (self->places[level])
            gram->places[firsts[table->labels[level].group] + self->places[level] - 1] =
                gram_level_place(gram, level);
    gram_finish(gram, source->info.cols);
}

int level_source_open(struct reading *reading, struct data_file *file,
                      const struct stored_array *array, const int32_t *places, int32_t count)
{
    static const struct source_ops ops = {
        .read_block = read_block, .read_sparse = read_sparse, .close = close_levels};
    struct level_source made = {
        {.ops = &ops, .info = reading->found.matrix, .name = reading->spec.path}, .array = *array};
    TRY(source_create(&reading->matrix, &made, sizeof made));
    struct level_source *self = (struct level_source *)reading->matrix;
    self->spreads = calloc(array->cols, sizeof *self->spreads);
    self->places = calloc(count + 1, sizeof *self->places);
    if (!self->spreads || !self->places)
        return fail_errno(STATUS_SYSTEM, "%s: cannot open", reading->spec.path);
    memcpy(self->places, places, count * sizeof *places);
    lay_out(self->spreads, &reading->columns);
    self->file = *file;
    *file = (struct data_file){0};
    return STATUS_OK;
}

/* Keeps in the destination each column's value, or zero once it has had two. */
static void put_constant(const struct level_source *self, const struct destination *to,
                         struct run_of_values run)
{
    (void)self;
    double *value = (double *)to->values.data + run.spread.first;
    *value = isnan(*value) ? run.values[0] : *value;
    for (int64_t i = 0; *value != 0 && i < run.count; i++)
        *value = run.values[i * run.step] == *value ? *value : 0;
}

int level_file_find_constant(const struct column_map *map, const struct data_file *file,
                             const struct stored_array *array, char *buffer, bool *found)
{
    struct level_source self = {.file = *file, .array = *array};
    self.spreads = calloc(array->cols, sizeof *self.spreads);
    double *values = calloc(array->cols, sizeof *values);
    struct destination to = {put_constant, 0, array->cols,
                             .values = view_of(values, REAL64, array->cols, 1)};
    int status =
        self.spreads && values ? STATUS_OK : fail(STATUS_SYSTEM, "no memory for the levels");
    for (int64_t col = 0; !status && col < array->cols; col++)
        values[col] = NAN;
    for (int i = 0; !status && i < map->categorical_count; i++)
        values[map->categorical[i].col] = 0;
    for (int64_t row = 0, count = TILE_ROWS; !status; row += count, count *= 2) {
        *found = false;
        for (int32_t col = 0; col < array->cols; col++) {
            self.spreads[col] = (struct spread){col, .count = values[col] != 0};
            *found |= values[col] != 0;
        }
        if (!*found || row >= array->rows)
            break;
        status = read_rows(&self.source, row, min64(count, array->rows - row), &to, buffer);
    }
    free(self.spreads);
    free(values);
    return status;
}
