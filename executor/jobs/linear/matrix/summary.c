#include "jobs/linear/matrix/summary.h"

#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/vectorized.h"
#include "jobs/linear/matrix/entries.h"
#include "jobs/linear/matrix/scaling.h"

#include <complex.h>
#include <pthread.h>
#include <string.h>

/* W is one table of PERIOD columns, repeated, with a random factor for each row of each repeat.
 * Kept factors hold a sketch, so W must never change. */
enum { PERIOD = 256 };
/* A thread sums a patch on its own, a strip at a time, and then adds it to the summary. */
enum { PATCH_ROWS = 4 * PERIOD, PATCH_COLS = 256, STRIP_COLS = 16, STRIP_ROWS = 8 };

static double table[SKETCH_ROWS][PERIOD], table_by_rows[PERIOD][SKETCH_ROWS];
/* Patches lie on a grid. Each lock guards some of its rows and columns. */
enum { LOCKS = 61 };
static pthread_mutex_t locks[LOCKS];

/* With a mean square of 1. */
static double random_weight(uint64_t key, uint64_t index)
{
    double value = 2 * random_unit(key, index) - 1;
    return (value + copysign(0.5, value)) * sqrt(12. / 13);
}

static double repeat_weight(int64_t row, int k)
{
    return random_weight(4, row / PERIOD * SKETCH_ROWS + k);
}

void summary_take(struct summary *summary, enum element type, int64_t rows, int64_t cols,
                  bool is_dense, struct arena *arena)
{
    /* The sketch of a few long rows would rival the matrix, which is as cheaply read again. */
    bool sketches = is_dense && !(rows < 8 * SKETCH_ROWS && bytes_mul(rows, cols) > 1 << 20);
    int64_t side = min64(rows, cols), equations = sketches && rows <= cols ? rows : 0;
    int64_t sketched = sketches ? SKETCH_ROWS * cols << element_is_complex(type) : 0;
    *summary = (struct summary){rows, cols,
                                .all = (is_dense ? arena_keep_view : arena_take_view)(
                                    arena, IN_HOST, sketches ? "norms and sketch" : "norms", REAL64,
                                    sketched + SUMMARY_FACTS + 2 * side + 3 * equations, 1)};
    double *data = summary->all.data;
    if (!data)
        return;
    summary->sketch = view_of(sketches ? data : NULL, double_of(type), SKETCH_ROWS, cols);
    summary->facts = data + sketched;
    summary->units = summary->facts + SUMMARY_FACTS;
    summary->per_unit = summary->units + side;
    if (equations) {
        summary->row_sums = summary->per_unit + side;
        summary->row_squares = summary->row_sums + rows;
        summary->diagonal = summary->row_squares + rows;
    }
    for (int at = 0; at < LOCKS; at++)
        pthread_mutex_init(&locks[at], NULL);
    for (int at = 0; at < SKETCH_ROWS * PERIOD; at++)
        table_by_rows[at % PERIOD][at / PERIOD] = table[at / PERIOD][at % PERIOD] =
            random_weight(3, at);
}

struct patch {
    int64_t row, col, rows, cols; /* within A, and within one cell of the grid */
    double row_sums[PATCH_ROWS], row_squares[PATCH_ROWS];
    double col_sums[PATCH_COLS], col_squares[PATCH_COLS];
    double sketch[2][PATCH_COLS][SKETCH_ROWS]; /* real and imaginary */
    double repeats[PATCH_ROWS / PERIOD][SKETCH_ROWS];
    int64_t parts;
};

