/* When the factor of a sample's X^T X becomes L-BFGS's preconditioner. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/optimizer/solver.h"

#include <math.h>

/* When L-BFGS is slow, a sample with so many nonzeros of each feature, and rows for each, shows how
 * correlated they are. Its factor is the better preconditioner if they keep less than this share.
 */
enum { ITERATIONS_BEFORE_WHITENING = 10, WHITENING_ENTRIES = 32 };
#define CORRELATED_SHARE 0.6

void whitening_begin(struct optimizer *solver)
{
    struct progress *progress = &solver->progress;
    progress->whitening_every = solver->newton.every;
    progress->pairs = progress->stalled = progress->idle_iterations = 0;
}

/* For features that are too many for the survey to decorrelate. */
static bool is_due(const struct optimizer *solver)
{
    const struct spec_params *params = solver->objective->params;
    return solver->progress.iteration == ITERATIONS_BEFORE_WHITENING &&
           solver->relative_decrement > cbrt(params->tol) &&
           params->moi > ITERATIONS_BEFORE_NEWTON && params->solver != SOLVER_TRON &&
           !solver->newton.weights && !solver->preconditioner.lower &&
           !solver->progress.whitening_every && hessian_order(&solver->objective->shape, params);
}

int whitening_if_slow(struct optimizer *solver)
{
    if (!is_due(solver))
        return STATUS_OK;
    const struct objective *objective = solver->objective;
    const struct shape *shape = &objective->shape;
    struct inspection *inspection = &solver->inspection;
    struct newton *newton = &solver->newton;
    TRY(inspection_run(inspection, objective, solver->point, solver->work));
    inspection->done = false;
    int64_t every = max64(1, inspection->spacing / WHITENING_ENTRIES);
    if (8 * every < hessian_sample_within(shape, objective->params, CHEAP_HESSIAN_FLOPS) ||
        (inspection->outlying_factor > MOST_OUTLYING_FACTOR && every > 1))
        return STATUS_OK;
    /* It stands for reg over a class's mean p (1 - p), which still has some way to fall. */
    solver->progress.ridge =
        3 * objective->reg * (double)shape->classes / solver->preconditioner.curvature;
    newton->hessian.every = 0;
    int status = newton_find_step(solver, every, MOST_CHEAP_QR_FLOPS, false);
    if (!status && triangle_mean_share(&newton->hessian.factor) < CORRELATED_SHARE) {
        whitening_begin(solver);
        return STATUS_OK;
    }
    solver->progress.ridge = 0;
    newton->every = newton->hessian.every = 0;
    return status;
}
