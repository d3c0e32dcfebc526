/* Factors as an operator, whatever holds them. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_INVERSE_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_INVERSE_H

#include "backend/backend.h"
#include "jobs/linear/dense/methods/shape.h"

struct inverse {
    const struct shape *shape;
    /* In place, on shape->rows rows of shape->type in pinned memory. PLAIN applies the lower part's
     * inverse and then the upper's. ADJOINT is the adjoint of that: with PART_WHOLE it takes the
     * rows past shape->cols as zero. */
    int (*apply)(void *context, enum part part, enum transform op, struct view block);
    /* Copies the diagonal of U or R into a row. */
    int (*diagonal)(void *context, struct view to);
    void *context;
};

struct panels;
struct inverse inverse_of_panels(struct panels *panels);

#endif