/* A real strip at (row, col) of the patch, within one repeat of the table. */
VECTORIZED static void add_strip(struct patch *patch, int part, int64_t row, int64_t col,
                                 struct view strip)
{
    double *sums = patch->row_sums + row, *squares = patch->row_squares + row;
    const double *w = &table[0][(patch->row + row) % PERIOD];
    const double *times = patch->repeats[(patch->row + row) % PATCH_ROWS / PERIOD];
    for (int64_t line = 0; line < strip.cols; line++) {
        const double *values = column_of(strip, line);
        double sum = 0, square = 0, s0 = 0, s1 = 0, s2 = 0, s3 = 0, s4 = 0, s5 = 0, s6 = 0, s7 = 0;
#pragma omp simd reduction(+ : sum, square, s0, s1, s2, s3, s4, s5, s6, s7)
        for (int64_t i = 0; i < strip.rows; i++) {
            double a = values[i];
            sum += fabs(a), sums[i] += fabs(a), square += a * a, squares[i] += a * a;
            s0 += a * w[i], s1 += a * w[i + PERIOD];
            s2 += a * w[i + 2 * PERIOD], s3 += a * w[i + 3 * PERIOD];
            s4 += a * w[i + 4 * PERIOD], s5 += a * w[i + 5 * PERIOD];
            s6 += a * w[i + 6 * PERIOD], s7 += a * w[i + 7 * PERIOD];
        }
        const double found[SKETCH_ROWS] = {s0, s1, s2, s3, s4, s5, s6, s7};
        for (int k = 0; k < SKETCH_ROWS; k++)
            patch->sketch[part][col + line][k] += times[k] * found[k];
        patch->col_sums[col + line] += sum;
        patch->col_squares[col + line] += square;
    }
}

typedef double sketch_vector
    __attribute__((vector_size(SKETCH_ROWS * sizeof(double)), aligned(sizeof(double))));

/* The same for a strip of rows, given as its columns, from `row` of the patch on. */
VECTORIZED static void add_rows(struct patch *patch, int part, int64_t row, struct view strip)
{
    sketch_vector w[STRIP_ROWS] = {{0}};
    const double *lines[STRIP_ROWS];
    for (int64_t line = 0; line < STRIP_ROWS; line++)
        lines[line] = column_of(strip, line < strip.cols ? line : 0);
    for (int64_t line = 0; line < strip.cols; line++) {
        const double *values = lines[line];
        double sum = 0, square = 0;
#pragma omp simd reduction(+ : sum, square)
        for (int64_t i = 0; i < strip.rows; i++) {
            double a = values[i];
            sum += fabs(a), patch->col_sums[i] += fabs(a);
            square += a * a, patch->col_squares[i] += a * a;
        }
        patch->row_sums[row + line] += sum;
        patch->row_squares[row + line] += square;
        int64_t at = patch->row + row + line;
        w[line] = *(const sketch_vector *)table_by_rows[at % PERIOD] *
                  *(const sketch_vector *)patch->repeats[at % PATCH_ROWS / PERIOD];
    }
    for (int64_t i = 0; i < strip.rows; i++) {
        sketch_vector *sum = (sketch_vector *)patch->sketch[part][i];
        *sum +=
            (w[0] * lines[0][i] + w[1] * lines[1][i] + w[2] * lines[2][i] + w[3] * lines[3][i]) +
            (w[4] * lines[4][i] + w[5] * lines[5][i] + w[6] * lines[6][i] + w[7] * lines[7][i]);
    }
}

/* One part of each entry of a block, as real doubles times `sign`. */
static struct view part_of(struct view block, int part, double sign, double *room)
{
    if (block.type == REAL64)
        return block;
    struct view to = view_of(room, REAL64, block.rows, block.cols);
    int64_t parts = parts_of(block);
    for (int64_t col = 0; col < to.cols; col++) {
        int64_t first = col * parts * block.stride + part;
        if (element_is_double(block.type))
            for (int64_t row = 0; row < to.rows; row++)
                *room++ = sign * ((const double *)block.data)[first + row * parts];
        else
            for (int64_t row = 0; row < to.rows; row++)
                *room++ = sign * ((const float *)block.data)[first + row * parts];
    }
    return to;
}

static struct view block_of(struct view whole, bool adjoint, int64_t row, int64_t col, int64_t rows,
                            int64_t cols)
{
    return adjoint ? view_block(whole, col, row, cols, rows)
                   : view_block(whole, row, col, rows, cols);
}

