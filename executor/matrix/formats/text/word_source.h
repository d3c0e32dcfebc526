/* A column of labels that a binary file holds as strings. Such a source has only read_words, and
 * ingest replaces it by one with classes. Its strings mean what a table's cells do. */
#ifndef MATFIT_MATRIX_FORMATS_TEXT_WORD_SOURCE_H
#define MATFIT_MATRIX_FORMATS_TEXT_WORD_SOURCE_H

#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/reading.h"

/* Refuses unless the whole input is labels. */
int word_source_check_use(const struct reading *reading);

/* Of NumPy's strings, whose dtype's kind is S or U. Takes over `file`, also on failure. */
int word_source_of_strings(struct source **source, struct data_file *file,
                           const struct stored_array *array, const char *name);

/* Replaces a source whose values are places in the list `words`. */
int word_source_of_numbers(struct source **source, json_t *words);

#endif
