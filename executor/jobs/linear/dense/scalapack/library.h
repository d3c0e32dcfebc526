/* The table behind which the ScaLAPACK module hides. Every call is collective. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SCALAPACK_LIBRARY_H
#define MATFIT_JOBS_LINEAR_DENSE_SCALAPACK_LIBRARY_H

#include "jobs/linear/dense/methods/method.h"

#define SCALAPACK_MODULE "lib/matfit/scalapack-mpi.so"

/* The ranks, filling `rows` x `cols` places row by row. This one is at (row, col). */
struct grid {
    int rows, cols, row, col;
    int context;
};

/* A matrix whose blocks are dealt round a grid. `local` has room for this rank's. */
struct spread {
    const struct grid *grid;
    int rows, cols, block_rows, block_cols;
    struct view local;
};

/* A square matrix, and then its factors by the shape's method. */
struct spread_factors {
    const struct scalapack *library;
    struct ranks *ranks;
    struct dense_shape shape;
    struct grid grid;
    struct spread matrix, rhs;
    int *pivots;
    void *tau;
    struct view work; /* one column */
};

struct scalapack {
    void (*open_grid)(struct grid *grid);
    void (*close_grid)(struct grid *grid);
    /* Copies all of `from` to (row, col) of `to`, which may be on another grid. */
    void (*copy)(struct spread to, int row, int col, struct spread from);

    /* LU leaves a zero pivot for the caller to find. Cholesky gives STATUS_UNSTABLE, on every rank,
     * at a pivot that is not positive. */
    int (*factor)(const struct spread_factors *factors);
    /* Only QR is ever applied in part. */
    int (*solve)(const struct spread_factors *factors, enum part part, enum transform op,
                 struct spread b);
};

#endif
