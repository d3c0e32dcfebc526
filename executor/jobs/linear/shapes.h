/* Whether the inputs of an LU or QR job belong together. Estimated shapes pass. */
#ifndef MATFIT_JOBS_LINEAR_SHAPES_H
#define MATFIT_JOBS_LINEAR_SHAPES_H

#include "jobs/job.h"

/* For messages. */
const char *job_matrix_name(const struct job *job);

int job_check_shapes(const struct job *job);

#endif
