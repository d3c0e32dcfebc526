/* A checksum in which each entry cancels its mirror image. Summed over blocks in any order, it is 0
 * for a hermitian matrix. */
#ifndef MATFIT_JOBS_LINEAR_MATRIX_ASYMMETRY_H
#define MATFIT_JOBS_LINEAR_MATRIX_ASYMMETRY_H

#include "base/ranks.h"
#include "base/view.h"

enum { ASYMMETRY_ROWS = 1024 };

/* Of a block with at most that many rows, at (row, col) of A or of its adjoint. */
uint64_t asymmetry_hash(struct view values, int64_t row, int64_t col);
/* Adds up the nodes' checksums, on every node. */
int asymmetry_gather(_Atomic uint64_t *sum, struct ranks *ranks);

#endif
