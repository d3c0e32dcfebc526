/* Dense matrices in several binary files, stacked by rows and read in place. */
#ifndef MATFIT_MATRIX_STAGING_FILES_STACKED_FILES_H
#define MATFIT_MATRIX_STAGING_FILES_STACKED_FILES_H

#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/files/parts.h"

/* Their list is on the heap, so it must be small. */
enum { MAX_STACKED_FILES = 4096 };

/* Sets a part's array. */
typedef int array_finder(const void *context, const struct part *part, struct stored_array *array);

/* As dense_file_open. Parts of strings need one of their own, and others give NULL. */
typedef int array_opener(struct source **source, struct data_file *file,
                         const struct stored_array *array, const char *name);

/* Free `parts` afterwards in any case: it may be left empty. A file is open only while it is read.
 */
int stacked_files_open(struct source **source, struct parts *parts, array_finder *find,
                       array_opener *open_words, const void *context, const char *name);

#endif
