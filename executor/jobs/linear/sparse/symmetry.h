/* What a sparse matrix's values allow, found from all of them. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_SYMMETRY_H
#define MATFIT_JOBS_LINEAR_SPARSE_SYMMETRY_H

#include "jobs/job.h"
#include "jobs/linear/sparse/csr.h"

/* A checksum in which each entry cancels its mirror image. Over all rows it is 0 when A = A'. */
uint64_t asymmetry_of(const struct csr *rows, int64_t first_row);

/* How to factor a square matrix first. Positive definite means only that nothing cheap denies it.
 * `room` has a double for each row. With ranks it is collective, and `matrix` is a share. */
int structure_find(enum structure *structure, const struct csr *matrix, const struct job *job,
                   struct ranks *ranks, double *room);

/* Whether the spec or the file vouches for symmetry, so that no room is kept for LU. */
bool symmetry_is_declared(const struct job *job);

#endif
