/* What the tables of the dense and the sparse kind share. */
#ifndef MATFIT_JOBS_LINEAR_KIND_H
#define MATFIT_JOBS_LINEAR_KIND_H

#include "jobs/job.h"

extern const struct job_kind dense_job, sparse_job, linear_prediction_job;

/* Whether the inputs suit the keys of a regression. */
int regression_check(const struct job *job);

uint64_t linear_result_bytes(const struct job *job);
struct cuda_overhead linear_cuda_overhead(const struct job *job);

#endif
