/* When training ends, and when Newton's method takes over.
 *
 * Convergence takes two things. The decrement sqrt(g^T H^-1 g), with the solver's own estimate of
 * H, has fallen to `tol` of its first size. And a bound that does not rely on that estimate puts
 * the objective within `tol` of its minimum. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/data/sample.h"
#include "jobs/multilogreg/optimizer/solver.h"

#include <math.h>

/* A row that is not in its likeliest class has a loss of at least log 2. */
#define SEPARATED_LOSS 0.5
/* The relative gap that counts as converged when rounding keeps `tol` out of reach. */
#define ROUNDING_GAP 1e-6

/* The work on the first sample of the Hessian. */
#define FIRST_SAMPLE_FLOPS 3e8

/* Past this error in its usual values, X^T X cannot tell apart two features that share outliers. */
#define MOST_OUTLYING_ROUNDING 1e-4

/* Past this, rounding can hide the step by which separated rows would show. */
#define MOST_HIDDEN_DECREMENT (FLT_EPSILON / 10)

/* How far a measured decrement may exceed `tol` when the solver's own estimate is within it. */
#define MOST_UNDERESTIMATE 30

/* L-BFGS or TRON goes on while it is on course to end within this share of `moi`. */
#define ON_COURSE 0.6

/* Twice the drop so far stands for the squared decrement at B = 0. */
static double relative_decrement(const struct optimizer *solver, double squared)
{
    double drop = objective_at_zero(solver->objective) - solver->progress.value;
    return sqrt(fabs(squared) / fmax(1, 2 * drop));
}

static double allowed_gap(const struct optimizer *solver, bool stalled)
{
    return fmax(solver->objective->params->tol, stalled ? ROUNDING_GAP : 0) *
           solver->progress.value;
}

static double preconditioned_decrement(struct optimizer *solver)
{
    double *offsets = solver->preconditioner.class_sums ? solver->work + 2 * solver->length : NULL;
    preconditioner_move(&solver->preconditioner, solver->point, solver->progress.value,
                        solver->gradient, offsets);
    return solver_inverse_form(solver, solver->gradient, solver->work);
}

/* The share of its sum of squares that each feature keeps as curvature, once all others are
 * accounted for. Until that is measured, the share that makes measuring worth its passes: with a
 * penalty, a few more iterations usually do without. */
static double curvature_share(const struct optimizer *solver)
{
    bool is_double = solver->objective->shape.type == REAL64;
    double small = is_double ? 1e-14 : 1e-6, least = solver->dependence.least_eigenvalue;
    if (!solver->dependence.measured)
        return solver->objective->reg > 0 ? small : 1;
    /* The margin is for directions in which p (1 - p) is far under its mean. */
    double margin = (is_double ? 1e-5 : 1e-2) * solver->preconditioner.curvature;
    return fmax(margin * least, fmin(least, small));
}

/* A few huge values may be in rows that are certain, and have no curvature. */
static double least_curvature(const struct optimizer *solver, int64_t col, double share)
{
    const struct objective *objective = solver->objective;
    double squares = objective_feature_squares(objective, col);
    double least =
        fmin(share * (squares > 0 ? squares : survey_raw_squares(objective->survey, col)),
             1e-2 * solver->inspection.typical_squares[col]);
    return least * (objective->scales ? pow(objective->scales[col], 2) : 1);
}

/* With a curvature of at least c, the gap is at most g^2 / 2c. The penalty gives c = reg. */
static double gap_bound(const struct optimizer *solver, double share)
{
    const struct objective *objective = solver->objective;
    const struct shape *shape = &objective->shape;
    const double *intercepts = solver->gradient + shape->features * shape->stride;
    double bound = 0;
    for (int64_t col = 0; col < shape->features; col++) {
        double least = share > 0 ? least_curvature(solver, col, share) : 0;
        double centre = objective->survey->means[col];
        if (objective->scales)
            centre *= objective->uncentred ? objective->scales[col] : 0;
        /* Without a baseline the last class counts too, with what makes the sum zero. */
        double sum = 0;
        for (int64_t k = 0; k < shape->classes - !objective->params->symmetric; k++) {
            double centred = k == shape->classes - 1 ? sum
                                                     : solver->gradient[col * shape->stride + k] -
                                                           centre * intercepts[k];
            sum += centred;
            double curvature = objective->reg + least * solver->preconditioner.shares[k];
            bound += centred == 0 ? 0 : centred / curvature * centred / 2;
        }
    }
    return bound;
}

