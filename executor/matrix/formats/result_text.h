#ifndef MATFIT_MATRIX_FORMATS_RESULT_TEXT_H
#define MATFIT_MATRIX_FORMATS_RESULT_TEXT_H

#include "matrix/source.h"

/* Writes a source as CSV or as a Matrix Market array, with digits that round-trip; or as Matrix
 * Market coordinates, given `rows` as room to read it in double. `buffer` has RESULT_BUFFER_BYTES.
 */
int result_text_write(const struct source *source, const char *path, bool csv,
                      struct sparse_rows *rows, char *buffer);

#endif
