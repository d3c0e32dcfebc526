/* A square matrix in the memory of several nodes, and then its LU or QR factors. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SCALAPACK_FACTORS_H
#define MATFIT_JOBS_LINEAR_DENSE_SCALAPACK_FACTORS_H

#include "jobs/linear/dense/scalapack/library.h"
#include "jobs/linear/dense/system.h"

struct spread_factors {
    const struct scalapack *library;
    struct ranks *ranks;
    struct dense_shape shape;
    struct grid grid;
    struct spread matrix, rhs;
    int *pivots;
    void *tau;
    struct view work;
};

/* Each rank reads whole lines of the input, a strip of them in each round. */
struct strips {
    bool by_columns;
    struct view buffer;
};

int64_t spread_block_size(int cpus);

/* In this order, each in its own phase. */
struct strips spread_lay_load(struct spread_factors *factors, const struct job *job,
                              const struct fit *fit, struct arena *arena);
void spread_lay_factor(struct spread_factors *factors, int64_t rhs, struct arena *arena);

int spread_open(struct spread_factors *factors, struct ranks *ranks);
int spread_load(struct spread_factors *factors, struct strips strips, struct dense_system *system);
int spread_factor(struct spread_factors *factors);
struct inverse spread_inverse(struct spread_factors *factors);
void spread_close(struct spread_factors *factors);

#endif
