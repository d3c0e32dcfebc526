/* A matrix cut into panels of columns. Their width depends on the matrix alone, never on the
 * memory, so stored panels suit any later run.
 *
 * Below its rows a panel has a tail: for LU one row of pivots, for Cholesky one row too, for QR the
 * squares T and R. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_METHODS_SHAPE_H
#define MATFIT_JOBS_LINEAR_DENSE_METHODS_SHAPE_H

#include "base/view.h"

struct dense_shape {
    const struct panel_method *method;
    bool adjoint; /* what is factored is A's adjoint: A is wide, or square and stored by rows */
    enum element type;
    int64_t rows, cols; /* of what is factored: rows >= cols */
    int64_t width, panels;
    int64_t height; /* of a panel in memory: the rows, the tail and padding */
};

/* LOWER is L with its pivots, or V with T. UPPER is U or R. */
enum part { PART_LOWER = 1, PART_UPPER = 2, PART_WHOLE = 3 };

/* A panel's rows fall in three segments, some of them empty. */
enum { SEGMENT_COUNT = 3 };

struct segment {
    enum part part;
    int64_t row, rows;
};

/* `rows` and `cols` are A's. A `width` of 0 chooses one. */
struct dense_shape shape_cut(const struct panel_method *method, enum element type, int64_t rows,
                             int64_t cols, int64_t width);

int64_t shape_first_column(const struct dense_shape *shape, int64_t panel);
int64_t shape_width(const struct dense_shape *shape, int64_t panel);
struct segment shape_segment(const struct dense_shape *shape, int64_t panel, int index);
/* Its rows from `top` down. */
struct segment segment_from(struct segment segment, int64_t top);
/* The part of a panel that holds that part of the factors. */
enum part shape_stored_part(const struct dense_shape *shape, enum part part);
uint64_t shape_panel_bytes(const struct dense_shape *shape);

/* The square on the diagonal of U or R, within that panel's view. */
struct view shape_triangle(const struct dense_shape *shape, int64_t panel, struct view view);

/* As a row. */
static inline struct view diagonal_of(struct view square)
{
    return (struct view){square.data, 1, square.cols, square.stride + 1, square.type};
}

/* Real operations to finish the first `cols` columns. */
double shape_flops(const struct dense_shape *shape, int64_t cols);

#endif
