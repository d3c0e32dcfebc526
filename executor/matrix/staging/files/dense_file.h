/* A dense matrix in a binary file, read in place. */
#ifndef MATFIT_MATRIX_STAGING_FILES_DENSE_FILE_H
#define MATFIT_MATRIX_STAGING_FILES_DENSE_FILE_H

#include "matrix/source.h"
#include "matrix/staging/files/data_file.h"
#include "matrix/staging/files/dtype.h"

struct stored_array {
    struct dtype dtype;
    int64_t rows, cols;
    bool by_columns, is_vector;
    uint64_t offset; /* of the first entry */
};

uint64_t stored_bytes(const struct stored_array *array);
struct matrix_info stored_info(const struct stored_array *array);

/* Takes over `file`, also on failure. `name` is not copied. */
int dense_file_open(struct source **source, struct data_file *file,
                    const struct stored_array *array, const char *name);

#endif
