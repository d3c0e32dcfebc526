/* LAPACK's xGELSD, which the CPU's module exports beside its table. */
#ifndef MATFIT_BACKEND_LEAST_NORM_H
#define MATFIT_BACKEND_LEAST_NORM_H

#include "base/view.h"

#define LEAST_NORM_SYMBOL "matfit_least_norm"

/* In double precision, for a square a, which is destroyed: b becomes a^+ b. Singular values up to
 * rcond times the largest count as zero; `values` gets them all, descending. Returns the rank, or
 * -1 if the SVD does not converge. */
typedef int least_norm_routine(struct view a, struct view b, double rcond, double *values,
                               void *work);

/* The entries of each of its three work arrays. Its tree has under 16 levels. */
static inline int64_t least_norm_entries(int64_t order, int64_t cols)
{
    return order * (320 + cols) + 128 * cols + 1024;
}

static inline uint64_t least_norm_bytes(enum element type, int64_t order, int64_t cols)
{
    return (element_is_complex(type) ? 3 : 1) * sizeof(double) * least_norm_entries(order, cols) +
           sizeof(int) * least_norm_entries(order, 0);
}

#endif
