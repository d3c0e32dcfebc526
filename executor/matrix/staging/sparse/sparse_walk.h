/* The entries of a sparse matrix's arrays, in the order that they are stored. */
#ifndef MATFIT_MATRIX_STAGING_SPARSE_SPARSE_WALK_H
#define MATFIT_MATRIX_STAGING_SPARSE_SPARSE_WALK_H

#include "matrix/staging/sparse/entry_sort.h"
#include "matrix/staging/sparse/sparse_arrays.h"

/* This node's steps of the walk, with about an even share of the entries. A step is a line of a
 * compressed layout, an entry of COO or a diagonal. Without `ranks` it is all of them. */
int sparse_walk_share(const struct sparse_arrays *arrays, const struct ingest_workspace *workspace,
                      const struct ranks *ranks, struct share *steps);

/* Reads no more of the arrays than those steps need. Both use the workspace's windows. */
int sparse_walk(const struct sparse_arrays *arrays, const struct ingest_workspace *workspace,
                struct share steps, struct entry_sink sink);

#endif
