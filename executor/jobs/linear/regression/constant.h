#ifndef MATFIT_JOBS_LINEAR_REGRESSION_CONSTANT_H
#define MATFIT_JOBS_LINEAR_REGRESSION_CONSTANT_H

#include "jobs/linear/regression/regression.h"

/* Collective, once the targets' moments are known. Whether R squared is about the mean. */
int regression_has_constant(struct regression *regression, struct ranks *ranks, bool *found);

#endif