static void sum_patch(struct patch *patch, bool adjoint, struct view values)
{
    double room[PERIOD * STRIP_COLS];
    for (int64_t row = 0; adjoint && row < patch->rows; row += STRIP_ROWS) {
        struct view strip = view_cols(values, row, min64(STRIP_ROWS, patch->rows - row));
        for (int part = 0; part < parts_of(values); part++)
            add_rows(patch, part, row, part_of(strip, part, part ? -1 : 1, room));
    }
    for (int64_t col = 0; !adjoint && col < patch->cols; col += STRIP_COLS)
        for (int64_t row = 0, rows; row < patch->rows; row += rows) {
            rows = min64(PERIOD - (patch->row + row) % PERIOD, patch->rows - row);
            struct view strip =
                view_block(values, row, col, rows, min64(STRIP_COLS, patch->cols - col));
            for (int part = 0; part < parts_of(values); part++)
                add_strip(patch, part, row, col, part_of(strip, part, 1, room));
        }
}

VECTORIZED static uint64_t hash_run(const double *values, double sign, const uint64_t *weights,
                                    int64_t first, int64_t end)
{
    uint64_t sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = first; i < end; i++) {
        union {
            double value;
            uint64_t bits;
        } entry = {sign * values[i] + 0.0}; /* the sum makes a negative zero positive */
        sum += (entry.bits ^ entry.bits >> 32) * weights[i];
    }
    return sum;
}

/* Each entry is weighed by an odd number for its row and one for its column, so a single one that
 * differs from its mirror image always shows. `values` is at (row, col) of A or of its adjoint. */
static uint64_t asymmetry_of(struct view values, int64_t row, int64_t col)
{
    uint64_t weights[PATCH_ROWS], sum = 0;
    double room[PATCH_ROWS];
    for (int64_t i = 0; i < values.rows; i++)
        weights[i] = random_bits(5, row + i) | 1;
    for (int64_t line = 0; line < values.cols; line++)
        for (int part = 0; part < parts_of(values); part++) {
            const double *run = part_of(view_cols(values, line, 1), part, 1, room).data;
            int64_t above = max64(0, min64(values.rows, col + line - row));
            /* The diagonal's real part is free, and its imaginary part must be zero. */
            int64_t below = max64(0, min64(values.rows, col + line - row + !part));
            sum += (hash_run(run, 1, weights, below, values.rows) -
                    hash_run(run, part ? -1 : 1, weights, 0, above)) *
                   (random_bits(5, col + line) | 1) * (1 + 2 * random_bits(6, part));
        }
    return sum;
}

VECTORIZED static void add_run(double *sums, const double *values, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        sums[i] += values[i];
}

static pthread_mutex_t *lock_for(int64_t cell)
{
    pthread_mutex_lock(&locks[cell % LOCKS]);
    return &locks[cell % LOCKS];
}

static void merge_rows(struct summary *summary, struct patch *patch, bool adjoint,
                       struct view values)
{
    int64_t first = max64(patch->row, patch->col),
            end = min64(patch->row + patch->rows, patch->col + patch->cols);
    pthread_mutex_t *lock = lock_for(patch->row / PATCH_ROWS);
    if (summary->rows < summary->cols) {
        add_run(summary->units + patch->row, patch->row_squares, patch->rows);
        add_run(summary->per_unit + patch->row, patch->row_sums, patch->rows);
    }
    for (int64_t at = first; summary->row_sums && at < end; at++) {
        int64_t i = at - patch->row;
        double complex value = view_get(block_of(values, adjoint, i, at - patch->col, 1, 1), 0, 0);
        double size = summary->diagonal[at] = fabs(creal(value)) + fabs(cimag(value));
        /* The margins cover what cancels. */
        patch->row_sums[i] = larger(0, patch->row_sums[i] - size * (1 + 1e-12));
        patch->row_squares[i] -= pow(cabs(value), 2) * (1 - 1e-12);
    }
    if (summary->row_sums) {
        add_run(summary->row_sums + patch->row, patch->row_sums, patch->rows);
        add_run(summary->row_squares + patch->row, patch->row_squares, patch->rows);
    }
    pthread_mutex_unlock(lock);
}

static void merge_columns(struct summary *summary, const struct patch *patch)
{
    pthread_mutex_t *lock = lock_for(patch->col / PATCH_COLS);
    if (summary->rows >= summary->cols) {
        add_run(summary->units + patch->col, patch->col_squares, patch->cols);
        add_run(summary->per_unit + patch->col, patch->col_sums, patch->cols);
    }
    double *sums = summary->sketch.data ? column_of(summary->sketch, patch->col) : NULL;
    if (sums && patch->parts == 1)
        add_run(sums, patch->sketch[0][0], patch->cols * SKETCH_ROWS);
    for (int64_t at = 0; sums && patch->parts == 2 && at < 2 * patch->cols * SKETCH_ROWS; at++)
        sums[at] += patch->sketch[at % 2][at / 2 / SKETCH_ROWS][at / 2 % SKETCH_ROWS];
    pthread_mutex_unlock(lock);
}

