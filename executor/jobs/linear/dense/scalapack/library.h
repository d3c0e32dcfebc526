/* The table behind which the ScaLAPACK module hides. Every call is collective. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SCALAPACK_LIBRARY_H
#define MATFIT_JOBS_LINEAR_DENSE_SCALAPACK_LIBRARY_H

#include "backend/backend.h"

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

struct scalapack {
    void (*open_grid)(struct grid *grid);
    void (*close_grid)(struct grid *grid);
    /* Copies all of `from` to (row, col) of `to`, which may be on another grid. */
    void (*copy)(struct spread to, int row, int col, struct spread from);

    /* A zero pivot is left for the caller to find. */
    int (*lu)(struct spread a, int *pivots);
    int (*lu_solve)(enum transform op, struct spread a, int *pivots, struct spread b);

    /* STATUS_UNSTABLE, on every rank, at a pivot that is not positive. */
    int (*cholesky)(struct spread a);
    int (*cholesky_solve)(struct spread a, struct spread b);

    /* `work` is one column. */
    int (*qr)(struct spread a, void *tau, struct view work);
    int (*apply_q)(enum transform op, struct spread a, void *tau, struct spread b,
                   struct view work);
    void (*solve_r)(enum transform op, struct spread a, struct spread b);
};

#endif
