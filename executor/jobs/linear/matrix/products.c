#include "jobs/linear/matrix/products.h"

#include "base/sizes.h"
#include "base/status.h"
#include "base/vectorized.h"
#include "jobs/linear/matrix/vectors.h"

#include <string.h>

/* Partial sums of a dot product; and the entries that a thread updates from line after line. */
enum { LANES = 32, STRIP = 512, EXCHANGED = 4096 };
/* Sparse rows that are multiplied together. */
enum { LEAST_SHIFTED = 8, MOST_SHIFTED = 128 };

VECTORIZED void doubled_add_view(struct doubled to, struct view from)
{
    for (int64_t col = 0; col < to.high.cols; col++) {
        double *high = column_of(to.high, col), *low = column_of(to.low, col);
        const double *values = column_of(from, col);
        int64_t count = to.high.rows * parts_of(to.high);
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            doubled_merge(&high[i], &low[i], values[i], 0);
    }
}

/* MPI's own sum would round. */
VECTORIZED int doubled_sum(struct ranks *ranks, struct doubled values)
{
    int64_t total = values.high.rows * values.high.cols * parts_of(values.high);
    double *high = values.high.data, *low = values.low.data;
    for (int64_t at = 0; ranks && at < total; at += EXCHANGED) {
        double own[EXCHANGED], sent[EXCHANGED];
        int64_t count = min64(EXCHANGED, total - at);
        memcpy(own, high + at, count * sizeof *own);
        memset(high + at, 0, count * sizeof *own);
        TRY(ranks_sum(ranks, low + at, count, REAL64));
        for (int root = 0; root < ranks_size(ranks); root++) {
            memcpy(sent, own, count * sizeof *own);
            TRY(ranks_broadcast(ranks, sent, count * sizeof *sent, root));
            for (int64_t i = 0; i < count; i++)
                doubled_add(&high[at + i], &low[at + i], sent[i]);
        }
    }
#pragma omp simd
    for (int64_t i = 0; i < total; i++)
        doubled_merge(&high[i], &low[i], 0, 0);
    return STATUS_OK;
}

/* A run of a vector, as pointers to its first entry. */
struct run_of {
    double *high, *low, *sizes;
};

INLINE struct run_of run_at(struct doubled vector, struct view sizes, int64_t row, int64_t col)
{
    int64_t at = row * parts_of(vector.high);
    return (struct run_of){column_of(vector.high, col) + at, column_of(vector.low, col) + at,
                           sizes.data ? column_of(sizes, col) + row : NULL};
}

INLINE void add_product(double *high, double *low, double a, double x, double x_low)
{
    double product = a * x;
    *low += fma(a, x_low, fma(a, x, -product));
    doubled_add(high, low, product);
}

/* to[i] += a by[j], where a is real + i imaginary. Returns |a| |by[j]|. */
INLINE double add_term(struct run_of to, int64_t i, double real, double imaginary, struct run_of by,
                       int64_t j, bool is_complex)
{
    if (!is_complex) {
        add_product(&to.high[i], &to.low[i], real, by.high[j], by.low[j]);
        return fabs(real * by.high[j]);
    }
    i *= 2, j *= 2;
    add_product(&to.high[i], &to.low[i], real, by.high[j], by.low[j]);
    add_product(&to.high[i], &to.low[i], -imaginary, by.high[j + 1], by.low[j + 1]);
    add_product(&to.high[i + 1], &to.low[i + 1], real, by.high[j + 1], by.low[j + 1]);
    add_product(&to.high[i + 1], &to.low[i + 1], imaginary, by.high[j], by.low[j]);
    return (fabs(real) + fabs(imaginary)) * (fabs(by.high[j]) + fabs(by.high[j + 1]));
}

struct multiplying {
    const struct product *product;
    int64_t first_row; /* of the band */
    int threads;
    double imaginary_sign; /* what the stored imaginary parts are multiplied by */
};

/* to[i] += line[i] by[step x i] */
INLINE void add_terms(const struct multiplying *self, struct run_of to, const double *line,
                      int64_t count, struct run_of by, int64_t step, bool is_complex)
{
    double sign = self->product->sign, imaginary_sign = self->imaginary_sign;
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to.sizes[i] +=
            add_term(to, i, sign * line[i << is_complex],
                     is_complex ? imaginary_sign * line[2 * i + 1] : 0, by, step * i, is_complex);
}

/* Each line adds a multiple of itself to `to`. */
VECTORIZED static void add_multiples(const struct multiplying *self, struct view lines,
                                     struct run_of to, struct run_of by)
{
    double unwanted[STRIP] = {0};
    to.sizes = to.sizes ? to.sizes : unwanted;
    for (int64_t line = 0; line < lines.cols; line++) {
        double high[2], low[2];
        memcpy(high, by.high + line * parts_of(lines), parts_of(lines) * sizeof *high);
        memcpy(low, by.low + line * parts_of(lines), parts_of(lines) * sizeof *low);
        struct run_of times = {high, low, NULL};
        if (element_is_complex(lines.type))
            add_terms(self, to, column_of(lines, line), lines.rows, times, 0, true);
        else
            add_terms(self, to, column_of(lines, line), lines.rows, times, 0, false);
    }
}

