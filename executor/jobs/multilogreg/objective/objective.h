/* SystemDS's objective. A point is a model in the solver's space, which with icpt=2 is that of the
 * standardised features. */
#ifndef MATFIT_JOBS_MULTILOGREG_OBJECTIVE_OBJECTIVE_H
#define MATFIT_JOBS_MULTILOGREG_OBJECTIVE_OBJECTIVE_H

#include "jobs/multilogreg/data/survey.h"
#include "jobs/multilogreg/objective/pass.h"
#include "jobs/multilogreg/objective/vectors.h"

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
    enum pass_kind kind;  /* of a value; with PASS_HELD_OUT, only its totals mean anything */
    double reg;           /* the one in hand, over the weights' unit */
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

/* Values and gradients times this are the user's. */
static inline double objective_unit(const struct objective *objective)
{
    return objective->pass->rows->weighting.unit;
}

/* A feature's sum of squares in original units: about its mean, if there is an intercept. */
static inline double objective_feature_squares(const struct objective *objective, int64_t col)
{
    return objective->params->icpt ? objective->survey->squares[col]
                                   : survey_raw_squares(objective->survey, col);
}

/* What the penalty measures a line's coefficients from. With `baseline: none` the solver still
 * keeps the baseline at zero: the model is each line less its mean, which predicts the same. */
static inline double objective_line_centre(const struct objective *objective, const double *line)
{
    int64_t classes = objective->shape.classes;
    return objective->params->symmetric ? line_sum(classes - 1, line) / (double)classes : 0;
}

/* Returns the penalty for that `reg`, and adds its gradient to `sum` unless that is NULL. */
double objective_penalise(const struct objective *objective, double reg, const double *point,
                          double *sum);
/* The penalty's least curvature in any direction among the features. */
double objective_least_penalty(const struct objective *objective);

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