static bool penalty_bounds_gap(const struct optimizer *solver, double gap)
{
    return solver->objective->reg > 0 && gap_bound(solver, 0) <= gap;
}

static int64_t sample_within(const struct optimizer *solver, double flops)
{
    return hessian_sample_within(&solver->objective->shape, solver->objective->params, flops);
}

static double sample_gap(const struct newton *newton)
{
    return newton->decrement + newton->hidden_decrement +
           (newton->every > 1 ? newton->dropped_decrement : 0);
}

static void converge(struct optimizer *solver, bool stalled)
{
    bool within = solver->relative_decrement <= solver->objective->params->tol;
    solver->outcome = stalled && !within ? OUTCOME_CONVERGED_TO_ROUNDING : OUTCOME_CONVERGED;
}

static bool is_last(const struct optimizer *solver)
{
    return solver->progress.stalled || solver->progress.iteration >= solver->objective->params->moi;
}

static int judge_newton(struct optimizer *solver)
{
    const struct progress *progress = &solver->progress;
    struct newton *newton = &solver->newton;
    TRY(newton_find_step(solver, progress->newton_every, INFINITY, false));
    double decrement = newton->decrement / (double)newton->every;
    solver->relative_decrement = relative_decrement(solver, decrement);
    /* Near a minimum each step gains digits, unless rounding prevents it. */
    bool stalled =
        progress->stalled || (newton->every == 1 && decrement > progress->newton_decrement / 4);
    bool within = solver->relative_decrement <= solver->objective->params->tol;
    double gap = allowed_gap(solver, stalled);
    enum certificate certificate = CERTIFICATE_NONE;
    if (sample_gap(newton) <= allowed_gap(solver, true))
        TRY(newton_certify(newton, stalled, is_last(solver), INFINITY, &certificate));
    solver->near_minimum = certificate == CERTIFICATE_MINIMUM;
    if (certificate == CERTIFICATE_SEPARABLE)
        solver->outcome = OUTCOME_SEPARABLE;
    else if (((within || stalled) && solver->near_minimum && sample_gap(newton) <= gap) ||
             ((within || progress->stalled) && penalty_bounds_gap(solver, gap)))
        converge(solver, stalled);
    else if (progress->stalled)
        solver->outcome = OUTCOME_STALLED;
    return STATUS_OK;
}

static bool has_outliers(const struct optimizer *solver)
{
    return !solver->newton.weights && solver->inspection.outlying_factor > MOST_OUTLYING_FACTOR;
}

/* X^T X overstates the curvature where a row with a huge value is nearly certain. A step with the
 * squared decrement D changes no probability by more than sqrt(D / weight), so the rows that would
 * keep half of each may stay, and the decrement must be nearly as small with those alone. */
static int certify_with_outliers(struct optimizer *solver, double gap,
                                 enum certificate *certificate)
{
    struct newton *newton = &solver->newton;
    double most = fmin(gap, 16 * sample_gap(newton));
    *certificate = CERTIFICATE_NONE;
    if (most > solver->next_outliers_try && !solver->progress.stalled)
        return STATUS_OK;
    solver->next_outliers_try = most / 100;
    int64_t rank = newton->hessian.factor.rank;
    newton->hessian.ruled_out = 2 * sqrt(most / solver->objective->pass->rows->weighting.least);
    newton->hessian.typical_squares = solver->inspection.typical_squares;
    TRY(newton_find_step(solver, newton->every, MOST_CHEAP_QR_FLOPS, true));
    if (sample_gap(newton) <= most && newton->hessian.factor.rank >= rank)
        *certificate = CERTIFICATE_MINIMUM;
    return *certificate ? STATUS_OK : newton_find_step(solver, newton->every, INFINITY, false);
}

