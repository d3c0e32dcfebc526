#include "jobs/linear/sparse/analysis/sample.h"

#include "base/paths.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/sparse/ordering/min_degree.h"
#include "jobs/linear/sparse/symmetry.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COUNTERS = 1 << 21 };

struct sampler {
    struct sample *sample;
    const struct source *source;
    int64_t longest; /* row that is not dense */
    int64_t nnz;     /* read so far */
    /* For a part: a file of the rows' starts and then their columns, read at random through the
     * page cache; the columns in the order met; and a hash table of their numbers, from 1. */
    int file;
    int32_t *met, *numbers;
    int64_t met_count, most_met, slots;
    /* For a tall matrix's part: the columns' lengths, modulo COUNTERS; and the `wanted` least keys,
     * each a row's rarest column and then the row, with room for as many more. */
    int32_t *lengths;
    int64_t *keys, key_count, wanted, cutoff;
};

static off_t columns_at(const struct sampler *self, int64_t entry)
{
    return (off_t)((self->source->info.rows + 1) * sizeof(int64_t) + entry * sizeof(int32_t));
}

static int expect_bytes(const struct sampler *self, ssize_t moved, size_t bytes)
{
    return moved == (ssize_t)bytes
               ? STATUS_OK
               : fail_errno(STATUS_SYSTEM, "%s: cannot copy its pattern", self->source->name);
}

static int take_run(void *context, const struct csr *run, int64_t first_row)
{
    struct sampler *self = context;
    struct sample *sample = self->sample;
    sample->asymmetry += asymmetry_of(run, first_row);
    for (int64_t row = 0; row < run->rows; row++) {
        int64_t length = csr_row_length(run, row);
        const int32_t *columns = run->columns + run->starts[row];
        for (int64_t i = 0; run->type == REAL64 && i < length; i++)
            sample->positive_pivots += columns[i] == first_row + row &&
                                       ((const double *)run->values)[run->starts[row] + i] > 0;
        sample->dense_rows += length > self->longest;
        sample->dense_entries += length > self->longest ? length : 0;
        if (length && length <= self->longest)
            sample->bandwidth =
                max64(sample->bandwidth,
                      max64(first_row + row - columns[0], columns[length - 1] - first_row - row));
    }
    for (int64_t entry = 0; self->lengths && entry < run->nnz; entry++)
        self->lengths[run->columns[entry] % COUNTERS]++;
    int64_t first = self->nnz;
    size_t start_bytes = (run->rows + 1) * sizeof(int64_t), bytes = run->nnz * sizeof(int32_t);
    for (int64_t row = 0; row <= run->rows; row++)
        run->starts[row] += first;
    self->nnz += run->nnz;
    if (self->file < 0) {
        memcpy(sample->starts + first_row, run->starts, start_bytes);
        memcpy(sample->columns + first, run->columns, bytes);
        return STATUS_OK;
    }
    TRY(expect_bytes(self, pwrite(self->file, run->starts, start_bytes, first_row * 8),
                     start_bytes));
    return expect_bytes(self, pwrite(self->file, run->columns, bytes, columns_at(self, first)),
                        bytes);
}

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void keep_least_keys(struct sampler *self)
{
    qsort(self->keys, self->key_count, sizeof *self->keys, ascending);
    self->key_count = min64(self->key_count, self->wanted);
    self->cutoff = self->keys[self->key_count - 1];
}

/* A panel's rows thus come a whole individual at a time, however they are sorted. */
static int choose_rows(void *context, const struct csr *run, int64_t first_row)
{
    struct sampler *self = context;
    for (int64_t row = 0; row < run->rows; row++) {
        int64_t rarest = INT32_MAX, least = INT64_MAX;
        for (int64_t entry = run->starts[row]; entry < run->starts[row + 1]; entry++)
            if (self->lengths[run->columns[entry] % COUNTERS] < least) {
                rarest = run->columns[entry];
                least = self->lengths[rarest % COUNTERS];
            }
        int64_t key = rarest << 32 | (first_row + row);
        if (key < self->cutoff)
            self->keys[self->key_count++] = key;
        if (self->key_count == 2 * self->wanted)
            keep_least_keys(self);
    }
    return STATUS_OK;
}

static void count_shared(struct sampler *self)
{
    struct sample *sample = self->sample;
    for (int64_t entry = 0; entry < sample->starts[sample->rows]; entry++)
        self->lengths[self->met[sample->columns[entry]] % COUNTERS]--;
    for (int64_t i = 0; i < self->met_count; i++)
        sample->shared_cols += self->lengths[self->met[i] % COUNTERS] > 0;
}

