/* The answer to the plugin. */
#ifndef MATFIT_LEARN_SIZE_H
#define MATFIT_LEARN_SIZE_H

#include "learn/submission.h"

/* Prints the options to set, each ended by a NUL, and on standard error what it chose and from
 * what. With `retry`, and where a kill could be made good, a last word is the job's mark. */
int learn_size(const struct submission *submission, bool retry);

#endif