/* Tries ever larger samples, while they are cheap. They refute the minimum if the last had all
 * rows, or shows more to gain than the gap. */
static int certify_by_samples(struct optimizer *solver, double gap, bool *refuted)
{
    struct newton *newton = &solver->newton;
    bool stalled = solver->progress.stalled;
    /* A factor that preconditions L-BFGS must stay as it is. */
    int64_t last = solver->progress.whitening_every ? newton->every
                                                    : sample_within(solver, CHEAP_HESSIAN_FLOPS);
    int64_t every = newton->every ? newton->every : sample_within(solver, FIRST_SAMPLE_FLOPS);
    for (;; every = max64(sample_grown(every), last)) {
        TRY(newton_find_step(solver, every, MOST_CHEAP_QR_FLOPS, false));
        enum certificate certificate =
            sample_gap(newton) <= gap ? CERTIFICATE_MINIMUM : CERTIFICATE_NONE;
        if (newton->weights) {
            /* Where the solver's own estimate was far too low, a Newton step is worth its cost. */
            double found = relative_decrement(solver, newton->decrement / (double)every);
            if (found > MOST_UNDERESTIMATE * solver->objective->params->tol && !stalled)
                certificate = CERTIFICATE_NONE;
            if (solver->objective->reg == 0 && newton->hidden_decrement > MOST_HIDDEN_DECREMENT)
                certificate = CERTIFICATE_NONE;
            if (certificate)
                TRY(newton_certify(newton, stalled, is_last(solver), MOST_CHEAP_QR_FLOPS,
                                   &certificate));
        } else if (certificate && has_outliers(solver)) {
            TRY(certify_with_outliers(solver, gap, &certificate));
        }
        if (certificate == CERTIFICATE_MINIMUM)
            converge(solver, stalled);
        if (certificate == CERTIFICATE_SEPARABLE)
            solver->outcome = OUTCOME_SEPARABLE;
        if (isfinite(newton->decrement) && !has_outliers(solver))
            *refuted = newton->decrement / (double)every > gap || newton->hidden_decrement > gap ||
                       (every == 1 && (newton->weights || solver->objective->reg == 0));
        if (solver->outcome || every <= last || isinf(newton->decrement))
            return STATUS_OK;
    }
}

static int inspect(struct optimizer *solver)
{
    if (!solver->inspection.done)
        TRY(inspection_run(&solver->inspection, solver->objective, solver->point, solver->work));
    if (solver->inspection.separable)
        solver->outcome = OUTCOME_SEPARABLE;
    return STATUS_OK;
}

/* Whether the factor of X^T X shows a gain that L-BFGS's preconditioner hides, and can replace it.
 */
static bool should_whiten(const struct optimizer *solver)
{
    const struct spec_params *params = solver->objective->params;
    const struct newton *newton = &solver->newton;
    double found = relative_decrement(solver, newton->decrement / (double)newton->every);
    return !newton->weights && !solver->progress.whitening_every && params->solver != SOLVER_TRON &&
           isfinite(found) && found > MOST_UNDERESTIMATE * params->tol &&
           (newton->every == 1 || newton->dropped_decrement < newton->decrement);
}

