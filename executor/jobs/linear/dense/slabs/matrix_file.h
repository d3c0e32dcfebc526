/* The copy of A beside kept factors: its lines in checksummed pages, in the input's type and order.
 */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SLABS_MATRIX_FILE_H
#define MATFIT_JOBS_LINEAR_DENSE_SLABS_MATRIX_FILE_H

#include "matrix/source.h"
#include "store/paged_file.h"

#include <jansson.h>

/* As a source, it takes one reader at a time. */
struct matrix_file {
    struct source source;
    struct paged_file pages;
};

/* For a copy of such a matrix. */
void matrix_file_take(struct matrix_file *file, const struct matrix_info *info,
                      struct arena *arena);
uint64_t matrix_file_bytes(const struct matrix_info *info);

/* `buffer` has BLOCKS_BUFFER_BYTES. It describes the copy in the manifest's layout. */
int matrix_file_write(struct matrix_file *file, const struct source *from, void *buffer,
                      const char *folder, json_t *layout);

/* False when the layout has no copy. */
bool matrix_file_describe(const json_t *layout, int64_t rows, int64_t cols,
                          struct matrix_info *info);
int matrix_file_open(struct matrix_file *file, const char *folder, const json_t *layout);

#endif
