/* The header of NumPy's .npy files, versions 1 to 3. */
#ifndef MATFIT_MATRIX_FORMATS_NUMPY_NPY_HEADER_H
#define MATFIT_MATRIX_FORMATS_NUMPY_NPY_HEADER_H

#include "matrix/staging/files/dense_file.h"

#define NPY_MAGIC "\x93NUMPY"
enum {
    NPY_MAX_HEADER = 16384,
    NPY_SHORT_HEADER = 128,
    NPY_MAX_DIMENSIONS = 3,
    NPY_MAX_STRING = 1024
};

struct npy_header {
    char descr[32];
    bool fortran_order;
    int dimensions; /* only the first NPY_MAX_DIMENSIONS are in `shape` */
    int64_t shape[NPY_MAX_DIMENSIONS];
    uint64_t bytes;
};

/* `head` holds the first bytes of the file: all of it, or NPY_MAX_HEADER. */
int npy_header_parse(struct npy_header *header, const char *head, size_t bytes, const char *name);

/* Refuses all but a numeric matrix or a vector. A scalar is a vector of one. */
int npy_header_array(const struct npy_header *header, struct stored_array *array, const char *name);

static inline bool npy_has_strings(const struct stored_array *array)
{
    return array->dtype.kind == 'S' || array->dtype.kind == 'U';
}

/* As dense_file_open, for strings too. Unless `file` is open, it opens `path`. */
int npy_array_open(struct source **source, struct data_file *file, const char *path,
                   const struct stored_array *array, const char *name);

/* Fills array->offset bytes: a multiple of 64, and at least NPY_SHORT_HEADER. */
void npy_header_write(char *head, const struct stored_array *array);

#endif
