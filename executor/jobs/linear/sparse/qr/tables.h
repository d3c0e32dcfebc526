/* The symbolic QR factorization of M: a tree of dense fronts, children before their parents.
 *
 * A front holds rows of M and the blocks that its children left, sorted by their first entry, so it
 * is a staircase. Factoring it gives `pivots` rows of R, and leaves the triangle below them waiting
 * for its parent. A front without pivots only compresses rows for a parent that has too many.
 * Columns are named by their place in the order of elimination. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_QR_TABLES_H
#define MATFIT_JOBS_LINEAR_SPARSE_QR_TABLES_H

#include "base/sizes.h"
#include "jobs/linear/sparse/analysis.h"

#define QR_PROGRAM "sparse-qr-analysis"

enum { QR_TABLES_VERSION = 1, WIDEST_PANEL = 128 };

/* Marks a listed row that comes from M, not from a child. */
#define FRESH_ROW INT32_MIN
#define INDEX_BITS INT32_MAX

struct front {
    int64_t columns_at, rows_at, stairs_at; /* in the tables' lists */
    int64_t r_at, h_at;                     /* entries of earlier fronts */
    int32_t rows, cols, pivots;
    int32_t first;     /* of its subtree */
    int32_t parent;    /* -1 for a root */
    int32_t group_end; /* where a group starts, the front after its root; elsewhere 0 */
};

struct dense_row {
    int32_t row, length;
};

/* The stored tables are these arrays, one after the other. */
struct qr_tables {
    struct front *fronts; /* and one more, with the totals */
    struct dense_row *dense_rows;
    int32_t *dense_order; /* each dense row's entries, in the order in which it is cut */
    int32_t *places;      /* of M's columns */
    int32_t *columns, *rows;
    int32_t *stairs; /* for each panel, the row after its last */
};

struct qr_tables qr_tables_in(void *bytes, const struct qr_sizes *sizes);

static inline int64_t front_reflectors(const struct front *front)
{
    return min64(front->rows, front->cols);
}

/* Of its panels of reflectors, and the height of its strips of R. */
static inline int64_t width_for(int64_t reflectors)
{
    return reflectors >= 1536 ? WIDEST_PANEL : reflectors >= 384 ? 64 : reflectors >= 96 ? 32 : 16;
}

static inline int64_t front_width(const struct front *front)
{
    return width_for(front_reflectors(front));
}

static inline int64_t room_width(struct front_room room)
{
    return width_for(min64(room.rows, room.cols));
}

static inline int64_t front_panels(const struct front *front)
{
    return divide_up(front_reflectors(front), front_width(front));
}

/* Reflectors that start at (start, start) of the front. */
struct front_panel {
    int64_t start, width, height;
};

static inline struct front_panel front_panel(const struct qr_tables *tables,
                                             const struct front *front, int64_t index)
{
    int64_t start = index * front_width(front);
    return (struct front_panel){start, min64(front_width(front), front_reflectors(front) - start),
                                tables->stairs[front->stairs_at + index] - start};
}

/* Its V and its T. */
static inline int64_t panel_entries(struct front_panel panel)
{
    return (panel.height + panel.width) * panel.width;
}

/* A panel's square, among those of its front side by side. */
static inline struct view panel_square(struct view squares, struct front_panel panel)
{
    return view_block(squares, 0, panel.start, panel.width, panel.width);
}

/* The first `cols` columns of an upper trapezoid of `rows` rows. */
static inline int64_t trapezoid_entries(int64_t rows, int64_t cols)
{
    int64_t side = min64(rows, cols);
    return side * (side + 1) / 2 + (cols - side) * rows;
}

static inline int64_t waiting_rows(const struct front *front)
{
    return max64(front_reflectors(front) - front->pivots, 0);
}

static inline int64_t waiting_entries(const struct front *front)
{
    return trapezoid_entries(waiting_rows(front), front->cols - front->pivots);
}

/* With each panel's T, and its block of R. */
static inline int64_t front_entries(const struct front *front)
{
    return (int64_t)front->rows * front->cols + 2 * front_width(front) * front_reflectors(front);
}

static inline int size_class(int64_t entries)
{
    return (int)min64(63 - __builtin_clzll(entries | 1), SIZE_CLASSES - 2);
}

/* A front's children, from the last. */
#define FOR_EACH_CHILD(child, fronts, index)                                                       \
    for (int32_t child = (int32_t)(index)-1; (child) >= (fronts)[index].first;                     \
         (child) = (fronts)[child].first - 1)

/* In real arithmetic. */
double front_flops(const struct qr_tables *tables, const struct front *front);

#endif
