/* SystemDS's objective. A point is a model in the solver's space, which with icpt=2 is that of the
 * standardised features. */
#ifndef MATFIT_JOBS_MULTILOGREG_OBJECTIVE_OBJECTIVE_H
#define MATFIT_JOBS_MULTILOGREG_OBJECTIVE_OBJECTIVE_H

#include "jobs/multilogreg/data/survey.h"
#include "jobs/multilogreg/objective/pass.h"

struct objective {
    struct shape shape; /* of all nodes' rows */
    const struct spec_params *params;
    const struct survey *survey;
    struct pass *pass;
    int64_t length;  /* of a point */
    double *scales;  /* of the features, with icpt=2; else NULL */
    double *weights; /* room for a point in original units, with icpt=2 and curvature */
    /* The solver's space scales the features but does not centre them. Newton's method has no need
     * of centring, and a mean that outliers have made huge would take the intercept's digits. */
    bool uncentred;
    bool notes_range;
    struct totals totals; /* of the last value */
};

void objective_take(struct objective *objective, const struct job *job, const struct survey *survey,
                    struct pass *pass, struct arena *arena);
void objective_start(struct objective *objective);

int objective_value(struct objective *objective, const double *point, double *value,
                    double *gradient);
int objective_curvature(struct objective *objective, const double *point, const double *direction,
                        double *product);

double objective_at_zero(const struct objective *objective);

/* Turns a pass's sum into the gradient at `point`, and returns the value for the pass's totals. */
double objective_complete(const struct objective *objective, const double *point, double *sum);

/* The model in original units: `point` itself, or `room` filled. */
const double *objective_weights(const struct objective *objective, const double *point,
                                double *room);
/* The inverse of that, in place. */
void objective_from_weights(const struct objective *objective, double *model);
/* The gradient with respect to that model: `gradient` itself, or `room` filled, which may be
 * `gradient`. */
const double *objective_original_gradient(const struct objective *objective, const double *gradient,
                                          double *room);

#endif
