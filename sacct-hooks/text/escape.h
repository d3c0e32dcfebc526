/* Names, comments and paths are other people's text, and stay text wherever they are shown. */
#ifndef MATFIT_TEXT_ESCAPE_H
#define MATFIT_TEXT_ESCAPE_H

#include <stdio.h>

/* These need LC_CTYPE to be UTF-8. Line breaks and tabs become spaces, and whatever else does not
 * print, '?'. */
void put_plain(FILE *to, const char *text);
void put_html(FILE *to, const char *text);

/* As one cell, which no spreadsheet takes for a formula. */
void put_csv(FILE *to, const char *text);

/* As a string, or null when it is empty. */
void put_json(FILE *to, const char *text);

#endif
