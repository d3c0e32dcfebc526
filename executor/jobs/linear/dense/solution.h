/* A dense job's solution: how it is judged, and its file. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SOLUTION_H
#define MATFIT_JOBS_LINEAR_DENSE_SOLUTION_H

#include "jobs/job.h"
#include "matrix/formats/result_file.h"

/* From infinity norms. For least squares, `residual` is that of A^H r over A's 1-norm. */
double backward_error_of(double residual, double a_norm, double x_norm, double b_norm);

/* What a stable factorization in the job's precision stays under. */
double acceptable_error(const struct job *job);

/* Adds these to the result, and fails when the error shows that the solution is wrong. */
int solution_judge(const struct job *job, double backward_error, double residual_norm,
                   json_t *result);

/* Leaves NULL where there is nothing to write: without B, and on all nodes but the first. */
int solution_open(struct result_file **file, const struct job *job, const struct run *run,
                  void *buffer);

#endif
