/* A column-major block of a matrix, in host or device memory. It owns nothing. */
#ifndef MATFIT_BASE_VIEW_H
#define MATFIT_BASE_VIEW_H

#include "base/element.h"

#include <stdint.h>

struct view {
    void *data;
    int64_t rows, cols;
    int64_t stride; /* elements from one column to the next */
    enum element type;
};

static inline struct view view_of(void *data, enum element type, int64_t rows, int64_t cols)
{
    struct view view = {data, rows, cols, rows > 0 ? rows : 1, type};
    return view;
}

/* In integers, since the views of a counting arena have a NULL `data`. */
static inline void *view_at(struct view view, int64_t row, int64_t col)
{
    return (void *)((uintptr_t)view.data + (row + col * view.stride) * element_size(view.type));
}

static inline struct view view_block(struct view view, int64_t row, int64_t col, int64_t rows,
                                     int64_t cols)
{
    struct view block = {view_at(view, row, col), rows, cols, view.stride, view.type};
    return block;
}

static inline struct view view_rows(struct view view, int64_t row, int64_t rows)
{
    return view_block(view, row, 0, rows, view.cols);
}

static inline struct view view_cols(struct view view, int64_t col, int64_t cols)
{
    return view_block(view, 0, col, view.rows, cols);
}

#ifndef __cplusplus
/* The rest is for host memory and runs in the calling thread. */

/* One element of any type: for vectors and tests, not for inner loops. */
double _Complex view_get(struct view view, int64_t row, int64_t col);
void view_set(struct view view, int64_t row, int64_t col, double _Complex value);

void view_zero(struct view view);
void view_conjugate(struct view view);

/* These convert between element types; complex to real is not allowed. */
void view_copy(struct view to, struct view from);
void view_transpose(struct view to, struct view from);

/* Whether no part of any entry is NaN or past the limit. Single precision ignores the limit, and
 * need only be finite. */
bool view_within(struct view lines, double limit);

#endif

#endif
