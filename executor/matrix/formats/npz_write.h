#ifndef MATFIT_MATRIX_FORMATS_NPZ_WRITE_H
#define MATFIT_MATRIX_FORMATS_NPZ_WRITE_H

#include "matrix/source.h"

/* Writes a sparse source as SciPy's save_npz does CSR, uncompressed. `rows` is room to read it in
 * its own type, and `buffer` has RESULT_BUFFER_BYTES. */
int npz_write(const struct source *source, const char *path, struct sparse_rows *rows,
              char *buffer);

#endif
