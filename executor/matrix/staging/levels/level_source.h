/* The view of a stored table that spreads its categorical columns over columns of 0 and 1. */
#ifndef MATFIT_MATRIX_STAGING_LEVELS_LEVEL_SOURCE_H
#define MATFIT_MATRIX_STAGING_LEVELS_LEVEL_SOURCE_H

#include "matrix/staging/class_table.h"
#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/reading.h"

/* Becomes the reading's matrix, and takes over `file` on success. For each stored number, `places`
 * has the index of its level among those of its column. */
int level_source_open(struct reading *reading, struct data_file *file,
                      const struct stored_array *array, const int32_t *places, int32_t count);

/* Tells the Gram matrix of that source's rows where each of its columns is. */
void level_source_place(const struct source *source, const struct class_table *table,
                        struct gram *gram);

/* Whether a column of numbers in such a file has one value, other than 0. It is read only while
 * one may. `buffer` is as for a source. */
int level_file_find_constant(const struct column_map *map, const struct data_file *file,
                             const struct stored_array *array, char *buffer, bool *found);

#endif
