#include "jobs/multilogreg/objective/vectors.h"

#include "base/sizes.h"

#include <math.h>
#include <omp.h>

enum { PIECES = 64, LANES = 8, LEAST_THREADED = 1 << 15 };

bool vector_threaded(int64_t length)
{
    return length >= LEAST_THREADED && length * omp_get_max_threads() >= 1 << 20;
}

static double dot_piece(int64_t length, const double *x, const double *y)
{
    double sums[LANES] = {0}, sum = 0;
    int64_t i = 0;
    for (; i + LANES <= length; i += LANES)
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            sums[lane] += x[i + lane] * y[i + lane];
    for (; i < length; i++)
        sum += x[i] * y[i];
    for (int lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

double vector_sweep(int64_t length, int64_t step, vector_visit *visit, const void *context)
{
    int64_t run = max64(VECTOR_BLOCK / step, 1) * step, runs = divide_up(length, run);
    int64_t pieces = min64(runs, PIECES);
    double sums[PIECES] = {0}, sum = 0;
#pragma omp parallel for if (vector_threaded(length))
    for (int64_t piece = 0; piece < pieces; piece++) {
        double own = 0;
        for (int64_t at = piece * runs / pieces; at < (piece + 1) * runs / pieces; at++)
            own += visit(context, at * run, min64(run, length - at * run));
        sums[piece] = own;
    }
    for (int64_t piece = 0; piece < pieces; piece++)
        sum += sums[piece];
    return sum;
}

static double dot_run(const void *context, int64_t first, int64_t count)
{
    const double *const *both = context;
    return dot_piece(count, both[0] + first, both[1] + first);
}

double vector_dot(int64_t length, const double *x, const double *y)
{
    if (length < LEAST_THREADED)
        return dot_piece(length, x, y);
    return vector_sweep(length, 1, dot_run, (const double *[]){x, y});
}

double vector_norm(int64_t length, const double *x)
{
    return sqrt(vector_dot(length, x, x));
}

void vector_combine(int64_t length, double *to, double a, const double *x, double b,
                    const double *y)
{
#pragma omp parallel for simd if (parallel : vector_threaded(length))
    for (int64_t i = 0; i < length; i++)
        to[i] = a * x[i] + b * y[i];
}
