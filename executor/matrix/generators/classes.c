/* The `classes` generator: the labelled rows of SystemDS's MultiLogReg benchmark. Entries are
 * uniform in (1, 5), and labels are drawn from a model whose weights are uniform in (-1, 1) times
 * 3 / sqrt(entries per row). */
#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/vectorized.h"
#include "matrix/generators/generators.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LANES = 16, PIECE = 256, NAME_WIDTH = 8, MOST_CLASSES = 16384 };
enum { ENTRY_KEY, LENGTH_KEY, WEIGHT_KEY, LABEL_KEY, KEY_COUNT };

/* Labels use a fixed order of plain float operations, to be the same on every processor. */
typedef float floats __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t integers __attribute__((vector_size(LANES * sizeof(int32_t))));

struct classes {
    struct source source;
    uint64_t keys[KEY_COUNT];
    int64_t cols, vectors;
    double mean_length, length_deviation;
    int64_t length_spread;
    const floats *weights; /* cols x vectors */
};

struct row {
    uint64_t key;
    int64_t length;
};

static struct classes classes_of(const struct input_spec *input)
{
    double density = input->density > 0 ? input->density : 1;
    struct classes self = {.cols = input->cols, .vectors = divide_up(input->classes, LANES)};
    for (int i = 0; i < KEY_COUNT; i++)
        self.keys[i] = random_bits(input->seed, i);
    self.mean_length = density * (double)input->cols;
    self.length_deviation = sqrt(self.mean_length * (1 - density));
    self.length_spread =
        (int64_t)fmin(ceil(4 * self.length_deviation),
                      fmin(floor(self.mean_length), (double)self.cols - ceil(self.mean_length)));
    self.source.name = input->key;
    self.source.info = dense_info(input->rows, input->cols, REAL64, BY_ROWS);
    struct matrix_info *info = &self.source.info;
    info->sparse = density < 1;
    info->nnz = (int64_t)((double)input->rows * self.mean_length);
    info->max_row_nnz = min64(self.cols, (int64_t)self.mean_length + 1 + self.length_spread);
    info->classes = input->classes;
    info->carries_target = info->generated = true;
    info->read_cpu_seconds = 1.5e-8 * (double)info->rows + 1e-9 * (double)info->nnz;
    return self;
}

/* Lengths vary as a binomial's do, but cancel in pairs, so that nnz is known without a scan. */
static inline struct row row_at(const struct classes *self, int64_t row)
{
    int64_t length = (int64_t)((double)(row + 1) * self->mean_length) -
                     (int64_t)((double)row * self->mean_length);
    if ((row | 1) < self->source.info.rows) {
        uint64_t bits = random_bits(self->keys[LENGTH_KEY], row / 2);
        int64_t sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff);
        double normal = (double)sum / 0x8000 - 3;
        int64_t change = (int64_t)(fabs(normal) * self->length_deviation + 0.5);
        length += min64(change, self->length_spread) * ((normal < 0) == (row & 1) ? 1 : -1);
    }
    return (struct row){random_bits(self->keys[ENTRY_KEY], row), length};
}

/* A row has one entry in each of `length` equal runs of columns. */
static inline int64_t row_piece(const struct classes *self, struct row row, int64_t first,
                                int32_t *columns, double *values)
{
    int32_t count = (int32_t)min64(PIECE, row.length - first);
    double run = (double)self->cols / (double)row.length;
#pragma omp simd
    for (int32_t i = 0; i < count; i++) {
        int32_t entry = (int32_t)first + i;
        uint64_t bits = random_bits(row.key, entry);
        int32_t from = (int32_t)(entry * run + 0.5), to = (int32_t)((entry + 1) * run + 0.5);
        columns[i] = from + (int32_t)((bits & 0xffffffff) * (uint32_t)(to - from) >> 32);
        values[i] = 1 + ((int32_t)(bits >> 33) + 0.5) * 0x1p-29;
    }
    return count;
}

