/* Line breaks within the quoted cells of a table. They are replaced by a mark as the text is read,
 * so that everything after can take a line for a row. The delimiter is not known yet. */
#ifndef MATFIT_MATRIX_STAGING_FILES_QUOTES_H
#define MATFIT_MATRIX_STAGING_FILES_QUOTES_H

#include <stdbool.h>

#define QUOTED_BREAK '\x1e'
enum { MAX_BROKEN_CELL_BYTES = 64 << 10 };

/* Marks those in a text that begins a row, and sets `*marked` if it has any. Returns `end`, or
 * unless the text has `ended` there, the start of a cell that may go on past it. */
const char *quotes_mark_breaks(char *start, const char *end, bool ended, bool *marked);

/* From a line of unmarked text: that line if it seems to begin a row, or else a later one. */
const char *quotes_find_row(const char *line, const char *end);

/* Within quotes, two quotes stand for one. NULL when there is none. */
const char *closing_quote(const char *at, const char *end);

#endif
