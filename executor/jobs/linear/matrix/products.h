/* Products with the scaled matrix in twice double precision, by Ogita, Rump and Oishi's compensated
 * dot product (2005). Refinement needs residuals more precise than the solution. */
#ifndef MATFIT_JOBS_LINEAR_MATRIX_PRODUCTS_H
#define MATFIT_JOBS_LINEAR_MATRIX_PRODUCTS_H

#include "backend/backend.h"
#include "base/doubled.h"
#include "jobs/linear/operator.h"

/* Each entry is high + low. */
struct doubled {
    struct view high, low;
};

static inline struct doubled doubled_block(struct doubled whole, int64_t rows, int64_t cols)
{
    return (struct doubled){view_of(whole.high.data, whole.high.type, rows, cols),
                            view_of(whole.low.data, whole.low.type, rows, cols)};
}

/* to += from, which makes `high` the nearest double to each entry. */
void doubled_add_view(struct doubled to, struct view from);

/* Adds up the nodes' entries, on every node. */
int doubled_sum(struct ranks *ranks, struct doubled values);

struct product {
    enum transform op;
    double sign;
    struct doubled by, to; /* the one over A's rows has only the band's */
    struct view sizes;     /* optional: real, and shaped as `to` */
    /* When set, a dense product goes through gemm in plain double precision, and uses this room
     * for the magnitudes of `by`. */
    struct view by_sizes;
    struct device *cpu;
};

/* to += sign op(A) by, and sizes += |op(A)| |by|, over this node's blocks in the band. */
int operator_multiply(struct linear_operator *matrix, struct share band, struct product product);

#endif
