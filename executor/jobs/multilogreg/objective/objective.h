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

/* The model in original units: `point` itself, or `room` filled. */
const double *objective_weights(const struct objective *objective, const double *point,
                                double *room);

#endif
