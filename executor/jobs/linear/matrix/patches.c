/* Adding dense blocks to a summary, from any number of threads. */
#include "jobs/linear/matrix/summary.h"

#include "base/sizes.h"
#include "base/vectorized.h"
#include "jobs/linear/matrix/asymmetry.h"
#include "jobs/linear/matrix/scaling.h"
#include "jobs/linear/matrix/sketch.h"
#include "jobs/linear/matrix/vectors.h"
#include "matrix/source.h"

#include <complex.h>
#include <pthread.h>
#include <string.h>

/* A thread sums a patch on its own, a strip at a time, and then adds it to the summary. */
enum { PATCH_ROWS = 4 * PERIOD, PATCH_COLS = 256, STRIP_COLS = 16, STRIP_ROWS = 8 };
_Static_assert((int)PATCH_ROWS <= ASYMMETRY_ROWS, "a patch is checked in one call");

/* Patches lie on a grid. Each lock guards some of its rows and columns. */
enum { LOCKS = 61 };
__extension__ static pthread_mutex_t locks[LOCKS] = {[0 ... LOCKS - 1] = PTHREAD_MUTEX_INITIALIZER};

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
    const double *w = &sketch_table[0][(patch->row + row) % PERIOD];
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
        w[line] = *(const sketch_vector *)sketch_by_rows[at % PERIOD] *
                  *(const sketch_vector *)patch->repeats[at % PATCH_ROWS / PERIOD];
    }
    for (int64_t i = 0; i < strip.rows; i++) {
        sketch_vector *sum = (sketch_vector *)patch->sketch[part][i];
        *sum +=
            (w[0] * lines[0][i] + w[1] * lines[1][i] + w[2] * lines[2][i] + w[3] * lines[3][i]) +
            (w[4] * lines[4][i] + w[5] * lines[5][i] + w[6] * lines[6][i] + w[7] * lines[7][i]);
    }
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
        double complex value =
            view_get(block_part(values, adjoint, i, at - patch->col, 1, 1), 0, 0);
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
            patch->repeats[row % PATCH_ROWS / PERIOD][k] = sketch_repeat(row, k);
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
            struct view values = block_part(block, adjoint, patch.row - rows.first,
                                            patch.col - cols.first, patch.rows, patch.cols);
            sum_patch(&patch, adjoint, values);
            if (summary->watches_symmetry)
                summary->asymmetry += asymmetry_hash(values, adjoint ? patch.col : patch.row,
                                                     adjoint ? patch.row : patch.col);
            merge_rows(summary, &patch, adjoint, values);
            merge_columns(summary, &patch);
        }
#pragma omp atomic seq_cst
    summary->facts[SUMMARY_ENTRIES] += (double)rows.count * (double)cols.count;
}

/* Of the squared 2-norms of rows that have passed whole, if only as their mirror images. */
static double spread_of_whole_rows(const struct summary *summary, bool adjoint, int64_t count)
{
    double least = INFINITY, most = 0;
    for (int64_t row = 0; row < count; row++) {
        double square = adjoint ? summary->row_squares[row] + pow(summary->diagonal[row], 2)
                                : summary->units[row];
        least = fmin(least, square);
        most = fmax(most, square);
    }
    return most / least;
}

bool summary_foresees_scaling(struct summary *summary, bool adjoint, int64_t count)
{
    if (summary->finished || summary->rows != summary->cols)
        return false;
    if ((adjoint || summary->watches_symmetry) &&
        spread_of_whole_rows(summary, adjoint, count) > BALANCED_SPREAD * BALANCED_SPREAD)
        return true;
    double least = INFINITY, most = 0;

    /* A row has shown its size once its diagonal has passed, unless that is its small entry. */
    for (int64_t first = 0; first < summary->rows; first += PATCH_ROWS) {
        pthread_mutex_t *lock = lock_for(first / PATCH_ROWS);
        for (int64_t row = first; row < min64(first + PATCH_ROWS, summary->rows); row++) {
            double size = summary->row_sums[row] + summary->diagonal[row];
            most = fmax(most, size);
            if (row < count && summary->diagonal[row] > 0)
                least = fmin(least, size);
        }
        pthread_mutex_unlock(lock);
    }

    return most > BALANCED_SPREAD * BALANCED_SPREAD * least;
}
