/* MUMPS's analysis joins a large front a column at a time, and each time goes through all the
 * children that the front has so far. That is quadratic when many small trees hang from a dense
 * core, as in a power-law graph. Entries that are zero gather such trees under a few of them. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_MUMPS_HELPER_GATHER_H
#define MATFIT_JOBS_LINEAR_SPARSE_MUMPS_HELPER_GATHER_H

#include "jobs/linear/sparse/mumps/mumps.h"
#include "jobs/linear/sparse/ordering/counts.h"

/* Returns how many it needs, mostly none. `zeros` has room for one a node. */
int32_t choose_zeros(const struct elimination_tree *tree, struct position *zeros);

void add_zeros(struct triplets *matrix, const struct position *zeros, int64_t count);

#endif
