/* A regression as a plain least-squares problem, with no copy. With w the weights, it is
 *
 *     | sqrt(w) A   sqrt(w) |  x  ~  | sqrt(w) B |
 *     | sqrt(reg) I    0    |        |     0     |
 */
#ifndef MATFIT_MATRIX_FIT_VIEW_H
#define MATFIT_MATRIX_FIT_VIEW_H

#include "matrix/source.h"

struct fit_terms {
    bool intercept, weighted;
    bool dense;         /* though the source is sparse */
    int64_t added_rows; /* row i of them has an entry in column i */
    double diagonal;    /* that entry, but for the intercept's column */
};

struct matrix_info fit_view_info(struct matrix_info info, struct fit_terms terms);

/* The view borrows both sources. */
int fit_view_open(struct source **view, const struct source *source, const struct source *weights,
                  struct fit_terms terms);

#endif
