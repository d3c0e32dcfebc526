#include "jobs/linear/norms.h"

#include "base/sizes.h"
#include "base/vectorized.h"

#include <complex.h>
#include <math.h>

static inline double magnitude(const double *values, int64_t index, bool is_complex)
{
    return is_complex ? fabs(values[2 * index]) + fabs(values[2 * index + 1]) : fabs(values[index]);
}

static inline double square(const double *values, int64_t index, bool is_complex)
{
    return is_complex ? values[2 * index] * values[2 * index] +
                            values[2 * index + 1] * values[2 * index + 1]
                      : values[index] * values[index];
}

/* Inlined with constant flags, so that each loop vectorises. */
static inline __attribute__((always_inline)) void add_column(struct view block, int64_t col,
                                                             struct sums sums, bool is_complex)
{
    const double *values = view_at(block, 0, col);
    double plain = 0, squared = 0;
#pragma omp simd reduction(+ : plain, squared)
    for (int64_t row = 0; row < block.rows; row++) {
        plain += magnitude(values, row, is_complex);
        squared += square(values, row, is_complex);
    }
    sums.plain[col] += plain;
    if (sums.squared)
        sums.squared[col] += squared;
}

VECTORIZED void sum_columns(struct view block, struct sums sums)
{
    for (int64_t col = 0; col < block.cols; col++)
        if (element_is_complex(block.type))
            add_column(block, col, sums, true);
        else
            add_column(block, col, sums, false);
}

static inline __attribute__((always_inline)) void
add_to_rows(const double *values, int64_t rows, struct sums sums, double scale, bool is_complex)
{
#pragma omp simd
    for (int64_t row = 0; row < rows; row++)
        sums.plain[row] += magnitude(values, row, is_complex);
    if (sums.squared) {
#pragma omp simd
        for (int64_t row = 0; row < rows; row++)
            sums.squared[row] += square(values, row, is_complex);
    }
    if (sums.scaled) {
#pragma omp simd
        for (int64_t row = 0; row < rows; row++)
            sums.scaled[row] += magnitude(values, row, is_complex) * scale;
    }
}

VECTORIZED void sum_rows(struct view block, struct sums sums, const double *column_sums)
{
    for (int64_t col = 0; col < block.cols; col++) {
        double scale = sums.scaled && column_sums[col] > 0 ? 1 / column_sums[col] : 0;
        if (element_is_complex(block.type))
            add_to_rows(view_at(block, 0, col), block.rows, sums, scale, true);
        else
            add_to_rows(view_at(block, 0, col), block.rows, sums, scale, false);
    }
}

struct sums sums_from(struct sums sums, int64_t index)
{
    return (struct sums){sums.plain + index, sums.squared ? sums.squared + index : NULL,
                         sums.scaled ? sums.scaled + index : NULL};
}

static double larger(double so_far, double value)
{
    return isnan(value) || value > so_far ? value : so_far;
}

double largest(const double *values, int64_t count)
{
    double found = 0;
    for (int64_t index = 0; index < count; index++)
        found = larger(found, values[index]);
    return found;
}

double column_max(struct view block, int64_t col)
{
    double found = 0;
    for (int64_t row = 0; row < block.rows; row++) {
        double complex value = view_get(block, row, col);
        found = larger(found, fabs(creal(value)) + fabs(cimag(value)));
    }
    return found;
}

double column_norm(struct view block, int64_t col)
{
    double scale = column_max(block, col), sum = 0;
    for (int64_t row = 0; row < block.rows && scale > 0; row++) {
        double complex value = view_get(block, row, col) / scale;
        sum += creal(value) * creal(value) + cimag(value) * cimag(value);
    }
    return scale * sqrt(sum);
}

double norm_from_sums(double plain, double squared)
{
    return squared > 1e-290 && squared < 1e290 ? sqrt(squared) : plain;
}
