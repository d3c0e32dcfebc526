/* A part of a pattern that is too large to hold, gathered from a copy in a file. */
#include "jobs/linear/sparse/analysis/sample.h"

#include "base/arrays.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/sparse/analysis/frontier.h"
#include "jobs/linear/sparse/ordering/counts.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COUNTERS = 1 << 21, MET_PER_ROW = 2, PROBES = 48, PROBE_ROWS = 1500, HEAVY_RATIO = 3 };
#define MOST_MESH_LEAVING 0.2
/* Components are found while so many rows' sets fit in the room of one row of the part. */
enum { SETS_PER_ROW = 30 };

struct sampler {
    struct sample *sample;
    const struct source *source;
    int64_t nnz; /* read so far */
    /* A file of the rows' starts and then their columns, read at random through the page cache; the
     * columns in the order met; and a hash table of their numbers, from 1. */
    int file;
    int32_t *met, *numbers;
    int64_t met_count, most_met, slots, capacity;
    int32_t *sets; /* optional: the components so far, whose roots hold minus their sizes */
    /* For a tall matrix: the columns' lengths, modulo COUNTERS; and the `wanted` least keys,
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

static void join_row(int32_t *sets, int32_t row, const int32_t *columns, int64_t length)
{
    row = find_set(sets, row);
    for (int64_t i = 0; i < length; i++) {
        int32_t other = find_set(sets, columns[i]);
        if (other == row)
            continue;
        int32_t root = sets[other] < sets[row] ? other : row, size = sets[row] + sets[other];
        sets[row] = sets[other] = root;
        sets[root] = size;
        row = root;
    }
}

static int copy_run(void *context, const struct csr *run, int64_t first_row)
{
    struct sampler *self = context;
    sample_note(self->sample, run, first_row);
    for (int64_t row = 0; self->sets && row < run->rows; row++)
        if (csr_row_length(run, row) <= self->sample->longest)
            join_row(self->sets, (int32_t)(first_row + row), run->columns + run->starts[row],
                     csr_row_length(run, row));
    for (int64_t entry = 0; self->lengths && entry < run->nnz; entry++)
        self->lengths[run->columns[entry] % COUNTERS]++;
    int64_t first = self->nnz;
    size_t start_bytes = (run->rows + 1) * sizeof(int64_t), bytes = run->nnz * sizeof(int32_t);
    for (int64_t row = 0; row <= run->rows; row++)
        run->starts[row] += first;
    self->nnz += run->nnz;
    TRY(expect_bytes(self, pwrite(self->file, run->starts, start_bytes, first_row * 8),
                     start_bytes));
    return expect_bytes(self, pwrite(self->file, run->columns, bytes, columns_at(self, first)),
                        bytes);
}

static void keep_least_keys(struct sampler *self)
{
    qsort(self->keys, self->key_count, sizeof *self->keys, compare_int64);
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

/* Appends the row, if there is room. Dense rows would lead everywhere at once, so they stay empty.
 */
static int add_row(struct sampler *self, int64_t row, int64_t most_columns, bool *had_room)
{
    struct sample *sample = self->sample;
    int64_t ends[2];
    TRY(expect_bytes(self, pread(self->file, ends, sizeof ends, row * 8), sizeof ends));
    int64_t start = sample->starts[sample->rows];
    int64_t length = ends[1] - ends[0] > sample->longest ? 0 : ends[1] - ends[0];
    if (!(*had_room = start + length <= self->capacity && length <= most_columns))
        return STATUS_OK;
    int32_t *columns = sample->columns + start;
    size_t bytes = length * sizeof *columns;
    TRY(expect_bytes(self, pread(self->file, columns, bytes, columns_at(self, ends[0])), bytes));
    for (int64_t i = 0; i < length; i++)
        columns[i] = number_of(self, columns[i]);
    sample->starts[++sample->rows] = start + length;
    return STATUS_OK;
}

static int gather_rows(struct sampler *self)
{
    bool has_room = true;
    for (int64_t at = 0; has_room && at < self->wanted; at++)
        TRY(add_row(self, self->keys ? self->keys[at] & INT32_MAX : at,
                    self->most_met - self->met_count, &has_room));
    return STATUS_OK;
}

/* A search that has run out starts again anywhere. */
static int search(struct sampler *self, struct frontier *frontier, int64_t rows, int seed)
{
    struct sample *sample = self->sample;
    const int32_t *columns = sample->columns;
    bool has_room = true;
    for (int64_t tries = 0, entry = 0; has_room && sample->rows < rows;) {
        int32_t node = frontier_take(frontier);
        if (node < 0)
            frontier_add_tie(frontier, number_of(self, (int32_t)(random_bits(seed + 1, tries++) %
                                                                 self->source->info.rows)));
        else
            TRY(add_row(self, self->met[node], INT64_MAX, &has_room));
        for (; entry < sample->starts[sample->rows]; entry++)
            if (columns[entry] < INT32_MAX)
                frontier_add_tie(frontier, columns[entry]);
    }
    for (int64_t entry = 0; entry < sample->starts[sample->rows]; entry++)
        if (columns[entry] < INT32_MAX)
            sample->columns[entry] = frontier_place(frontier, columns[entry]);
    return STATUS_OK;
}

static int grow_part(struct sampler *self, int64_t rows, int seed, bool is_breadth_first)
{
    struct frontier frontier;
    self->sample->rows = self->met_count = 0;
    self->most_met = MET_PER_ROW * rows;
    self->slots = 2 * self->most_met + 1;
    memset(self->numbers, 0, self->slots * sizeof *self->numbers);
    if (!frontier_start(&frontier, self->most_met, is_breadth_first))
        return fail_errno(STATUS_SYSTEM, "%s: cannot hold its pattern", self->source->name);
    int status = search(self, &frontier, rows, seed);
    frontier_free(&frontier);
    return status;
}

/* Of its rows, the share that leads out of it. */
static double border_of(const struct sample *sample)
{
    int64_t count = 0;
    for (int64_t row = 0; row < sample->rows; row++) {
        bool leaves = false;
        for (int64_t entry = sample->starts[row]; entry < sample->starts[row + 1]; entry++)
            leaves |= sample->columns[entry] >= sample->rows;
        count += leaves;
    }
    return (double)(count + 1) / (double)(sample->rows + 1);
}

/* A graph may join a solid to plates or wires, and the solid makes the fill. Small parts all over
 * it tell them apart by their borders. */
static int grow_heavy_part(struct sampler *self)
{
    struct sample *sample = self->sample;
    double borders[PROBES], most = 0, heavy = 0, light = 0;
    int count = 0, chosen = 0;
    sample->alike = 1;
    if (sample->largest_component < (double)self->wanted) /* so it takes a fair sample of them */
        return grow_part(self, self->wanted, 0, false);
    for (int seed = 0; seed < PROBES; seed++) {
        TRY(grow_part(self, min64(divide_up(self->wanted, PROBES), PROBE_ROWS), seed, false));
        borders[seed] = border_of(sample);
        most = fmax(most, borders[seed]);
    }
    for (int seed = 0; seed < PROBES; seed++) {
        bool is_heavy = HEAVY_RATIO * borders[seed] > most;
        *(is_heavy ? &heavy : &light) += borders[seed];
        chosen = is_heavy && !count ? seed : chosen;
        count += is_heavy;
    }
    sample->alike = (double)count / PROBES;
    sample->others = sample->alike * light / heavy;
    TRY(grow_part(self, self->wanted, chosen, false));
    if (sample_leaving_share(sample, sample->rows) < MOST_MESH_LEAVING)
        return STATUS_OK;
    /* Without separators, the best tied rows are the hubs, which are not like the rest. */
    sample->alike = 1;
    sample->others = 0;
    return grow_part(self, self->wanted, 0, true);
}

static void measure_components(struct sampler *self)
{
    struct sample *sample = self->sample;
    int64_t order = self->source->info.rows;
    double squares = 0;
    sample->largest_component = 0;
    for (int64_t row = 0; row < order; row++) {
        double size = self->sets[row] < 0 ? -self->sets[row] : 0;
        sample->largest_component = fmax(sample->largest_component, size);
        squares += size * size;
    }
    sample->mean_component = squares / (double)order;
    free(self->sets);
    self->sets = NULL;
}

static int read_part(struct sampler *self)
{
    const struct matrix_info *info = &self->source->info;
    bool is_square = info->rows == info->cols;
    if (is_square && info->rows <= SETS_PER_ROW * self->wanted &&
        (self->sets = malloc(info->rows * sizeof *self->sets)))
        memset(self->sets, -1, info->rows * sizeof *self->sets);
    TRY(csr_visit(self->source, copy_run, self));
    if (self->sets)
        measure_components(self);
    if (is_square)
        return grow_heavy_part(self);
    if (self->keys) {
        TRY(csr_visit(self->source, choose_rows, self));
        keep_least_keys(self);
    }
    TRY(gather_rows(self));
    if (self->keys)
        count_shared(self);
    return STATUS_OK;
}

int sample_take_part(struct sample *sample, const struct source *source, double share,
                     const char *folder)
{
    const struct matrix_info *info = &source->info;
    int64_t rows = (int64_t)ceil(share * (double)info->rows);
    struct sampler self = {sample, source, .capacity = (int64_t)ceil(share * (double)info->nnz),
                           .wanted = rows, .cutoff = INT64_MAX};
    bool is_tall = info->rows > info->cols;
    char path[PATH_MAX];
    TRY(sample_start(sample, source, rows, self.capacity));
    TRY(path_join(path, folder, "pattern-XXXXXX"));
    if ((self.file = mkstemp(path)) < 0)
        return fail_errno(STATUS_SYSTEM, "%s: cannot create", path);
    unlink(path);
    sample->largest_component = sample->mean_component = (double)info->rows;
    self.most_met =
        info->rows == info->cols ? MET_PER_ROW * rows : min64(info->cols, rows + self.capacity / 8);
    self.slots = 2 * self.most_met + 1;
    self.met = calloc(self.most_met, sizeof *self.met);
    self.numbers = calloc(self.slots, sizeof *self.numbers);
    self.lengths = is_tall ? calloc(COUNTERS, sizeof *self.lengths) : NULL;
    self.keys = is_tall ? calloc(2 * rows, sizeof *self.keys) : NULL;
    int status = self.met && self.numbers && (!is_tall || (self.lengths && self.keys))
                     ? read_part(&self)
                     : fail_errno(STATUS_SYSTEM, "%s: cannot hold its pattern", source->name);
    free(self.sets);
    free(self.met);
    free(self.numbers);
    free(self.lengths);
    free(self.keys);
    close(self.file);
    return status;
}
