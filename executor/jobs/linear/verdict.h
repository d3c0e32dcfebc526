/* The one rule for singular and ill-conditioned matrices. */
#ifndef MATFIT_JOBS_LINEAR_VERDICT_H
#define MATFIT_JOBS_LINEAR_VERDICT_H

#include "jobs/job.h"

/* Adds `rcond` and `weakest_column` (or `weakest_row`, for a wide matrix) to the result. Under the
 * epsilon of `type`, or NaN, it is STATUS_NUMERIC; under its square root, a warning. `weakest`
 * counts from 0, and a zero pivot is an rcond of 0. */
int condition_judge(const struct job *job, enum element type, double rcond, int64_t weakest,
                    json_t *result);

#endif
