/* The 2-core of the graph of A + A': what is left once leaves have been eliminated, which fills
 * nothing. A network that is mostly trees leaves little, and no part of it foretells its fill. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_PEEL_H
#define MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_PEEL_H

#include "jobs/linear/sparse/csr.h"

/* What peeling takes for each row. */
enum { PEEL_ROW_BYTES = 12 };

struct peeled {
    int32_t *numbers;  /* from malloc: each row's among those left, or -1 */
    int64_t rows, nnz; /* left, without the diagonal */
    bool is_symmetric; /* the pattern */
};

int peel(struct peeled *peeled, const struct source *source);

#endif
