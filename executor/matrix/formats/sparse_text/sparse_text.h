/* Sparse matrices as text. */
#ifndef MATFIT_MATRIX_FORMATS_SPARSE_TEXT_SPARSE_TEXT_H
#define MATFIT_MATRIX_FORMATS_SPARSE_TEXT_SPARSE_TEXT_H

#include "matrix/staging/reading.h"

format_reader read_libsvm, read_mtx, read_ijv, read_csr;

#endif
