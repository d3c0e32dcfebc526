/* NumPy's files, and raw binary. */
#ifndef MATFIT_MATRIX_FORMATS_NUMPY_NUMPY_H
#define MATFIT_MATRIX_FORMATS_NUMPY_NUMPY_H

#include "matrix/staging/reading.h"

format_reader read_in_place, read_npz;

#endif