VECTORIZED static int read_sparse(const struct source *source, int64_t first,
                                  struct sparse_rows *to, void *buffer)
{
    (void)buffer;
    const struct classes *self = (const struct classes *)source;
    struct view values = view_of(to->values, to->type, to->max_nnz, 1);
    double staging[PIECE];
    int64_t nnz = to->starts[0] = 0;
    for (to->rows = 0; to->rows < min64(to->max_rows, source->info.rows - first);) {
        struct row row = row_at(self, first + to->rows);
        if (nnz + row.length > to->max_nnz)
            break;
        for (int64_t done = 0; done < row.length; done += PIECE) {
            double *made = to->type == REAL64 ? view_at(values, nnz, 0) : staging;
            int64_t count = row_piece(self, row, done, to->columns + nnz, made);
            if (made == staging)
                view_copy(view_rows(values, nnz, count), view_of(staging, REAL64, count, 1));
            nnz += count;
        }
        to->starts[++to->rows] = nnz;
    }
    return STATUS_OK;
}

VECTORIZED static int read_block(const struct source *source, int64_t first, int64_t col,
                                 struct view to, bool transposed, void *buffer)
{
    (void)buffer;
    const struct classes *self = (const struct classes *)source;
    int64_t rows = transposed ? to.cols : to.rows, width = transposed ? to.rows : to.cols;
    int32_t columns[PIECE];
    double values[PIECE];
    if (source->info.sparse)
        view_zero(to);
    for (int64_t i = 0; i < rows; i++) {
        struct row row = row_at(self, first + i);
        for (int64_t done = 0; done < row.length; done += PIECE) {
            int64_t count = row_piece(self, row, done, columns, values);
            if (transposed && width == self->cols && !source->info.sparse) {
                view_copy(view_block(to, done, i, count, 1), view_of(values, REAL64, count, 1));
                continue;
            }
            for (int64_t entry = 0; entry < count; entry++) {
                int64_t at = columns[entry] - col;
                if (at >= 0 && at < width)
                    view_set(to, transposed ? at : i, transposed ? i : at, values[entry]);
            }
        }
    }
    return STATUS_OK;
}

/* Replaces scores by exp(score - greatest), to about five digits, and sums each lane. */
static inline void to_odds(floats *scores, int64_t vectors, floats *sums)
{
    floats top = scores[0];
    for (int64_t v = 1; v < vectors; v++) {
        integers above = scores[v] > top;
        top = (floats)(((integers)scores[v] & above) | ((integers)top & ~above));
    }
    float greatest = top[0];
    for (int lane = 1; lane < LANES; lane++)
        greatest = top[lane] > greatest ? top[lane] : greatest;
    *sums = (floats){0};
    for (int64_t v = 0; v < vectors; v++) {
        floats power = (scores[v] - greatest) * 1.442695f, rounded = power + 0x1.8p23f;
        floats x = (power - (rounded - 0x1.8p23f)) * 0.6931472f;
        floats series = 1 + x * (1 + x * (0.5f + x * (1.f / 6 + x * (1.f / 24 + x * (1.f / 120)))));
        integers doubling = (((integers)rounded & 0xff) + 127) << 23 & 0x7f800000;
        scores[v] = (floats)((integers)(series * (floats)doubling) & (power > -60));
        *sums += scores[v];
    }
}

static inline int32_t draw_class(const struct classes *self, floats *scores, double chance)
{
    floats sums;
    to_odds(scores, self->vectors, &sums);
    double total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += sums[lane];
    double left = chance * total;
    int64_t lane = 0, classes = self->source.info.classes;
    while (lane + 1 < min64(LANES, classes) && left >= sums[lane])
        left -= sums[lane++];
    int64_t drawn = lane;
    for (; drawn + LANES < classes && left >= scores[drawn / LANES][lane]; drawn += LANES)
        left -= scores[drawn / LANES][lane];
    return (int32_t)drawn;
}

