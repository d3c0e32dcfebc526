/* Whether the inputs of an LU or QR job belong together. Estimated shapes pass. */
#ifndef MATFIT_JOBS_LINEAR_SHAPES_H
#define MATFIT_JOBS_LINEAR_SHAPES_H

#include "jobs/linear/factors.h"

/* Gives the job the shape and type of the factors that it reuses. */
int job_adopt_factors(struct job *job, const struct factors_info *factors);

int job_check_shapes(const struct job *job);

#endif
