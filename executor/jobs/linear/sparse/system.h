/* The matrix as every phase after the analysis holds it: whole or a rank's share, with the powers
 * of two that bring its lines near unit length. Scaling must not change the solution, so a tall
 * matrix keeps its rows and a wide one its columns. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_SYSTEM_H
#define MATFIT_JOBS_LINEAR_SPARSE_SYSTEM_H

#include "jobs/linear/sparse/analysis.h"
#include "jobs/linear/sparse/csr.h"

struct system {
    struct csr matrix;
    struct ranks *ranks; /* NULL unless the matrix is a share; the rest is of the whole */
    double *row_scales, *col_scales; /* one array, rows first */
    double one_norm, infinity_norm;  /* once scaled */
    /* These last for the phase that took them. */
    double *column_sums;
    void *read_buffer;
};

/* The matrix and its scales alone, as kept factors need them. */
void system_keep(struct system *system, struct arena *arena, enum element type, int64_t rows,
                 int64_t cols, int64_t nnz, int64_t spare);

/* With what system_read needs. Returns the arena's status. */
int system_take(struct system *system, const struct job *job, struct arena *arena);
int system_read(struct system *system, const struct source *source, uint64_t *pattern_hash);

/* The same for one of `nodes` shares, for this phase only. Returns the most entries it can get. */
int64_t system_take_share(struct system *system, const struct job *job, int nodes,
                          struct ranks *ranks, struct arena *arena);

/* Reads the job's matrix, which must be the one analysed. For shares it is collective. */
int system_read_analysed(struct system *system, const struct job *job);

#endif
