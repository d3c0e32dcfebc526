/* Tables of text. */
#ifndef MATFIT_MATRIX_FORMATS_TABLE_CSV_H
#define MATFIT_MATRIX_FORMATS_TABLE_CSV_H

#include "matrix/formats/text/text.h"

text_parser read_csv;

#endif
