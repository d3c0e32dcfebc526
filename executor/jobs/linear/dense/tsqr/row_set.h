/* A set of rows, as it stands in a checkpoint: an ascending JSON array that holds the first row and
 * the end of each run in turn. NULL is the empty set. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_TSQR_ROW_SET_H
#define MATFIT_JOBS_LINEAR_DENSE_TSQR_ROW_SET_H

#include "base/ranks.h"

#include <jansson.h>

/* Consumes `set`. */
json_t *row_set_add(json_t *set, struct share rows);
int64_t row_set_size(const json_t *set);

/* The first run of rows in [first, end) that are not in the set. With none, it starts at `end`. */
struct share row_set_gap(const json_t *set, int64_t first, int64_t end);

#endif
