/* How to read the rows of a table of text, worked out from its first lines and the spec. */
#ifndef MATFIT_MATRIX_FORMATS_TABLE_TABLE_H
#define MATFIT_MATRIX_FORMATS_TABLE_TABLE_H

#include "matrix/formats/text/cell.h"
#include "matrix/staging/column_choice.h"

enum column_use { USE_NONE, USE_MARGIN, USE_LEVEL, USE_VALUE, USE_TARGET };

enum { MAX_USED_STRETCHES = 2 * MAX_COLUMN_RUNS + 2 * MAX_CATEGORICAL + 2 };

/* Neighbouring columns of one use. */
struct stretch {
    enum column_use use;
    int64_t first, count;
    int64_t place; /* of the first of them in the matrix and the rhs after it; of levels, their
                      group */
};

struct table {
    char delimiter;
    struct notation notation;
    bool is_complex;
    bool has_target;
    bool whole_rows; /* a row's values are set in any order, and may be dropped */
    int64_t width, cols, rhs_cols;
    int64_t header_length;
    uint64_t header_hash;
    struct name_checksums column_names;
    const char *first_row; /* in the first window */
    int stretch_count;
    struct stretch stretches[2 * MAX_USED_STRETCHES + 2]; /* all the columns, in order */
};

/* Uses up the text as far as the first row of data. */
int table_describe(struct table *table, struct text *text);

/* Uses up the next line if it repeats the header, as in each of Spark's parts. */
void table_skip_header(const struct table *table, struct text *text);

#endif
