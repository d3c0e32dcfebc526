/* Norms and sums of host columns in double precision. A complex magnitude is |re| + |im|. */
#ifndef MATFIT_JOBS_LINEAR_MATRIX_VECTORS_H
#define MATFIT_JOBS_LINEAR_MATRIX_VECTORS_H

#include "base/view.h"

#include <float.h>
#include <math.h>

static inline enum element double_of(enum element type)
{
    return element_of(element_is_complex(type), true);
}

/* Doubles in one entry. */
static inline int64_t parts_of(struct view view)
{
    return 1 + element_is_complex(view.type);
}

static inline double *column_of(struct view view, int64_t col)
{
    return (double *)view.data + col * view.stride * parts_of(view);
}

static inline double magnitude(const double *values, int64_t index, bool is_complex)
{
    return is_complex ? fabs(values[2 * index]) + fabs(values[2 * index + 1]) : fabs(values[index]);
}

/* NaN wins. */
static inline double larger(double a, double b)
{
    return isnan(b) || b > a ? b : a;
}

/* Zero over anything is zero, and NaN is infinite. */
static inline double ratio(double size, double scale)
{
    return size == 0 ? 0 : isnan(size / scale) ? INFINITY : size / scale;
}

/* Of a size that may have left the range of doubles. */
static inline int exponent_of(double size)
{
    return size > DBL_MAX ? DBL_MAX_EXP - 1 : ilogb(size > 0 ? size : DBL_TRUE_MIN);
}

/* The power of two that brings `size` to [1, 2), as far as doubles reach; 1 for zero. */
double scale_for(double size);

/* The largest over the least; infinite if that is zero. */
double spread_of(const double *sizes, int64_t count);

/* Entry i counts each[i] x all times. `each` may be NULL. */
struct weights {
    const double *each;
    double all;
};

#define UNWEIGHTED ((struct weights){NULL, 1})

/* Both are infinite for a column that holds NaN. */
double column_max(struct view block, int64_t col, struct weights weights);
double column_norm(struct view block, int64_t col, struct weights weights);

void column_scale(struct view block, int64_t col, struct weights weights);
/* to += times from */
void column_add(struct view to, double times, struct view from, int64_t col);

/* Between 1/2 and 3/2 in size, with a random sign. */
double random_entry(uint64_t seed, uint64_t index);
void column_randomize(struct view block, int64_t col, uint64_t seed);

/* One part of each entry of a block of any type, as real doubles times `sign`, in `room`. Real
 * doubles come back as they are. */
struct view part_of(struct view block, int part, double sign, double *room);

#endif
