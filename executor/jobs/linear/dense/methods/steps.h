/* The arithmetic of one panel: all that differs between LU and QR. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_METHODS_STEPS_H
#define MATFIT_JOBS_LINEAR_DENSE_METHODS_STEPS_H

#include "backend/backend.h"
#include "jobs/linear/dense/methods/shape.h"

/* A panel where a device can work on it. */
struct panel {
    const struct shape *shape;
    int64_t index;
    struct view view;
    struct device *device;
};

/* Its pivots, or its T. */
struct view step_tail(struct panel panel);

void step_factor(struct panel panel, enum lane lane, struct workspace work);

/* These run on LANE_COMPUTE, on columns `to` that start at the matrix's first row. */

/* PLAIN: this panel's share of L^-1 P, or of Q^H; panels go in order. ADJOINT: the adjoint of that,
 * in reverse order. QR needs `products`, of twice the width in rows and as many columns as `to`. */
void step_lower(struct panel panel, enum transform op, struct view to, struct view products);

/* step_lower's PLAIN for real single-precision LU, on tensor cores. */
void step_lower_on_tensor_cores(struct panel panel, struct view to, struct workspace work);

/* Its share of U^-1 or R^-1, in reverse order; or of the adjoint, in order. */
void step_upper(struct panel panel, enum transform op, struct view to);

#endif