/* Clears only as much as the patch uses. */
static void start_patch(struct patch *patch, struct share rows, struct share cols, int64_t parts)
{
    patch->row = rows.first, patch->rows = rows.count;
    patch->col = cols.first, patch->cols = cols.count;
    patch->parts = parts;
    memset(patch->row_sums, 0, rows.count * sizeof(double));
    memset(patch->row_squares, 0, rows.count * sizeof(double));
    memset(patch->col_sums, 0, cols.count * sizeof(double));
    memset(patch->col_squares, 0, cols.count * sizeof(double));
    for (int part = 0; part < parts; part++)
        memset(patch->sketch[part], 0, cols.count * SKETCH_ROWS * sizeof(double));
    for (int64_t row = rows.first / PERIOD * PERIOD; row < rows.first + rows.count; row += PERIOD)
        for (int k = 0; k < SKETCH_ROWS; k++)
            patch->repeats[row % PATCH_ROWS / PERIOD][k] = repeat_weight(row, k);
}

static struct share part_in_cell(struct share lines, int64_t cell, int64_t size)
{
    int64_t first = max64(lines.first, cell * size);
    return (struct share){first, min64(lines.first + lines.count, (cell + 1) * size) - first};
}

void summary_add(struct summary *summary, bool adjoint, int64_t row, int64_t col, struct view block,
                 int threads)
{
    struct share rows = {adjoint ? col : row, adjoint ? block.cols : block.rows};
    struct share cols = {adjoint ? row : col, adjoint ? block.rows : block.cols};
    int64_t end_down = divide_up(rows.first + rows.count, PATCH_ROWS),
            end_across = divide_up(cols.first + cols.count, PATCH_COLS);
#pragma omp parallel for collapse(2) num_threads(threads) if (threads > 1)
    for (int64_t down = rows.first / PATCH_ROWS; down < end_down; down++)
        for (int64_t across = cols.first / PATCH_COLS; across < end_across; across++) {
            struct patch patch;
            start_patch(&patch, part_in_cell(rows, down, PATCH_ROWS),
                        part_in_cell(cols, across, PATCH_COLS), parts_of(block));
            struct view values = block_of(block, adjoint, patch.row - rows.first,
                                          patch.col - cols.first, patch.rows, patch.cols);
            sum_patch(&patch, adjoint, values);
            if (summary->watches_symmetry)
                summary->asymmetry += asymmetry_of(values, adjoint ? patch.col : patch.row,
                                                   adjoint ? patch.row : patch.col);
            merge_rows(summary, &patch, adjoint, values);
            merge_columns(summary, &patch);
        }
#pragma omp atomic seq_cst
    summary->facts[SUMMARY_ENTRIES] += (double)rows.count * (double)cols.count;
}

/* In halves, whose sums doubles hold exactly. */
static int gather_asymmetry(struct summary *summary, struct ranks *ranks)
{
    double halves[] = {(uint32_t)summary->asymmetry, (double)(summary->asymmetry >> 32)};
    TRY(ranks_sum(ranks, halves, 2, REAL64));
    summary->asymmetry = (uint64_t)halves[0] + ((uint64_t)halves[1] << 32);
    return STATUS_OK;
}

