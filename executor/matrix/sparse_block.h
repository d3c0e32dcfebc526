/* Dense blocks out of sparse rows. */
#ifndef MATFIT_MATRIX_SPARSE_BLOCK_H
#define MATFIT_MATRIX_SPARSE_BLOCK_H

#include "matrix/source.h"

/* A read_block for a source whose read_sparse needs no buffer: that is called with NULL. */
int read_block_from_sparse(const struct source *source, int64_t row, int64_t col, struct view to,
                           bool transposed, void *buffer);

/* Sets the entries of `to`'s row `row` (with `transposed`, its column) from ascending `columns`,
 * counted from `first_col`, and a column of `values`. Entries outside the block are passed over. */
void sparse_scatter(struct view to, bool transposed, int64_t row, int64_t first_col,
                    const int32_t *columns, struct view values);

#endif
