/* A script's line with the variables and home folders that are known before it runs. */
#ifndef MATFIT_LEARN_EXPANSION_H
#define MATFIT_LEARN_EXPANSION_H

#include "learn/submission.h"

#include <jansson.h>

/* Those that a script starts with, besides the environment's: its arguments and folders. */
json_t *expansion_variables(const struct submission *submission);

/* An assignment goes into `variables`. Free the result; NULL without memory. */
char *expansion_of(const char *line, json_t *variables);

#endif
