/* Kept dense factors: the panels, the summary, and a copy of A wherever refinement may need it. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SLABS_KEPT_H
#define MATFIT_JOBS_LINEAR_DENSE_SLABS_KEPT_H

#include "jobs/linear/dense/slabs/slabs.h"
#include "jobs/linear/kept/kept.h"

/* The "keep" phase, and a factorization's `save`. */
void keeping_take(struct slabs *slabs, struct arena *arena);
int keeping_save(void *slabs, const char *folder, json_t *layout);

struct loaded_factors {
    struct slabs slabs;
    int64_t *order;     /* LU: the row of A behind each row of the factors */
    int64_t *positions; /* LU: room for the inverse of such an order */
    struct view unordered;
};

int dense_kept_layout(const struct job *job, const struct fit *fit, struct arena *arena);

/* Fills loaded->order. */
int dense_find_order(struct loaded_factors *loaded);

int dense_export(struct solver *solver, const char *folder, enum result_format format);

#endif