static int finish(struct summary *summary, struct ranks *ranks)
{
    int64_t side = min64(summary->rows, summary->cols);
    double mass = 0, fullness = INFINITY;
    TRY(ranks_sum(ranks, summary->all.data, summary->all.rows, REAL64));
    if (summary->watches_symmetry)
        TRY(gather_asymmetry(summary, ranks));
    for (int64_t line = 0; line < side; line++) {
        /* Where the squares left double's range, the 1-norm stands in. */
        double sum = summary->per_unit[line], square = summary->units[line];
        summary->units[line] = square > 1e-290 && square < 1e290 ? sqrt(square) : sum;
        summary->per_unit[line] = 1 / summary->units[line];
        mass += ratio(sum, summary->units[line]);
    }
    for (int64_t row = 0; summary->row_sums && row < summary->rows; row++) {
        double sum = summary->row_sums[row], *square = &summary->row_squares[row];
        /* A complex magnitude's square is up to twice the entry's. */
        if (sum > 0)
            fullness = fmin(fullness, sum * sum / *square / (double)parts_of(summary->sketch));
        *square += summary->diagonal[row] * summary->diagonal[row];
    }
    summary->facts[SUMMARY_NORM] =
        fmax(1, mass / sqrt((double)summary->rows * (double)summary->cols));
    summary->facts[SUMMARY_FULLNESS] = isfinite(fullness) ? fullness : 0;
    summary->finished = true;
    return STATUS_OK;
}

int summary_gather(struct summary *summary, struct ranks *ranks)
{
    if (summary->finished)
        return STATUS_OK;
    double entries;
#pragma omp atomic read seq_cst
    entries = summary->facts[SUMMARY_ENTRIES];
    TRY(ranks_sum(ranks, &entries, 1, REAL64));
    return entries == (double)summary->rows * (double)summary->cols ? finish(summary, ranks)
                                                                    : STATUS_OK;
}

static inline void add_entry(void *context, int64_t row, int64_t col, double size)
{
    struct summary *summary = context;
    int64_t line = summary->rows < summary->cols ? row : col;
    summary->units[line] += size * size;
    summary->per_unit[line] += size;
}

struct passing {
    struct summary *summary;
    int threads;
};

static void add_block(void *context, const struct matrix_block *block)
{
    const struct passing *passing = context;
    bool adjoint = block->adjoint;
    if (block->starts)
        visit_entries(block, add_entry, passing->summary);
    else
        summary_add(passing->summary, adjoint, adjoint ? block->col : block->row,
                    adjoint ? block->row : block->col, block->values, passing->threads);
}

int summary_complete(struct summary *summary, struct linear_operator *matrix)
{
    TRY(summary_gather(summary, matrix->ranks));
    if (summary->finished)
        return STATUS_OK;
    view_zero(summary->all);
    summary->asymmetry = 0;
    TRY(matrix->visit(matrix, operator_band(matrix, 0), add_block,
                      &(struct passing){summary, matrix->threads}));
    return finish(summary, matrix->ranks);
}

/* Products of two entries, and the inverse of one such, must stay well in range. */
bool size_is_in_range(double size, enum element type)
{
    double limit = element_is_double(type) ? 0x1p250 : 0x1p30;
    return size > 1 / limit && size < limit;
}

static double spread_of(const double *sizes, int64_t count)
{
    double least = INFINITY, most = 0;
    for (int64_t i = 0; i < count; i++) {
        least = fmin(least, sizes[i]);
        most = larger(most, sizes[i]);
    }
    return least > 0 ? ratio(most, least) : INFINITY;
}

double summary_spread(const struct summary *summary)
{
    return spread_of(summary->units, min64(summary->rows, summary->cols));
}

bool summary_needs_scaling(const struct summary *summary, enum element type)
{
    int64_t side = min64(summary->rows, summary->cols);
    for (int64_t line = 0; line < side; line++)
        if (!size_is_in_range(summary->units[line], type))
            return true;
    /* A large column can hide the rows' units. */
    if (summary->rows == summary->cols && summary_spread(summary) > cbrt(1 / element_epsilon(type)))
        return true;
    return summary->row_sums && sqrt(spread_of(summary->row_squares, side)) > BALANCED_SPREAD;
}

bool summary_foresees_scaling(struct summary *summary, int64_t cols)
{
    if (summary->finished || summary->rows != summary->cols)
        return false;
    double least = INFINITY, most = 0;

    /* A row has shown its size once its diagonal has passed, unless that is its small entry. */
    for (int64_t first = 0; first < summary->rows; first += PATCH_ROWS) {
        pthread_mutex_t *lock = lock_for(first / PATCH_ROWS);
        for (int64_t row = first; row < min64(first + PATCH_ROWS, summary->rows); row++) {
            double size = summary->row_sums[row] + summary->diagonal[row];
            most = fmax(most, size);
            if (row < cols && summary->diagonal[row] > 0)
                least = fmin(least, size);
        }
        pthread_mutex_unlock(lock);
    }

    return most > BALANCED_SPREAD * BALANCED_SPREAD * least;
}

