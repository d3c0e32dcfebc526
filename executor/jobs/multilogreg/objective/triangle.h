/* The upper triangle R with R^T R = A^T A, for rows of A that arrive a few at a time on any number
 * of nodes. It comes from QR of the rows, or from Cholesky of A^T A, which is cheaper but loses
 * twice the digits. Columns that depend on earlier ones are dropped. */
#ifndef MATFIT_JOBS_MULTILOGREG_OBJECTIVE_TRIANGLE_H
#define MATFIT_JOBS_MULTILOGREG_OBJECTIVE_TRIANGLE_H

#include "backend/backend.h"
#include "base/ranks.h"
#include "jobs/multilogreg/data/blocking.h"

struct triangle_factor {
    struct view stack; /* R, above room for a batch of rows */
    int64_t order, batched, rank;
    double *norms, *spare; /* of A's columns; a column's worth of room */
    struct workspace work;
    struct device *cpu;
    struct ranks *ranks;
};

void triangle_take(struct triangle_factor *self, int64_t most_order, struct arena *arena);
void triangle_reset(struct triangle_factor *self, int64_t order);

static inline double *triangle_column(const struct triangle_factor *self, int64_t col)
{
    return (double *)self->stack.data + col * self->stack.stride;
}

/* A zeroed row of A for the caller to fill, with entries stack.stride apart. */
double *triangle_next_row(struct triangle_factor *self);
/* Collective: completes the QR. */
int triangle_finish_qr(struct triangle_factor *self);

/* Collective: instead of rows, the caller has summed its part of A^T A in the upper triangle.
 * The rank is -1 if that is too ill-conditioned to factor. Column j may be dropped only if it is
 * zero, or if dependent[j % period] is set. */
int triangle_finish_cholesky(struct triangle_factor *self, const bool *dependent, int64_t period);

/* x = R^-T x, with the first `order` columns of R. In a dropped column it leaves the part of x that
 * the others do not explain. */
void triangle_solve_transposed(const struct triangle_factor *self, int64_t order, double *x);
/* x = R^-1 x, with zeros in the dropped columns. */
void triangle_solve(const struct triangle_factor *self, int64_t order, double *x);

/* The geometric mean of the share of a column's sum of squares that the earlier ones leave. */
double triangle_mean_share(const struct triangle_factor *self);

static inline bool triangle_dropped(const struct triangle_factor *self, int64_t col)
{
    return triangle_column(self, col)[col] == 0;
}

#endif
