/* A dense result, written block by block in any order, as .npy, Matrix Market or CSV. */
#ifndef MATFIT_MATRIX_FORMATS_RESULT_FILE_H
#define MATFIT_MATRIX_FORMATS_RESULT_FILE_H

#include "base/arena.h"
#include "base/file.h"
#include "spec/spec.h"

struct result_shape {
    enum element type;
    int64_t rows, cols;
    bool is_vector;
    bool by_rows; /* blocks will be runs of whole rows, not of whole columns */
};

struct result_file;

/* What one open result file needs; the caller takes it from the arena. */
#define RESULT_BUFFER_BYTES ((uint64_t)3 << 20)

/* Creates folder/name with the format's extension. */
int result_file_open(struct result_file **file, const char *folder, const char *name,
                     enum result_format format, struct result_shape shape, void *buffer);

/* Before the first write of a REAL64 result of whole numbers: a .npy file holds them as int64. */
void result_file_hold_integers(struct result_file *file);

/* With `transposed`, each column of `block` is a row of the result. Converts to shape.type. */
int result_file_write(struct result_file *file, int64_t row, int64_t col, struct view block,
                      bool transposed);

/* Completes and syncs the file if `status` is STATUS_OK, frees it either way, and returns the
 * first failure. `file` may be NULL. */
int result_file_close(struct result_file *file, int status);

#endif