/* The column's number, which is past all others once there is no room for a new one. */
static int32_t number_of(struct sampler *self, int32_t col)
{
    int64_t slot = (int64_t)(random_bits(0, col) % self->slots);
    while (self->numbers[slot] && self->met[self->numbers[slot] - 1] != col)
        slot = slot + 1 < self->slots ? slot + 1 : 0;
    if (!self->numbers[slot] && self->met_count < self->most_met) {
        self->met[self->met_count] = col;
        self->numbers[slot] = (int32_t)++self->met_count;
    }
    return self->numbers[slot] ? self->numbers[slot] - 1 : INT32_MAX;
}

/* Dense rows would lead everywhere at once, so they stay empty. A search that has run out starts
 * again anywhere. */
static int gather_part(struct sampler *self, int64_t rows, int64_t capacity)
{
    const struct matrix_info *info = &self->source->info;
    struct sample *sample = self->sample;
    bool searches = info->rows == info->cols;
    for (uint64_t tries = 0; sample->rows < rows; sample->rows++) {
        while (searches && self->met_count == sample->rows)
            number_of(self, (int32_t)(random_bits(1, tries++) % info->rows));
        int64_t ends[2], row = searches     ? self->met[sample->rows]
                               : self->keys ? self->keys[sample->rows] & INT32_MAX
                                            : sample->rows;
        TRY(expect_bytes(self, pread(self->file, ends, sizeof ends, row * 8), sizeof ends));
        int64_t start = sample->starts[sample->rows];
        int64_t length = ends[1] - ends[0] > self->longest ? 0 : ends[1] - ends[0];
        if (start + length > capacity || (!searches && self->met_count + length > self->most_met))
            break;
        int32_t *columns = sample->columns + start;
        size_t bytes = length * sizeof *columns;
        TRY(expect_bytes(self, pread(self->file, columns, bytes, columns_at(self, ends[0])),
                         bytes));
        for (int64_t i = 0; i < length; i++)
            columns[i] = number_of(self, columns[i]);
        sample->starts[sample->rows + 1] = start + length;
    }
    return STATUS_OK;
}

static int read_part(struct sampler *self, int64_t capacity)
{
    TRY(csr_visit(self->source, take_run, self));
    if (self->keys) {
        TRY(csr_visit(self->source, choose_rows, self));
        keep_least_keys(self);
    }
    TRY(gather_part(self, self->wanted, capacity));
    if (self->keys)
        count_shared(self);
    return STATUS_OK;
}

static int take_part(struct sampler *self, int64_t rows, int64_t capacity, const char *folder)
{
    const struct matrix_info *info = &self->source->info;
    bool is_tall = info->rows > info->cols;
    char path[PATH_MAX];
    TRY(path_join(path, folder, "pattern-XXXXXX"));
    if ((self->file = mkstemp(path)) < 0)
        return fail_errno(STATUS_SYSTEM, "%s: cannot create", path);
    unlink(path);
    self->wanted = rows;
    self->cutoff = INT64_MAX;
    self->most_met = info->rows == info->cols ? rows : min64(info->cols, rows + capacity / 8);
    self->slots = 2 * self->most_met + 1;
    self->met = calloc(self->most_met, sizeof *self->met);
    self->numbers = calloc(self->slots, sizeof *self->numbers);
    self->lengths = is_tall ? calloc(COUNTERS, sizeof *self->lengths) : NULL;
    self->keys = is_tall ? calloc(2 * rows, sizeof *self->keys) : NULL;
    int status = self->met && self->numbers && (!is_tall || (self->lengths && self->keys))
                     ? read_part(self, capacity)
                     : fail_errno(STATUS_SYSTEM, "%s: cannot hold its pattern", self->source->name);
    free(self->met);
    free(self->numbers);
    free(self->lengths);
    free(self->keys);
    close(self->file);
    return status;
}

int sample_take(struct sample *sample, const struct source *source, double share,
                const char *folder)
{
    const struct matrix_info *info = &source->info;
    int64_t rows = (int64_t)ceil(share * (double)info->rows);
    int64_t capacity = (int64_t)ceil(share * (double)info->nnz);
    /* Of a wide matrix's transpose, QR's dense rows are the columns, which this does not see. */
    struct sampler self = {sample, source, (int64_t)(DENSE_FACTOR * sqrt((double)info->cols)),
                           .file = -1};
    *sample = (struct sample){.starts = calloc(rows + 1, sizeof(int64_t)),
                              calloc(capacity + 1, sizeof(int32_t))};
    if (!sample->starts || !sample->columns)
        return fail_errno(STATUS_SYSTEM, "%s: cannot hold its pattern", source->name);
    if (share < 1)
        return take_part(&self, rows, capacity, folder);
    sample->rows = rows;
    return csr_visit(source, take_run, &self);
}

void sample_free(struct sample *sample)
{
    free(sample->starts);
    free(sample->columns);
    sample->starts = NULL;
    sample->columns = NULL;
}
