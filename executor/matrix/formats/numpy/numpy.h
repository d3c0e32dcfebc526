/* NumPy's files, and raw binary. */
#ifndef MATFIT_MATRIX_FORMATS_NUMPY_NUMPY_H
#define MATFIT_MATRIX_FORMATS_NUMPY_NUMPY_H

#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/files/parts.h"
#include "matrix/staging/reading.h"

format_reader read_in_place, read_npz;

/* In a .npy or raw file, which with `is_part` is one of several. */
int in_place_find(const struct input_spec *spec, const struct part *part, bool is_part,
                  struct stored_array *array);

/* Makes the reading's matrix of such files, stacked by rows; each is open only while it is read.
 * Free `parts` afterwards in any case: it may be left empty. */
int stacked_files_open(struct reading *reading, struct parts *parts);

#endif
