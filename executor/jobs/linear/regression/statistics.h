/* statistics.csv, and the figures of the fit in `result`. */
#ifndef MATFIT_JOBS_LINEAR_REGRESSION_STATISTICS_H
#define MATFIT_JOBS_LINEAR_REGRESSION_STATISTICS_H

#include "jobs/linear/regression/regression.h"

void statistics_take(struct regression *regression, struct arena *arena);

/* Collective. It reads the targets and the weights once more. */
int statistics_write(struct regression *regression, struct run *run);

#endif
