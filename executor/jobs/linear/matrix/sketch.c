/* What a summary tells of a solution: its residual, and the least terms of an equation. And how
 * far A is from hermitian. */
#include "jobs/linear/matrix/sketch.h"

#include "base/sizes.h"
#include "base/vectorized.h"
#include "jobs/linear/matrix/vectors.h"

#include <complex.h>
#include <string.h>

double sketch_table[SKETCH_ROWS][PERIOD], sketch_by_rows[PERIOD][SKETCH_ROWS];

/* With a mean square of 1. */
static double random_weight(uint64_t key, uint64_t index)
{
    return random_entry(key, index) * sqrt(12. / 13);
}

double sketch_repeat(int64_t row, int k)
{
    return random_weight(4, row / PERIOD * SKETCH_ROWS + k);
}

void sketch_prepare(void)
{
    for (int at = 0; at < SKETCH_ROWS * PERIOD; at++)
        sketch_by_rows[at % PERIOD][at / PERIOD] = sketch_table[at / PERIOD][at % PERIOD] =
            random_weight(3, at);
}

/* Each entry of W (A - A^H) W^T off the diagonal has about the size of that difference. */
bool summary_is_hermitian(const struct summary *summary)
{
    if (!summary->asymmetry || summary->asymmetry_allowed == 0)
        return !summary->asymmetry;
    double complex skew[SKETCH_ROWS][SKETCH_ROWS] = {{0}};
    for (int64_t col = 0; col < summary->cols; col++)
        for (int k = 0; k < SKETCH_ROWS; k++) {
            double weight = sketch_table[k][col % PERIOD] * sketch_repeat(col, k);
            for (int row = 0; row < SKETCH_ROWS; row++) {
                double complex term = view_get(summary->sketch, row, col) * weight;
                skew[row][k] += term;
                skew[k][row] -= conj(term);
            }
        }
    struct view all = view_of(skew, COMPLEX128, (int64_t)SKETCH_ROWS * SKETCH_ROWS, 1);
    struct view units = view_of(summary->units, REAL64, summary->cols, 1);
    return column_norm(all, 0, UNWEIGHTED) / SKETCH_ROWS / column_norm(units, 0, UNWEIGHTED) <
           summary->asymmetry_allowed;
}

/* sum += the combination of `count` vectors, `step` doubles apart, by values `parts` apart. */
VECTORIZED static void combine(sketch_vector *sum, const double *vectors, int64_t step,
                               const double *values, int64_t parts, int64_t count)
{
    double sums[4][SKETCH_ROWS] = {{0}};
    int64_t i = 0;
    for (; i + 4 <= count; i += 4)
#pragma GCC unroll 4
        for (int chain = 0; chain < 4; chain++)
#pragma omp simd
            for (int k = 0; k < SKETCH_ROWS; k++)
                sums[chain][k] += vectors[(i + chain) * step + k] * values[(i + chain) * parts];
    for (; i < count; i++)
        for (int k = 0; k < SKETCH_ROWS; k++)
            sums[0][k] += vectors[i * step + k] * values[i * parts];
    for (int k = 0; k < SKETCH_ROWS; k++)
        (*sum)[k] += (sums[0][k] + sums[1][k]) + (sums[2][k] + sums[3][k]);
}

double summary_residual(const struct summary *summary, struct view b, struct view x, int64_t col)
{
    int64_t parts = parts_of(b);
    double sums[2][SKETCH_ROWS] = {{0}};
    for (int64_t row = 0; row < b.rows; row += PERIOD)
        for (int64_t part = 0; part < parts; part++) {
            sketch_vector run = {0};
            combine(&run, sketch_by_rows[0], SKETCH_ROWS, column_of(b, col) + row * parts + part,
                    parts, min64(PERIOD, b.rows - row));
            for (int k = 0; k < SKETCH_ROWS; k++)
                sums[part][k] += sketch_repeat(row, k) * run[k];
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
INLINE double least_terms(const struct summary *summary, struct view b, struct view x, int64_t col,
                          bool is_complex)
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
