/* Kept dense factors, loaded for `matfit solve` and `matfit export`. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SLABS_KEPT_H
#define MATFIT_JOBS_LINEAR_DENSE_SLABS_KEPT_H

#include "jobs/linear/dense/panels/checkpoint.h"
#include "jobs/linear/dense/panels/inverse.h"

struct loaded_factors {
    struct kept kept;
    struct panels panels;
    struct view block;  /* pinned, for inverse.apply */
    int64_t *order;     /* LU: the row of A behind each row of the factors */
    int64_t *positions; /* LU: room for the inverse of such an order */
    void *result_buffer;
    bool assembled;
};

/* Applies a panel's pivots, in host memory, to the entries of `order` from the panel's first row.
 */
void swap_order(int64_t *order, struct view pivots);

int dense_export(void *opaque, const char *folder, enum result_format format);

#endif
