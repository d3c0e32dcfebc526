/* Where the blocks of a spread matrix lie. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SCALAPACK_SPREAD_H
#define MATFIT_JOBS_LINEAR_DENSE_SCALAPACK_SPREAD_H

#include "jobs/linear/dense/scalapack/library.h"

/* The squarest grid of that many ranks that is no taller than wide. */
struct grid grid_squarest(int ranks, int rank);

/* The most lines, of `count`, that one of `places` gets. */
int64_t most_dealt(int64_t count, int64_t block, int places);

/* Between this rank's blocks and their places in the whole matrix. */
void spread_take(struct spread to, struct view whole);
void spread_put(struct view whole, struct spread from);

/* Whether this rank holds that entry of the diagonal, and where in `local`. */
bool spread_find_diagonal(struct spread spread, int64_t index, int64_t *row, int64_t *col);

#endif