/* L-BFGS or TRON seems to be near the minimum. Seeks a bound on the gap, the cheapest first. */
static int verify(struct optimizer *solver, bool *needs_newton)
{
    const struct objective *objective = solver->objective;
    struct progress *progress = &solver->progress;
    bool whole = solver->newton.weights, refuted = false;
    double gap = allowed_gap(solver, progress->stalled);
    if (penalty_bounds_gap(solver, gap)) {
        converge(solver, progress->stalled);
        return STATUS_OK;
    }
    if (!whole)
        TRY(inspect(solver));
    if (!solver->outcome && !progress->sampled &&
        hessian_order(&objective->shape, objective->params) &&
        (whole || solver->inspection.outlying_factor * element_epsilon(objective->shape.type) <
                      MOST_OUTLYING_ROUNDING)) {
        TRY(certify_by_samples(solver, gap, &refuted));
        /* In single precision, the last bound below is too weak to replace Newton's method. */
        *needs_newton = whole && (refuted || objective->shape.type == REAL32);
        if (!solver->outcome && should_whiten(solver)) {
            whitening_begin(solver);
            return STATUS_OK;
        }
        progress->sampled = whole ? !*needs_newton : isinf(solver->newton.decrement);
    }
    /* What a factor has shown stands. */
    if (solver->outcome || *needs_newton || refuted)
        return STATUS_OK;
    TRY(inspect(solver));
    if (solver->outcome || !(gap_bound(solver, curvature_share(solver)) <= gap))
        return STATUS_OK;
    if (!solver->dependence.measured)
        TRY(dependence_measure(&solver->dependence, objective, solver->inspection.spacing,
                               solver->work));
    if (gap_bound(solver, curvature_share(solver)) <= gap)
        converge(solver, progress->stalled);
    else
        *needs_newton = whole && solver->dependence.least_eigenvalue == 0;
    return STATUS_OK;
}

static bool is_off_course(const struct optimizer *solver)
{
    const struct spec_params *params = solver->objective->params;
    double iteration = (double)solver->progress.iteration;
    double share = log(solver->relative_decrement) / log(fmax(params->tol, DBL_EPSILON));
    return iteration >= ITERATIONS_BEFORE_NEWTON &&
           iteration > ON_COURSE * (double)params->moi * fmin(1, share);
}

static int judge_first_order(struct optimizer *solver)
{
    const struct spec_params *params = solver->objective->params;
    const struct progress *progress = &solver->progress;
    if (progress->whitening_every && !solver->newton.every) /* resumed, or the next reg */
        TRY(newton_find_step(solver, progress->whitening_every, INFINITY, false));
    double decrement = preconditioned_decrement(solver);
    solver->relative_decrement = relative_decrement(solver, decrement);
    bool needs_newton = false, last = progress->iteration >= params->moi;
    bool near =
        solver->relative_decrement <= params->tol ||
        ((progress->stalled || last) && decrement <= allowed_gap(solver, progress->stalled));
    if (progress->interpolated && (near || progress->stalled || last)) {
        TRY(lbfgs_evaluate(solver));
        return solver_judge(solver);
    }
    if (near)
        TRY(verify(solver, &needs_newton));
    else
        TRY(whitening_if_slow(solver));
    if (solver->outcome)
        return STATUS_OK;
    if (solver->newton.weights && (needs_newton || progress->stalled || is_off_course(solver))) {
        if (last)
            return STATUS_OK;
        TRY(newton_begin(solver, sample_within(solver, CHEAP_HESSIAN_FLOPS)));
        return judge_newton(solver);
    }
    if (solver->newton.weights || !(progress->stalled || last))
        return STATUS_OK;
    /* The run ends unconverged: look for the cause, at this point. */
    solver->inspection.done = false;
    TRY(inspect(solver));
    if (!solver->outcome && progress->stalled)
        solver->outcome = OUTCOME_STALLED;
    return STATUS_OK;
}

int solver_judge(struct optimizer *solver)
{
    const struct spec_params *params = solver->objective->params;
    const struct progress *progress = &solver->progress;
    if (solver->objective->reg == 0 && !progress->interpolated &&
        progress->value < SEPARATED_LOSS * solver->objective->pass->rows->weighting.least) {
        solver->outcome = OUTCOME_ALL_SEPARABLE;
        return STATUS_OK;
    }
    TRY(progress->newton_every ? judge_newton(solver) : judge_first_order(solver));
    if (!solver->outcome && progress->iteration >= params->moi)
        solver->outcome = OUTCOME_OUT_OF_ITERATIONS;
    return STATUS_OK;
}
