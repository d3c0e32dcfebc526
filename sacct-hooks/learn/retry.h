/* --matfit-learn=retry. A killed job can do nothing for itself, so a small job waits on its failure
 * and runs it again with more. */
#ifndef MATFIT_LEARN_RETRY_H
#define MATFIT_LEARN_RETRY_H

#include "learn/submission.h"

/* After sbatch: finds the job with that mark, and submits the one that waits on it. */
int retry_watch(const struct submission *submission, const char *mark);

/* In the job that waited. `state` is what retry_watch gave it. */
int retry_now(const struct submission *submission, const char *state);

#endif
