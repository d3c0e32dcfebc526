/* The table of panel methods: what differs between the factorizations of a dense matrix. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_METHODS_METHOD_H
#define MATFIT_JOBS_LINEAR_DENSE_METHODS_METHOD_H

#include "backend/backend.h"
#include "jobs/linear/dense/methods/shape.h"

/* A panel where a device can work on it. */
struct panel {
    const struct dense_shape *shape;
    int64_t index;
    struct view view;
    struct device *device;
};

struct panel_method {
    const char *name, *title; /* "lu" and "LU" */
    int code;                 /* stored in files: never renumber */
    /* Its lower factor is unitary. It is then stable on any matrix, and needs no pivots; a panel's
     * tail is two squares, and applying it takes `products`. Otherwise the tail is one row. */
    bool is_unitary;
    double flops; /* over LU's */

    void (*factor)(struct panel panel, enum lane lane, struct workspace work);
    /* On LANE_COMPUTE, and on rows from the panel's diagonal down. PLAIN is this panel's share of
     * the lower factor's inverse; panels go in order. ADJOINT is the adjoint of that, in reverse
     * order. `products` has twice the width in rows, and as many columns as `to`. */
    void (*apply_lower)(struct panel panel, enum transform op, struct view to,
                        struct view products);
    /* The determinant of this panel's share of the lower factor, apart from Cholesky's diagonal,
     * from a row in host memory: its tail, or the diagonal of its T. */
    double _Complex (*lower_sign)(struct view tail);
    /* The upper factor is the lower's adjoint, so a panel has only its lower part. */
    bool is_hermitian;
};

extern const struct panel_method panel_lu, panel_qr, panel_cholesky;

/* NULL for a name that is not in the table. */
const struct panel_method *panel_method_named(const char *name);

/* The panel's rows from its diagonal down, in any columns. */
struct view panel_from_diagonal(struct panel panel, struct view view);
/* Its pivots, or its T. */
struct view panel_tail(struct panel panel);

/* As apply_lower, for a lower factor that is a triangle and needs no swaps. */
void panel_substitute(struct panel panel, enum triangle triangle, enum transform op,
                      struct view to);

/* These take columns that start at the matrix's first row. */

void panel_apply_lower(struct panel panel, enum transform op, struct view to, struct view products);
/* Its share of U^-1 or R^-1, in reverse order; or of the adjoint, in order. */
void panel_apply_upper(struct panel panel, enum transform op, struct view to);
/* panel_apply_lower's PLAIN for real single-precision LU, on tensor cores. */
void lu_apply_on_tensor_cores(struct panel panel, struct view to, struct workspace work);
/* Cholesky's update of the matrix's columns from `col` on, which `to` holds. */
struct gemm cholesky_update(struct panel panel, int64_t col, struct view to);

#endif
