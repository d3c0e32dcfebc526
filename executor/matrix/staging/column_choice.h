/* Which columns of a table the keys `columns`, `ignore` and `target` pick. */
#ifndef MATFIT_MATRIX_STAGING_COLUMN_CHOICE_H
#define MATFIT_MATRIX_STAGING_COLUMN_CHOICE_H

#include "matrix/staging/reading.h"

enum { MAX_COLUMN_RUNS = 2 * MAX_LISTED_COLUMNS + 4 };

struct column_run {
    int64_t first, count;
};

struct column_choice {
    int64_t cols;   /* of the matrix */
    int64_t target; /* the table's column, or -1 */
    int run_count;
    struct column_run runs[MAX_COLUMN_RUNS]; /* the matrix's columns, in order */
};

struct column_names {
    const void *context;
    /* Sets `*column` to the one with that name, or to -1. */
    int (*find)(const void *context, const char *name, int64_t *column);
};

/* `names.find` is NULL when the columns have none. */
int choose_columns(struct column_choice *choice, const struct input_spec *spec, int64_t width,
                   struct column_names names);

/* Takes a run of the table's columns out of the matrix. */
void leave_out_columns(struct column_choice *choice, struct column_run gone);

/* Whether the spec picks any column by name. */
bool picks_by_name(const struct input_spec *spec);

/* Applies the keys to a reading of a dense array: to its findings, and to any source. */
int choose_source_columns(struct reading *reading);

#endif