/* sum += the combination of `count` vectors, `step` doubles apart, by values `parts` apart. */
VECTORIZED static void combine(sketch_vector *sum, const double *vectors, int64_t step,
                               const double *values, int64_t parts, int64_t count)
{
    sketch_vector even = {0}, odd = {0};
    for (int64_t i = 0; i < count; i += 2) {
        even += *(const sketch_vector *)(vectors + i * step) * values[i * parts];
        if (i + 1 < count)
            odd += *(const sketch_vector *)(vectors + (i + 1) * step) * values[(i + 1) * parts];
    }
    *sum += even + odd;
}

double summary_residual(const struct summary *summary, struct view b, struct view x, int64_t col)
{
    int64_t parts = parts_of(b);
    double sums[2][SKETCH_ROWS] = {{0}};
    for (int64_t row = 0; row < b.rows; row += PERIOD)
        for (int64_t part = 0; part < parts; part++) {
            sketch_vector run = {0};
            combine(&run, table_by_rows[0], SKETCH_ROWS, column_of(b, col) + row * parts + part,
                    parts, min64(PERIOD, b.rows - row));
            for (int k = 0; k < SKETCH_ROWS; k++)
                sums[part][k] += repeat_weight(row, k) * run[k];
        }
    /* In runs, so that the sum's own rounding does not grow with the order. */
    for (int64_t row = 0; row < x.rows; row += PERIOD) {
        sketch_vector by_part[2][2] = {{{0}}};
        for (int64_t at = 0; at < parts * parts; at++)
            combine(&by_part[at / 2][at % 2],
                    column_of(summary->sketch, row) + at % 2 * SKETCH_ROWS, SKETCH_ROWS * parts,
                    column_of(x, col) + row * parts + at / 2, parts, min64(PERIOD, x.rows - row));
        double by_real[2 * SKETCH_ROWS], by_imaginary[2 * SKETCH_ROWS];
        memcpy(by_real, by_part[0], sizeof by_real);
        memcpy(by_imaginary, by_part[1], sizeof by_imaginary);
        for (int64_t k = 0; k < SKETCH_ROWS; k++) {
            sums[0][k] -= by_real[k * parts] - by_imaginary[2 * k + 1];
            sums[1][k] -= parts == 2 ? by_real[2 * k + 1] + by_imaginary[2 * k] : 0;
        }
    }
    return column_norm(view_of(sums, REAL64, 2 * SKETCH_ROWS, 1), 0, UNWEIGHTED) /
           sqrt(SKETCH_ROWS);
}

/* By Cauchy and Schwarz, any fullness / 4 entries of a row hold at most half of its 1-norm. So if
 * no more entries of x than that are under some size, half of the row meets entries over it. */
static inline __attribute__((always_inline)) double least_terms(const struct summary *summary,
                                                                struct view b, struct view x,
                                                                int64_t col, bool is_complex)
{
    const double *rhs = column_of(b, col), *solution = column_of(x, col);
    double size = column_max(x, col, UNWEIGHTED), least = INFINITY;
    for (int attempt = 0;; attempt++) {
        int64_t under = 0;
        size = attempt < 3 ? size / 64 : 0;
#pragma omp simd reduction(+ : under)
        for (int64_t row = 0; row < x.rows; row++)
            under += magnitude(solution, row, is_complex) < size;
        if ((double)under <= summary->facts[SUMMARY_FULLNESS] / 4 || size == 0)
            break;
    }
#pragma omp simd reduction(min : least)
    for (int64_t row = 0; row < b.rows; row++) {
        double given = magnitude(rhs, row, is_complex);
        double terms = summary->row_sums[row] / 2 * size +
                       summary->diagonal[row] * magnitude(solution, row, is_complex);
        terms = given + (terms > given ? terms : given);
        least = terms < least ? terms : least;
    }
    return least;
}

VECTORIZED double summary_least_terms(const struct summary *summary, struct view b, struct view x,
                                      int64_t col)
{
    return element_is_complex(b.type) ? least_terms(summary, b, x, col, true)
                                      : least_terms(summary, b, x, col, false);
}
