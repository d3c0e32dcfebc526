#include "jobs/linear/matrix/vectors.h"

#include "base/random.h"
#include "base/sizes.h"
#include "base/vectorized.h"

double scale_for(double size)
{
    return size > 0 ? ldexp(1, -(int)max64(-1022, min64(ilogb(size), 1022))) : 1;
}

double spread_of(const double *sizes, int64_t count)
{
    double least = INFINITY, most = 0;
    for (int64_t i = 0; i < count; i++) {
        least = fmin(least, sizes[i]);
        most = larger(most, sizes[i]);
    }
    return least > 0 ? ratio(most, least) : INFINITY;
}

INLINE double greater(double a, double b)
{
    return b > a ? b : a;
}

INLINE double size_of(const double *values, int64_t i, struct weights weights, bool squares,
                      bool has_each, bool is_complex)
{
    double weight = has_each ? weights.each[i] * weights.all : weights.all;
    double real = values[i << is_complex] * weight;
    if (!is_complex)
        return squares ? real * real : fabs(real);
    double imaginary = values[2 * i + 1] * weight;
    return squares ? real * real + imaginary * imaginary : fabs(real) + fabs(imaginary);
}

/* Inlined with constant flags, so that each loop vectorises. It goes through four quarters at once,
 * since each step waits for the last one's sum. */
INLINE double measure(const double *values, int64_t count, struct weights weights, bool squares,
                      bool has_each, bool is_complex)
{
    double most = 0, sum = 0;
    int64_t part = count / 4;
#pragma omp simd reduction(max : most) reduction(+ : sum)
    for (int64_t i = 0; i < part; i++) {
        double a = size_of(values, i, weights, squares, has_each, is_complex);
        double b = size_of(values, part + i, weights, squares, has_each, is_complex);
        double c = size_of(values, 2 * part + i, weights, squares, has_each, is_complex);
        double d = size_of(values, 3 * part + i, weights, squares, has_each, is_complex);
        if (!squares) {
            double own = greater(greater(a, b), greater(c, d));
            most = own > most ? own : most;
        }
        sum += a + b + (c + d);
    }
    for (int64_t i = 4 * part; i < count; i++) {
        double size = size_of(values, i, weights, squares, has_each, is_complex);
        most = greater(most, size);
        sum += size;
    }
    return isnan(sum) ? INFINITY : squares ? sum : most;
}

VECTORIZED static double measure_column(struct view block, int64_t col, struct weights weights,
                                        bool squares)
{
    const double *values = column_of(block, col);
    if (element_is_complex(block.type))
        return measure(values, block.rows, weights, squares, weights.each, true);
    if (weights.each)
        return squares ? measure(values, block.rows, weights, true, true, false)
                       : measure(values, block.rows, weights, false, true, false);
    return squares ? measure(values, block.rows, weights, true, false, false)
                   : measure(values, block.rows, weights, false, false, false);
}

double column_max(struct view block, int64_t col, struct weights weights)
{
    return measure_column(block, col, weights, false);
}

double column_norm(struct view block, int64_t col, struct weights weights)
{
    double sum = measure_column(block, col, weights, true);
    if (sum > 1e-280 && sum < INFINITY)
        return sqrt(sum);
    double scale = scale_for(column_max(block, col, weights));
    weights.all *= scale;
    return sqrt(measure_column(block, col, weights, true)) / scale;
}

VECTORIZED void column_scale(struct view block, int64_t col, struct weights weights)
{
    double *values = column_of(block, col);
    int64_t count = block.rows * parts_of(block), shift = parts_of(block) - 1;
    for (int64_t i = 0; weights.each && i < count; i++)
        values[i] *= weights.each[i >> shift];
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        values[i] *= weights.all;
}

VECTORIZED void column_add(struct view to, double times, struct view from, int64_t col)
{
    double *sums = column_of(to, col);
    const double *values = column_of(from, col);
    int64_t count = to.rows * parts_of(to);
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        sums[i] += times * values[i];
}

double random_entry(uint64_t seed, uint64_t index)
{
    double value = 2 * random_unit(seed, index) - 1;
    return value + copysign(0.5, value);
}

void column_randomize(struct view block, int64_t col, uint64_t seed)
{
    for (int64_t row = 0; row < block.rows; row++)
        view_set(block, row, col, random_entry(seed, row));
}

struct view part_of(struct view block, int part, double sign, double *room)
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