/* The line's dot product with `by` goes to the first entry of `to`. */
VECTORIZED static void add_dot(const struct multiplying *self, struct view line, struct run_of to,
                               struct run_of by)
{
    double high[2 * LANES] = {0}, low[2 * LANES] = {0}, sizes[LANES] = {0};
    struct run_of lanes = {high, low, sizes};
    int64_t parts = parts_of(line);
    for (int64_t at = 0; at < line.rows; at += LANES) {
        const double *values = column_of(line, 0) + at * parts;
        struct run_of rest = {by.high + at * parts, by.low + at * parts, NULL};
        if (parts == 2)
            add_terms(self, lanes, values, min64(LANES, line.rows - at), rest, 1, true);
        else
            add_terms(self, lanes, values, min64(LANES, line.rows - at), rest, 1, false);
    }
    for (int64_t lane = 0; lane < min64(LANES, line.rows); lane++) {
        for (int64_t part = 0; part < parts; part++) {
            to.low[part] += low[lane * parts + part];
            doubled_add(&to.high[part], &to.low[part], high[lane * parts + part]);
        }
        if (to.sizes)
            *to.sizes += sizes[lane];
    }
}

/* The entries of `by` and of `to` that a block starts at. */
static void find_starts(const struct multiplying *self, const struct matrix_block *block,
                        int64_t *by_row, int64_t *to_row)
{
    bool plain = self->product->op == PLAIN;
    *(plain ? to_row : by_row) = block->row - self->first_row;
    *(plain ? by_row : to_row) = block->col;
}

/* Threads split the entries of `to`. */
static void multiply_dense(const struct multiplying *self, const struct matrix_block *block)
{
    const struct product *product = self->product;
    struct view lines = block->values;
    bool dots = block->adjoint == (product->op == PLAIN);
    int64_t by_row, to_row, step = dots ? 1 : STRIP, count = dots ? lines.cols : lines.rows;
    find_starts(self, block, &by_row, &to_row);
#pragma omp parallel for num_threads(self->threads)
    for (int64_t at = 0; at < count; at += step)
        for (int64_t col = 0; col < product->to.high.cols; col++) {
            struct run_of to = run_at(product->to, product->sizes, to_row + at, col);
            struct run_of by = run_at(product->by, (struct view){0}, by_row, col);
            if (dots)
                add_dot(self, view_cols(lines, at, 1), to, by);
            else
                add_multiples(self, view_rows(lines, at, min64(step, count - at)), to, by);
        }
}

/* Overwrites a block's entries, column after column, by their magnitudes. */
static struct view take_magnitudes(struct view to, struct view from)
{
    to = view_of(to.data, REAL64, from.rows, from.cols);
    for (int64_t col = 0; col < from.cols; col++)
        for (int64_t row = 0; row < from.rows; row++)
            column_of(to, col)[row] = magnitude(column_of(from, col), row, parts_of(from) == 2);
    return to;
}

static void multiply_by_gemm(const struct multiplying *self, const struct matrix_block *block)
{
    const struct product *product = self->product;
    struct device *cpu = product->cpu;
    struct view lines = block->values;
    enum transform op = block->adjoint == (product->op == PLAIN) ? ADJOINT : PLAIN;
    int64_t by_row, to_row, depth = op == PLAIN ? lines.cols : lines.rows;
    int64_t rows = lines.rows + lines.cols - depth;
    find_starts(self, block, &by_row, &to_row);
    cpu->ops->multiply(cpu, LANE_COMPUTE, product->sign, op, lines, PLAIN,
                       view_rows(product->by.high, by_row, depth), 1,
                       view_rows(product->to.high, to_row, rows));
    cpu->ops->multiply(cpu, LANE_COMPUTE, 1, op, take_magnitudes(lines, lines), PLAIN,
                       view_rows(product->by_sizes, by_row, depth), 1,
                       view_rows(product->sizes, to_row, rows));
}

/* Counts the rows that are as long as the first. Returns whether they are many, and each is the one
 * before moved a column on, as a stencil's are. */
INLINE bool are_shifted(const int64_t *starts, const int32_t *columns, int64_t most, int64_t *rows)
{
    int64_t length = starts[1] - starts[0];
    for (*rows = 1; *rows < most && starts[*rows + 1] - starts[*rows] == length;)
        ++*rows;
    if (*rows < LEAST_SHIFTED)
        return false;
    int32_t differences = 0;
#pragma omp simd reduction(| : differences)
    for (int64_t entry = starts[1]; entry < starts[*rows]; entry++)
        differences |= columns[entry] - columns[entry - length] - 1;
    return !differences;
}

