/* A script's line with the variables and home folders that are known before it runs. */
#ifndef MATFIT_LEARN_EXPANSION_H
#define MATFIT_LEARN_EXPANSION_H

#include "learn/submission.h"

#include <jansson.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Those that a script starts with, besides the environment's: its arguments and folders. */
json_t *expansion_variables(const struct submission *submission);

/* What is not known becomes a pattern of matches.h, and each $(COMMAND) follows on a line of its
 * own. An assignment goes into `variables`. Free the result; NULL without memory. */
char *expansion_of(const char *line, json_t *variables);

#endif
