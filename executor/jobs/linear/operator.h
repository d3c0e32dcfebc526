/* The matrix of a problem, wherever it is held: in memory, in a file, or in shares on the nodes. An
 * operator hands it out block by block, and matrix/ builds products, norms and scaling on that. */
#ifndef MATFIT_JOBS_LINEAR_OPERATOR_H
#define MATFIT_JOBS_LINEAR_OPERATOR_H

#include "base/ranks.h"
#include "base/view.h"

/* A line of the long side of a rectangular matrix, and its scale. */
struct capped_row {
    int64_t row;
    double scale;
};

/* Powers of two for the rows and the columns. What is factored and solved is the scaled matrix.
 *
 * Scaling the long side of a rectangular matrix changes the solution. Those scales are 1 but for
 * lines that outweigh the rest, which are capped: refinement gives them their weight back. */
struct scaling {
    int64_t rows, cols;
    double *row_scales, *col_scales; /* one array, rows first */
    /* In place of row_scales, for an operator with bands: this node's, in ascending order. */
    struct capped_row *capped;
    int64_t capped_count;
    int level;        /* enum scaling_level; at 0 every scale is 1 */
    uint64_t cap_tag; /* 0 when nothing is capped */
    int64_t version;  /* grows with every change */
};

/* In double precision, with its first entry at (row, col). */
struct matrix_block {
    int64_t row, col;
    struct view values; /* dense and scaled, or one column of a sparse block's raw entries */
    bool adjoint;       /* `values` is the block's adjoint */
    /* Only a sparse block has these, by rows. */
    int64_t rows;
    const int64_t *starts;
    const int32_t *columns;
    const double *row_scales, *col_scales; /* of the whole matrix */
};

typedef void matrix_visitor(void *context, const struct matrix_block *block);

struct linear_operator {
    /* Visits this node's blocks in the rows of `band`. It may return STATUS_MUST_STOP. */
    int (*visit)(struct linear_operator *matrix, struct share band, matrix_visitor *visitor,
                 void *context);
    struct scaling *scaling;
    struct ranks *ranks; /* that share the blocks */
    int threads;
    bool is_sparse;
    /* A vector with an entry for each row would outgrow a streamed fit's memory. With band_rows,
     * the nodes go through their own rows that many at a time; without, all rows are one band. */
    int64_t band_rows;
    struct share own_rows;
    /* Set in place of `visit`, for products alone: it is the adjoint of this one, which has no
     * bands. */
    struct linear_operator *adjoint_of;
};

/* The band that starts at `row`; the first is at 0, and past the last it is empty. */
static inline struct share operator_band(const struct linear_operator *matrix, int64_t row)
{
    struct share all =
        matrix->band_rows ? matrix->own_rows : (struct share){0, matrix->scaling->rows};
    int64_t first = row > all.first ? row : all.first, left = all.first + all.count - first;
    return (struct share){first,
                          matrix->band_rows && left > matrix->band_rows ? matrix->band_rows : left};
}

#define FOR_EACH_BAND(band, matrix)                                                                \
    for (struct share band = operator_band(matrix, 0); (band).count;                               \
         (band) = operator_band(matrix, (band).first + (band).count))

/* The nodes that each see a part of the same row: none when they have rows of their own. */
static inline struct ranks *operator_row_ranks(const struct linear_operator *matrix)
{
    return matrix->band_rows ? NULL : matrix->ranks;
}

#endif