/* Those rows, a diagonal at a time. */
INLINE void multiply_shifted(const struct multiplying *self, const struct matrix_block *block,
                             int64_t row, int64_t rows, struct run_of to, struct run_of by)
{
    const int64_t *starts = block->starts + (row - block->row), length = starts[1] - starts[0];
    double line[MOST_SHIFTED];
    for (int64_t entry = starts[0]; entry < starts[1]; entry++) {
        const double *values = column_of(block->values, 0) + entry;
        int64_t col = block->columns[entry];
#pragma omp simd
        for (int64_t i = 0; i < rows; i++)
            line[i] = values[i * length] * block->row_scales[row + i] * block->col_scales[col + i];
        add_terms(self, (struct run_of){to.high + row, to.low + row, to.sizes + row}, line, rows,
                  (struct run_of){by.high + col, by.low + col, NULL}, 1, false);
    }
}

/* A plain product sums each row in registers. */
INLINE void multiply_rows(const struct multiplying *self, const struct matrix_block *block,
                          struct run_of to, struct run_of by, bool plain, bool is_complex)
{
    const double *values = block->values.data, *col_scales = block->col_scales;
    double sign = self->product->sign, imaginary_sign = self->imaginary_sign;
    for (int64_t row = block->row, unseen = row; row < block->row + block->rows; row++) {
        const int64_t *starts = block->starts + (row - block->row);
        if (plain && !is_complex && to.sizes && row >= unseen) {
            int64_t rows, most = min64(MOST_SHIFTED, block->row + block->rows - row);
            bool is_stencil = are_shifted(starts, block->columns, most, &rows);
            unseen = row + rows;
            if (is_stencil) {
                multiply_shifted(self, block, row, rows, to, by);
                row += rows - 1;
                continue;
            }
        }
        double row_scale = block->row_scales[row], high[2] = {0}, low[2] = {0}, sizes = 0;
        struct run_of sum = plain ? (struct run_of){high, low, &sizes} : to;
        for (int64_t entry = starts[0]; entry < starts[1]; entry++) {
            int64_t col = block->columns[entry], i = plain ? 0 : col, j = plain ? col : row;
            double real = values[entry << is_complex] * row_scale * col_scales[col],
                   imaginary = is_complex ? values[2 * entry + 1] * row_scale * col_scales[col] : 0;
            double size =
                add_term(sum, i, sign * real, imaginary_sign * imaginary, by, j, is_complex);
            if (sum.sizes)
                sum.sizes[i] += size;
        }
        for (int64_t part = 0; plain && part <= is_complex; part++) {
            int64_t at = (row << is_complex) + part;
            to.low[at] += low[part];
            doubled_add(&to.high[at], &to.low[at], high[part]);
        }
        if (plain && to.sizes)
            to.sizes[row] += sizes;
    }
}

VECTORIZED static void multiply_column(const struct multiplying *self,
                                       const struct matrix_block *block, int64_t col)
{
    const struct product *product = self->product;
    struct run_of to = run_at(product->to, product->sizes, 0, col);
    struct run_of by = run_at(product->by, (struct view){0}, 0, col);
    bool is_complex = element_is_complex(block->values.type);
    if (product->op != PLAIN)
        multiply_rows(self, block, to, by, false, is_complex);
    else if (is_complex)
        multiply_rows(self, block, to, by, true, true);
    else
        multiply_rows(self, block, to, by, true, false);
}

static void multiply_block(void *context, const struct matrix_block *block)
{
    struct multiplying *self = context;
    const struct product *product = self->product;
    self->imaginary_sign =
        block->adjoint == (product->op == PLAIN) ? -product->sign : product->sign;
    if (block->starts)
        for (int64_t col = 0; col < product->to.high.cols; col++)
            multiply_column(self, block, col);
    else if (product->by_sizes.data)
        multiply_by_gemm(self, block);
    else
        multiply_dense(self, block);
}

int operator_multiply(struct linear_operator *matrix, struct share band, struct product product)
{
    if (matrix->adjoint_of) {
        matrix = matrix->adjoint_of;
        band = operator_band(matrix, 0);
        product.op = product.op == PLAIN ? ADJOINT : PLAIN;
    }
    struct multiplying self = {&product, band.first, matrix->threads, 0};
    if (product.by_sizes.data)
        product.by_sizes = take_magnitudes(product.by_sizes, product.by.high);
    int status = matrix->visit(matrix, band, multiply_block, &self);
    /* The blocks are overwritten, so an operator must not hand them out again. */
    matrix->scaling->version += product.by_sizes.data != NULL;
    return status;
}
