/* Which columns of a table the keys `columns`, `ignore`, `target`, `weights` and `categorical`
 * pick. */
#ifndef MATFIT_MATRIX_STAGING_COLUMN_CHOICE_H
#define MATFIT_MATRIX_STAGING_COLUMN_CHOICE_H

#include "matrix/column_map.h"
#include "matrix/staging/reading.h"

struct column_names {
    const void *context;
    /* Sets `*column` to the one with that name, or to -1. */
    int (*find)(const void *context, const char *name, int64_t *column);
};

/* For a map that has its width and names. `names.find` is NULL when the columns have none. */
int choose_columns(struct column_map *map, const struct input_spec *spec,
                   struct column_names names);

/* After any leaving out: takes the columns of the model that scores this input, if there is one,
 * and marks the categorical ones. */
int settle_columns(struct column_map *map, const struct input_spec *spec,
                   struct column_names names);

/* Takes a run of the table's columns out of the matrix. */
void leave_out_columns(struct column_choice *choice, struct column_run gone);

/* Whether the spec picks any column by name. With a `width`, a number past it counts as one. */
bool picks_by_name(const struct input_spec *spec, int64_t width);

/* Applies the keys to a reading of a dense array: to its findings, and to any source. */
int choose_source_columns(struct reading *reading);

/* Makes the reading's targets and weights of its `rhs`, which `info` describes. */
int split_rhs(struct reading *reading, struct matrix_info info);

#endif
