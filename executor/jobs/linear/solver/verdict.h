/* What the user is told of a solution. */
#ifndef MATFIT_JOBS_LINEAR_SOLVER_VERDICT_H
#define MATFIT_JOBS_LINEAR_SOLVER_VERDICT_H

#include "jobs/linear/solver/solver.h"

/* STATUS_NUMERIC, with the condition in the result. */
int verdict_singular(const struct job *job, struct condition condition, json_t *result);

/* Warns where solver->worst has lost half of its digits, and says whether it did. */
bool verdict_warn(const struct solver *solver);

/* Fills the result, and warns. */
void verdict_report(const struct solver *solver);

#endif
