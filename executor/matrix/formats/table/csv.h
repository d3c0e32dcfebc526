/* Tables of text. */
#ifndef MATFIT_MATRIX_FORMATS_TABLE_CSV_H
#define MATFIT_MATRIX_FORMATS_TABLE_CSV_H

#include "matrix/staging/reading.h"

format_reader read_csv;

#endif
