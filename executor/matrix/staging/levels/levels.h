/* Categorical columns. A reader stores each cell as the number that the workspace's table of levels
 * gives it; a view of that file has a column of 0 and 1 for each level but the first. */
#ifndef MATFIT_MATRIX_STAGING_LEVELS_LEVELS_H
#define MATFIT_MATRIX_STAGING_LEVELS_LEVELS_H

#include "matrix/staging/class_table.h"
#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/reading.h"

/* The label's group is its column's index in columns.categorical. */
int levels_add(const struct reading *reading, const struct ingest_workspace *workspace,
               struct label label, double *number);

/* Names the levels, and gives found.matrix its true width. Takes over SPOOL_VALUES, an array of
 * doubles, as the reading's matrix if it is open. */
int levels_finish(struct reading *reading, struct ingest_workspace *workspace,
                  const struct stored_array *array);

#endif