VECTORIZED static int read_labels(const struct source *source, int64_t first, int64_t count,
                                  int32_t *to, void *buffer)
{
    (void)buffer;
    const struct classes *self = (const struct classes *)source;
    floats scores[MOST_CLASSES / LANES];
    int32_t columns[PIECE];
    double values[PIECE];
    for (int64_t i = 0; i < count; i++) {
        struct row row = row_at(self, first + i);
        memset(scores, 0, self->vectors * sizeof *scores);
        for (int64_t done = 0; done < row.length; done += PIECE) {
            int64_t entries = row_piece(self, row, done, columns, values);
            for (int64_t entry = 0; entry < entries; entry++) {
                const floats *line = self->weights + columns[entry] * self->vectors;
                for (int64_t v = 0; v < self->vectors; v++)
                    scores[v] += (float)values[entry] * line[v];
            }
        }
        for (int64_t pad = source->info.classes; pad < self->vectors * LANES; pad++)
            scores[pad / LANES][pad % LANES] = -1e6f;
        to[i] = draw_class(self, scores, random_unit(self->keys[LABEL_KEY], first + i));
    }
    return STATUS_OK;
}

static int describe(const struct input_spec *input, struct matrix_info *info)
{
    if (input->rows < 1 || input->cols < 1 || input->cols > INT32_MAX ||
        (double)input->rows * (double)input->cols > 0x1p52)
        return fail(STATUS_INPUT,
                    "%s: the classes generator needs %s.rows and cols, with at most 2^52 cells",
                    input->place, input->key);
    if (input->classes < 2 || input->classes > MOST_CLASSES)
        return fail(STATUS_INPUT, "%s: the classes generator needs %s.classes, from 2 to %d",
                    input->place, input->key, MOST_CLASSES);
    *info = classes_of(input).source.info;
    return STATUS_OK;
}

/* The last class is the baseline, and keeps weights of zero. */
static void draw_weights(const struct classes *self, floats *weights)
{
    int64_t classes = self->source.info.classes;
    double scale = 3 / sqrt(self->mean_length);
    for (int64_t col = 0; col < self->cols; col++)
        for (int64_t k = 0; k + 1 < classes; k++)
            weights[col * self->vectors + k / LANES][k % LANES] =
                (float)(scale * (2 * random_unit(self->keys[WEIGHT_KEY], col * classes + k) - 1));
}

static int open_classes(const struct input_spec *input, struct arena *arena, struct source **matrix,
                        struct source **target)
{
    static const struct source_ops row_ops = {.read_block = read_block, .read_sparse = read_sparse};
    static const struct source_ops label_ops = {.read_block = labels_read_block,
                                                .read_labels = read_labels};
    struct classes self = classes_of(input);
    int64_t classes = input->classes;
    floats *weights = arena_keep(arena, IN_HOST, "generator's true weights",
                                 bytes_mul3(self.cols, self.vectors, sizeof(floats)));
    double *values = arena_keep(arena, IN_HOST, "class names",
                                classes * (sizeof(double) + sizeof(char *) + NAME_WIDTH));
    if (arena->counting || arena->status)
        return arena->status;
    draw_weights(&self, weights);
    self.weights = weights;
    self.source.ops = &row_ops;
    TRY(source_create(matrix, &self, sizeof self));

    char **names = (char **)(values + classes);
    for (int64_t k = 0; k < classes; k++) {
        values[k] = (double)(k + 1);
        names[k] = (char *)(names + classes) + k * NAME_WIDTH;
        snprintf(names[k], NAME_WIDTH, "%d", (uint16_t)(k + 1));
    }
    self.source =
        (struct source){&label_ops, dense_info(input->rows, 1, REAL64, BY_BOTH), input->key,
                        .class_names = (const char *const *)names, .class_values = values};
    self.source.info.classes = classes;
    self.source.info.is_vector = self.source.info.generated = true;
    return source_create(target, &self, sizeof self);
}

const struct generator classes_generator = {describe, open_classes};
