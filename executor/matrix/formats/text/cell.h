/* One cell of a table, and what it says. */
#ifndef MATFIT_MATRIX_FORMATS_TEXT_CELL_H
#define MATFIT_MATRIX_FORMATS_TEXT_CELL_H

#include "matrix/formats/text/text.h"
#include "matrix/staging/class_table.h"

struct cell {
    const char *at, *end; /* without quotes and the blanks around it */
    bool quoted, unclosed;
};

struct notation {
    char decimal;
    bool grouped; /* thousands may be set apart: 1,234.5 or 1.234,5 */
};

/* CELL_MISSING: NaN, Inf, NA, or a spreadsheet's error. */
enum cell_kind { CELL_EMPTY, CELL_WORD, CELL_MISSING, CELL_REAL, CELL_COMPLEX };

/* Takes the first cell of `rest`, whose `at` becomes NULL after the last. A `delimiter` of ' '
 * stands for any run of blanks. */
struct cell cell_take(struct span *rest, char delimiter);

/* A short way through cell_take and cell_label, for most words. Takes nothing if it fails. */
bool cell_take_plain_word(struct span *rest, char delimiter, struct label *label);

/* Without the blanks around it. */
struct cell cell_trimmed(struct cell cell);

/* Sets the real and the imaginary part. */
enum cell_kind cell_value(struct cell cell, struct notation notation, double value[2]);

/* In whichever notation makes it a number. */
enum cell_kind cell_kind_at_best(struct cell cell);

/* A number or a word, or else CELL_EMPTY or CELL_MISSING. */
enum cell_kind cell_label(struct cell cell, struct notation notation, struct label *label);

/* In any letter case. */
bool cell_is(struct cell cell, const char *word);

#endif
