/* What a sample of the rows shows of a model too large for its Hessian: the plainest kinds of
 * separation, and features whose size comes from a few huge values. */
#ifndef MATFIT_JOBS_MULTILOGREG_OPTIMIZER_INSPECTION_H
#define MATFIT_JOBS_MULTILOGREG_OPTIMIZER_INSPECTION_H

#include "jobs/multilogreg/objective/hessian.h"

struct inspection {
    bool done;
    bool separable;
    int64_t separating_feature;       /* or -1, when it is a whole class that stands apart */
    struct share separating_category; /* or the features of one whose reference level does */
    /* For each feature, its sum of squares if all its nonzeros had their geometric mean. Those of
     * the greatest size are left out, as a missing-value code may be most of them. */
    double *typical_squares;
    double *curvatures, *line; /* for each class, the sum of p (1 - p); room for a row's p */
    /* The feature whose norm exceeds its typical norm the most, and by what factor. */
    int64_t outlying_feature;
    double outlying_factor;
    /* A sample of one row in this many has about a nonzero of each feature, and a row for each. */
    int64_t spacing;
};

void inspection_take(struct inspection *self, const struct shape *shape, struct arena *arena);

/* Collective. `room` has a model and three entries for each feature; with icpt=2 and no penalty,
 * another model. */
int inspection_run(struct inspection *self, const struct objective *objective, const double *point,
                   double *room);

#endif
