/* How nearly the features depend on each other, where X^T X is too large to factor. A near
 * dependence has so little curvature that a gain along it does not show in the gradient. */
#ifndef MATFIT_JOBS_MULTILOGREG_OPTIMIZER_DEPENDENCE_H
#define MATFIT_JOBS_MULTILOGREG_OPTIMIZER_DEPENDENCE_H

#include "jobs/multilogreg/objective/objective.h"

enum { NAMED_FEATURES = 3 };

struct near_dependence {
    bool measured;
    /* A lower bound on the eigenvalues of X^T X plus the penalty, scaled to a unit diagonal. Exact
     * dependences are left out, as nothing is to gain along them. 0 if no bound was found. */
    double least_eigenvalue;
    /* The largest terms of a near dependence, if one was found, in ascending order. */
    int64_t features[NAMED_FEATURES];
    int named;
    double *sums; /* for each thread but the first */
};

void dependence_take(struct near_dependence *self, const struct objective *objective,
                     struct arena *arena);

/* Collective. `spacing` is the inspection's. `room` has five entries for each
 * feature and the intercept. */
int dependence_measure(struct near_dependence *self, const struct objective *objective,
                       int64_t spacing, double *room);

#endif
