/* Pairs of features that are nearly, but not quite, multiples of each other. Their difference has
 * so little curvature that a gain along it barely shows in the gradient. */
#ifndef MATFIT_JOBS_MULTILOGREG_OPTIMIZER_NEAR_DUPLICATES_H
#define MATFIT_JOBS_MULTILOGREG_OPTIMIZER_NEAR_DUPLICATES_H

#include "jobs/multilogreg/optimizer/preconditioner.h"

/* In the solver's space, `second` less `ratio` times `first` has the sum of squares `squares`. */
struct feature_pair {
    int64_t first, second;
    double ratio, squares; /* `squares` is 0 for no pair */
};

/* An estimate, on the high side, of what a step along the pair's difference would gain. */
double feature_pair_gain(struct feature_pair pair, const struct preconditioner *preconditioner,
                         const double *gradient);

/* Collective, and reads all rows. Finds the pair with the greatest gain. `room` has five
 * entries for each feature and the intercept. */
int near_duplicates_find(struct feature_pair *worst, const struct preconditioner *preconditioner,
                         const double *gradient, double *room);

#endif
