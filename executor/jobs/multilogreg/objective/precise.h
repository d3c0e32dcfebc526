/* The objective in double precision on the host, whatever the type of X and the device. It is
 * slower than the kernels, but even the smallest residual has all its digits, which Newton's method
 * needs where features are huge or classes are separated. */
#ifndef MATFIT_JOBS_MULTILOGREG_OBJECTIVE_PRECISE_H
#define MATFIT_JOBS_MULTILOGREG_OBJECTIVE_PRECISE_H

#include "jobs/multilogreg/objective/objective.h"

struct precise_pass {
    struct objective *objective;
    const double *weights;
    double *threads; /* for each: a gradient, a line of probabilities, and totals */
    int64_t thread_length;
};

void precise_take(struct precise_pass *self, struct objective *objective, struct arena *arena);

/* As objective_value. */
int precise_value(struct precise_pass *self, const double *point, double *value, double *gradient);

/* A row's score for each class, from a model in original units. */
void row_scores(const struct shape *shape, struct row row, const double *model, double *scores);

/* Replaces scores by probabilities, and returns -log of the label's. */
double scores_to_probabilities(int64_t classes, int32_t label, double *scores);

#endif
