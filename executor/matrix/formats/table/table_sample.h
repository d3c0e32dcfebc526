/* The first lines of a table, and what they show of its delimiter and its numbers. */
#ifndef MATFIT_MATRIX_FORMATS_TABLE_TABLE_SAMPLE_H
#define MATFIT_MATRIX_FORMATS_TABLE_TABLE_SAMPLE_H

#include "matrix/formats/text/cell.h"

enum { SAMPLE_LINES = 256 };

struct line_shape {
    int64_t cells;
    int64_t width;  /* up to the last cell that is not empty */
    int64_t indent; /* empty cells before the first that is not */
    int64_t numbers, words;
};

struct sample_line {
    struct span text;
    int64_t number;
    bool is_comment;
    struct line_shape shape;
};

struct table_sample {
    char delimiter;
    struct line_shape usual; /* of a row of data */
    int count;
    struct sample_line lines[SAMPLE_LINES]; /* none is blank */
};

struct line_shape line_shape(struct span line, char delimiter);

/* The next of the sample's lines that is no comment, or its count. */
int row_after(const struct table_sample *sample, int line);

/* The names on a line: after any comment mark, or a lead such as "Data:". */
struct span names_on(const struct table_sample *sample, int line);

/* Looks at the text's window, and uses none of it up. `delimiter` is 0 when it is to be found. */
void table_sample_take(struct table_sample *sample, const struct text *text, char delimiter);

#endif
