/* What a least-squares job writes beside its solution: the model, statistics, fitted values and
 * residuals. Whatever solves the problem fills in the first four members. */
#ifndef MATFIT_JOBS_LINEAR_REGRESSION_REGRESSION_H
#define MATFIT_JOBS_LINEAR_REGRESSION_REGRESSION_H

#include "jobs/linear/regression/fitted.h"

/* Of a target, under the weights. */
struct moments {
    double weight, mean;
    double spread; /* the 2-norm of its deviations from the mean */
};

struct regression {
    struct view estimates;  /* without data unless the spec asks for what needs them */
    double *residual_norms; /* for each target, of the rows that the solver saw */
    /* For statistics, the square roots of the diagonal of (A^T W A)^-1; NaN where there is none. */
    double *spreads;
    int64_t rank;
    const bool *dropped; /* optional: the columns that were left out as dependent */

    const struct job *job;
    struct fitted fitted;
    struct moments *moments;
    double *column_sums; /* for constant.c */
};

/* A penalised fit has no standard errors. */
static inline bool regression_has_errors(const struct job *job)
{
    return job->spec->output.statistics && job->spec->params.reg == 0;
}

void regression_take(struct regression *regression, const struct job *job, struct lent_buffers lent,
                     struct arena *arena);

/* Collective. */
int regression_write(struct regression *regression, struct run *run);

#endif
