/* A rank's share of a sparse matrix: a run of rows with an even part of the entries. It has the
 * whole matrix's shape, with the other rows empty, so the ranks' products add up to the whole.
 * Without ranks, the share is the whole matrix. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_SHARE_H
#define MATFIT_JOBS_LINEAR_SPARSE_SHARE_H

#include "jobs/linear/sparse/csr.h"

/* Collective. matrix->nnz is the even part, and it has room for the longest row besides. Every
 * rank gets the hash of the whole pattern: of its columns, seeded with that of its starts. */
int share_read(struct csr *matrix, const struct source *source, struct ranks *ranks, void *buffer,
               uint64_t *pattern_hash);

#endif
