/* A sparse matrix that comes as two or three arrays, as SciPy and MATLAB keep it. */
#ifndef MATFIT_MATRIX_STAGING_SPARSE_SPARSE_ARRAYS_H
#define MATFIT_MATRIX_STAGING_SPARSE_SPARSE_ARRAYS_H

#include "matrix/staging/reading.h"

#include <limits.h>

enum sparse_layout { LAYOUT_CSR, LAYOUT_CSC, LAYOUT_BSR, LAYOUT_COO, LAYOUT_DIA };

/* For COO the outer array has the rows, and for DIA the offsets. */
enum { ARRAY_VALUES, ARRAY_OUTER, ARRAY_INDICES, SPARSE_ARRAYS };

struct sparse_arrays {
    enum sparse_layout layout;
    int64_t rows, cols;
    bool is_vector;                      /* then COO has no array of columns */
    int64_t block_rows, block_cols;      /* of BSR */
    enum tristate one_based;             /* when unstated, as the outer array's first value says */
    struct reading parts[SPARSE_ARRAYS]; /* each one column; without a source in a survey */
    char names[SPARSE_ARRAYS][PATH_MAX]; /* for messages, when the parts share a file */
};

/* Makes the reading's matrix and describes it. */
int sparse_arrays_read(struct sparse_arrays *arrays, struct reading *reading,
                       struct ingest_workspace *workspace);
void sparse_arrays_close(struct sparse_arrays *arrays);

#endif
