/* Compressed rows in scratch: a file each of int64 starts, int32 columns and double values. */
#ifndef MATFIT_MATRIX_STAGING_FILES_SPARSE_FILE_H
#define MATFIT_MATRIX_STAGING_FILES_SPARSE_FILE_H

#include "matrix/source.h"
#include "matrix/staging/files/data_file.h"

/* A `max_row_nnz` of 0 is unknown, and gets a generous guess. */
struct matrix_info sparse_info(int64_t rows, int64_t cols, int64_t nnz, int64_t max_row_nnz,
                               enum element type);

/* Takes over the files on success. `name` is not copied. */
int sparse_file_open(struct source **source, struct data_file *starts, struct data_file *columns,
                     struct data_file *values, const struct matrix_info *info, const char *name);

#endif
