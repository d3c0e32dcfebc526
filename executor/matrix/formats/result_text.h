#ifndef MATFIT_MATRIX_FORMATS_RESULT_TEXT_H
#define MATFIT_MATRIX_FORMATS_RESULT_TEXT_H

#include "matrix/source.h"
#include "spec/spec.h"

/* Writes a source as a Matrix Market array or as CSV, with digits that round-trip. `buffer` has
 * RESULT_BUFFER_BYTES. */
int result_text_write(const struct source *source, const char *path, enum result_format format,
                      char *buffer);

/* Likewise a sparse source, as Matrix Market coordinates. `rows` is room to read it in double. */
int result_text_write_sparse(const struct source *source, const char *path,
                             struct sparse_rows *rows, char *buffer);

#endif
