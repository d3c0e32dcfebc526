/* Lines of "row column value", as in Matrix Market and SystemDS's text format. */
#ifndef MATFIT_MATRIX_FORMATS_SPARSE_TEXT_ENTRY_LINES_H
#define MATFIT_MATRIX_FORMATS_SPARSE_TEXT_ENTRY_LINES_H

#include "matrix/formats/text/scan.h"
#include "matrix/staging/sparse/entry_pile.h"

enum symmetry { GENERAL, SYMMETRIC, SKEW_SYMMETRIC, HERMITIAN };

struct entry_lines {
    struct text *text;
    struct entry_pile pile;
    /* Set by the caller. */
    int value_parts; /* 0 for a pattern, 1 for real and 2 for complex values */
    enum symmetry symmetry;
    int base;
    int64_t max_rows, max_cols;
    const char *bounds; /* what sets those, for messages */
    /* What the scan finds. */
    int64_t stored, unused_values, rows, cols;
};

/* Piles up the entries in the rest of the text, with those that symmetry implies. */
int entry_lines_scan(struct entry_lines *lines);

/* Reads a finite number, after any blanks, and moves `rest` past it. */
int take_value(struct piece *piece, struct span *rest, double *value);

/* Makes an entry into the one across the diagonal. */
void mirror_entry(struct entry *entry, enum symmetry symmetry);

#endif
