/* Left-looking LU, Cholesky and QR over slabs of panels. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_FACTOR_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_FACTOR_H

#include "jobs/linear/dense/panels/load.h"

/* For going through the slabs in order. */
struct slab_walk {
    const struct dense_shape *shape;
    const struct placement *placement;
    bool in_core;
    bool reads_ahead; /* the input is read without a pause, ahead of the work */
    struct slab_marks marks;
};

struct slab_walk factor_walk(const struct dense_shape *shape, const struct placement *placement);
/* The end of the slab that starts at `first`, and how many slabs there are from the start. */
int64_t factor_slab_end(struct slab_walk *walk, int64_t first);
int64_t factor_slab_count(const struct dense_shape *shape, const struct placement *placement);

void factor_layout(struct panels *panels, struct arena *arena);

/* Factors the panels from panels->saved on, and leaves the count of finished ones in `finished`,
 * whatever the status. */
int factor_panels(struct panels *panels, struct loader *loader, int64_t *finished);

#endif
