/* Whether the first line with numbers in it is data or names. docs/formats.md states the rules. */
#ifndef MATFIT_MATRIX_FORMATS_TABLE_FIRST_LINE_H
#define MATFIT_MATRIX_FORMATS_TABLE_FIRST_LINE_H

#include "matrix/formats/table/table_sample.h"

enum line_role { LINE_DATA, LINE_NAMES, LINE_DOUBTFUL };

struct line_verdict {
    enum line_role role;
    struct cell word; /* the first that stands above a column of numbers, if any does */
    int64_t word_column;
};

/* Against the rows below it, which begin `shift` columns further left. */
struct line_verdict judge_first_line(const struct table_sample *sample, int line, int64_t shift);

/* LINE_NAMES if a column of the rows from `line` on holds row names: distinct quoted cells, words,
 * or numbers that count from 0 or 1. LINE_DOUBTFUL for other distinct whole numbers. */
enum line_role judge_row_names(const struct table_sample *sample, int line, int64_t column);

#endif
