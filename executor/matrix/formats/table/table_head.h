/* Where a table's data begins, and which line names its columns. */
#ifndef MATFIT_MATRIX_FORMATS_TABLE_TABLE_HEAD_H
#define MATFIT_MATRIX_FORMATS_TABLE_TABLE_HEAD_H

#include "matrix/formats/table/table_sample.h"

struct table_head {
    int first_row; /* among the sample's lines */
    int header;    /* likewise, or -1 */
    int64_t width;
    int64_t indent; /* columns at the left that are empty throughout */
    int64_t shift;  /* 1 when the header has no cell for a first column of row names */
    const struct table_sample *sample;
    const struct input_spec *spec;
};

/* Refuses a table whose first line could be data as well as a header. */
int table_head_find(struct table_head *head, const struct table_sample *sample,
                    const struct text *text, const struct input_spec *spec);

#endif
