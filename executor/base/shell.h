#ifndef MATFIT_BASE_SHELL_H
#define MATFIT_BASE_SHELL_H

#include <stdio.h>

/* Adds a space and the word to a command that a user may paste, in quotes where it needs them. */
void shell_put_word(FILE *line, const char *word);

#endif
