/* A block's entries one at a time, for the passes that need no speed. */
#ifndef MATFIT_JOBS_LINEAR_MATRIX_ENTRIES_H
#define MATFIT_JOBS_LINEAR_MATRIX_ENTRIES_H

#include "base/vectorized.h"
#include "jobs/linear/matrix/vectors.h"
#include "jobs/linear/operator.h"

/* Gets the magnitude of each scaled entry that is not zero. */
typedef void entry_visitor(void *context, int64_t row, int64_t col, double size);

INLINE void visit_entries(const struct matrix_block *block, entry_visitor *take, void *context)
{
    bool is_complex = element_is_complex(block->values.type);
    for (int64_t line = 0; block->starts && line < block->rows; line++)
        for (int64_t entry = block->starts[line]; entry < block->starts[line + 1]; entry++) {
            int64_t row = block->row + line, col = block->columns[entry];
            double size = magnitude(block->values.data, entry, is_complex);
            if (size > 0)
                take(context, row, col, size * block->row_scales[row] * block->col_scales[col]);
        }
    for (int64_t line = 0; !block->starts && line < block->values.cols; line++) {
        const double *values = column_of(block->values, line);
        for (int64_t at = 0; at < block->values.rows; at++) {
            double size = magnitude(values, at, is_complex);
            if (size > 0)
                take(context, block->row + (block->adjoint ? line : at),
                     block->col + (block->adjoint ? at : line), size);
        }
    }
}

struct entry_visit {
    entry_visitor *take;
    void *context;
};

static inline void visit_block_entries(void *context, const struct matrix_block *block)
{
    const struct entry_visit *visit = context;
    visit_entries(block, visit->take, visit->context);
}

/* Those of this node in a band. A pass that is made very often gains by a visitor of its own, in
 * which `take` is inlined. */
static inline int visit_band(struct linear_operator *matrix, struct share band, entry_visitor *take,
                             void *context)
{
    return matrix->visit(matrix, band, visit_block_entries, &(struct entry_visit){take, context});
}

#endif
