/* Where a table's data begins, and what its columns are called. */
#ifndef MATFIT_MATRIX_FORMATS_TABLE_TABLE_HEAD_H
#define MATFIT_MATRIX_FORMATS_TABLE_TABLE_HEAD_H

#include "matrix/formats/table/table_sample.h"

struct table_head {
    int first_row; /* among the sample's lines */
    int header;    /* likewise, or -1 */
    int64_t width;
    int64_t indent;     /* columns at the left that are empty throughout */
    bool has_row_names; /* the column after those, as pandas and R write it */
    const struct table_sample *sample;
    const struct input_spec *spec;
};

/* Refuses a table whose first line could be data as well as a header. */
int table_head_find(struct table_head *head, const struct table_sample *sample,
                    const struct text *text, const struct input_spec *spec);

/* A `find` for struct column_names, whose context is the head. */
int table_head_column(const void *context, const char *name, int64_t *column);

/* Adds the names of `count` columns from `first` on, which the matrix has from `place` on. */
void table_head_add_names(const struct table_head *head, int64_t first, int64_t count,
                          int64_t place, struct name_checksums *sums);

#endif
