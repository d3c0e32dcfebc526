/* How training ended: the fields of `result`, and a warning unless it converged. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/optimizer/solver.h"

#include <math.h>
#include <stdio.h>

enum { TEXT_BYTES = 400 + NAMED_FEATURES * sizeof(struct column_text) };

static void warn_of_separation(const struct optimizer *solver)
{
    const struct inspection *inspection = &solver->inspection;
    const struct source *matrix = solver->objective->pass->rows->reader.matrix;
    struct share category = inspection->separating_category;
    char how[TEXT_BYTES] = "on some of the rows";
    if (solver->outcome == OUTCOME_ALL_SEPARABLE)
        snprintf(how, sizeof how, "on all rows: this model classifies every row correctly");
    else if (inspection->separable && inspection->separating_feature >= 0)
        snprintf(how, sizeof how, "on the rows where feature %s is not zero",
                 source_column_text(matrix, inspection->separating_feature).text);
    else if (inspection->separable && category.count == 1)
        snprintf(how, sizeof how, "on the rows where feature %s is zero",
                 source_column_text(matrix, category.first).text);
    else if (inspection->separable && category.count)
        snprintf(how, sizeof how, "on the rows where features %s to %s are all zero",
                 source_column_text(matrix, category.first).text,
                 source_column_text(matrix, category.first + category.count - 1).text);
    warning("not converged: the classes are separable %s. No minimum exists, and the size of the "
            "coefficients means nothing; set reg above 0",
            how);
}

/* Why a model too large for Newton's method may not have converged, and what to do. */
static void explain_large(const struct optimizer *solver, char *text)
{
    const struct objective *objective = solver->objective;
    const struct spec_params *params = objective->params;
    const struct inspection *inspection = &solver->inspection;
    int length = snprintf(text, TEXT_BYTES,
                          ". With %jd features and %jd classes there are too many coefficients for "
                          "Newton's method, and ",
                          (intmax_t)objective->shape.features, (intmax_t)objective->shape.classes);
    const struct source *matrix = objective->pass->rows->reader.matrix;
    const struct near_dependence *dependence = &solver->dependence;
    for (int i = 0; inspection->outlying_factor <= MOST_OUTLYING_FACTOR && i < dependence->named;
         i++)
        length += snprintf(
            text + length, TEXT_BYTES - length, "%s %s",
            i ? "," : "some are nearly dependent. Among those that others explain are features",
            source_column_text(matrix, dependence->features[i]).text);
    if (inspection->outlying_factor > MOST_OUTLYING_FACTOR)
        snprintf(text + length, TEXT_BYTES - length,
                 "feature %s has values over %.0e times its usual size; replace any missing-value "
                 "codes",
                 source_column_text(matrix, inspection->outlying_feature).text,
                 inspection->outlying_factor);
    else if (dependence->named)
        snprintf(text + length, TEXT_BYTES - length, "; remove such features, or set a larger reg");
    else
        snprintf(text + length, TEXT_BYTES - length,
                 "the features may be nearly dependent or far from zero; try %s%s%s%sa larger reg",
                 solver->outcome == OUTCOME_STALLED ? "" : "a larger moi, ",
                 params->solver == SOLVER_TRON ? "solver: lbfgs, " : "",
                 objective->shape.type == REAL32 ? "precision: double, " : "",
                 params->icpt ? "removing features or " : "an intercept or ");
}

static void warn_of_early_end(const struct optimizer *solver)
{
    const struct spec_params *params = solver->objective->params;
    char state[TEXT_BYTES], advice[TEXT_BYTES] = "";
    if (solver->relative_decrement > params->tol)
        snprintf(state, sizeof state,
                 "the Newton decrement is at %.2g of its first size, and tol is %g",
                 solver->relative_decrement, params->tol);
    else
        snprintf(state, sizeof state, "the gradient is small, but the minimum may still be far");
    /* A small `moi` needs no other explanation. */
    if (!hessian_is_small(&solver->objective->shape, params) &&
        (solver->outcome == OUTCOME_STALLED || params->moi >= 100 ||
         solver->inspection.outlying_factor > MOST_OUTLYING_FACTOR ||
         solver->relative_decrement <= params->tol))
        explain_large(solver, advice);
    else if (solver->outcome == OUTCOME_STALLED && !solver->newton.weights)
        snprintf(advice, sizeof advice, ". Set moi above %d, so that Newton's method can take over",
                 ITERATIONS_BEFORE_NEWTON);
    else if (solver->outcome == OUTCOME_STALLED)
        snprintf(advice, sizeof advice,
                 ". Look for features with huge values, or set a larger reg");
    if (solver->outcome == OUTCOME_STALLED)
        warning("not converged: rounding hides any further gain; %s%s", state, advice);
    else
        warning("not converged after moi = %jd iterations: %s%s", (intmax_t)params->moi, state,
                advice);
}

void summary_write(const struct optimizer *solver, json_t *result)
{
    static const char *const STOPPED_BY[] = {
        [OUTCOME_CONVERGED] = "tol",       [OUTCOME_CONVERGED_TO_ROUNDING] = "rounding",
        [OUTCOME_STALLED] = "rounding",    [OUTCOME_OUT_OF_ITERATIONS] = "moi",
        [OUTCOME_SEPARABLE] = "separable", [OUTCOME_ALL_SEPARABLE] = "separable"};
    const struct objective *objective = solver->objective;
    const struct progress *progress = &solver->progress;
    const struct pass *pass = objective->pass;
    enum outcome outcome = solver->outcome;
    bool converged = outcome_converged(outcome);
    if (outcome == OUTCOME_SEPARABLE || outcome == OUTCOME_ALL_SEPARABLE)
        warn_of_separation(solver);
    else if (!converged)
        warn_of_early_end(solver);
    json_object_update_new(
        result,
        json_pack("{ss sb ss sI sI sI sf sf sf sf sf ss}", "solver",
                  objective->params->solver == SOLVER_TRON ? "tron" : "lbfgs", "converged",
                  converged, "stopped_by", STOPPED_BY[outcome], "iterations",
                  (json_int_t)progress->iteration, "newton_iterations",
                  (json_int_t)progress->newton_iterations, "passes", (json_int_t)pass->count,
                  "objective", progress->value * objective_unit(objective), "relative_decrement",
                  fmin(solver->relative_decrement, DBL_MAX), "gradient_norm",
                  progress->gradient_norm * objective_unit(objective), "relative_gradient_norm",
                  progress->gradient_norm / fmax(progress->first_gradient_norm, DBL_MIN),
                  "seconds_per_pass", pass->seconds / (double)max64(1, pass->count - 1), "kernels",
                  pass->rows->gpus ? "gpu" : instruction_set_for(&objective->shape)->name));
}
