/* The triangle of [A B] and the solutions, from a Gram matrix that ingest summed. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_TSQR_FROM_GRAM_H
#define MATFIT_JOBS_LINEAR_DENSE_TSQR_FROM_GRAM_H

#include "jobs/linear/dense/tsqr/tsqr.h"

/* Whether ingest may sum a Gram matrix for this fit within the budget, or has done so. */
bool gram_serves(const struct job *job, const struct budget *budget);

/* In place of tsqr_reduce. STATUS_NEEDS_ROWS when the sums are not precise enough for it. */
int gram_reduce(struct tsqr *tsqr, struct arena *arena);

/* Of B's column `rhs`. Sets what is known of its error. */
void gram_solve(const struct tsqr *tsqr, int64_t rhs, double *x, struct carried *carried);

#endif
