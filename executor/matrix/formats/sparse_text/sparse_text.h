/* Sparse matrices as text. */
#ifndef MATFIT_MATRIX_FORMATS_SPARSE_TEXT_SPARSE_TEXT_H
#define MATFIT_MATRIX_FORMATS_SPARSE_TEXT_SPARSE_TEXT_H

#include "matrix/formats/text/text.h"

text_parser read_libsvm, read_mtx, read_ijv;
format_reader read_csr;

#endif
