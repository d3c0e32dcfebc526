/* model.json, which says what the rows of a fit's solution stand for. */
#ifndef MATFIT_JOBS_LINEAR_REGRESSION_LINEAR_MODEL_H
#define MATFIT_JOBS_LINEAR_REGRESSION_LINEAR_MODEL_H

#include "jobs/job.h"

struct linear_model {
    int64_t features;
    bool intercept;
};

/* For a fit with an intercept, statistics or a choice of columns; a bare solution needs none. */
int linear_model_write(const struct job *job, const char *folder);

/* Of inputs.coefficients, checked against the matrix. Without a file, params.icpt says it. */
int linear_model_read(struct linear_model *model, const struct job *job);

#endif
