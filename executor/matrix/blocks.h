/* One pass over a whole source, in the order that is cheapest for it. */
#ifndef MATFIT_MATRIX_BLOCKS_H
#define MATFIT_MATRIX_BLOCKS_H

#include "matrix/source.h"

/* A source's reading buffer, and room for a block. */
#define BLOCKS_BUFFER_BYTES (3 * SOURCE_BUFFER_BYTES)

/* Blocks are runs of whole lines, or pieces of one line, in the source's own type. They are
 * `transposed` unless the source is stored by columns. */
typedef int block_visitor(void *context, int64_t row, int64_t col, struct view block,
                          bool transposed);

int source_visit_blocks(const struct source *source, block_visitor *visit, void *context,
                        char *buffer);

#endif
