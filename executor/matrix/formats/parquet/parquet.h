/* Parquet, a file or a folder of parts, through matfit-parquet and Arrow's library. */
#ifndef MATFIT_MATRIX_FORMATS_PARQUET_PARQUET_H
#define MATFIT_MATRIX_FORMATS_PARQUET_PARQUET_H

#include "matrix/staging/reading.h"

format_reader read_parquet;

#endif
