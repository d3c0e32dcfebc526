/* What a regression needs of the solver: the estimates, and the diagonal of (A^H A)^-1, which two
 * solves with the triangle give a block of columns at a time. */
#include "jobs/linear/solver/steps.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"

void estimates_note(struct solver *solver, int64_t first, int64_t count)
{
    struct regression *regression = &solver->regression;
    if (!regression->estimates.data)
        return;
    view_copy(view_cols(regression->estimates, first, count), view_cols(solver->x, 0, count));
    for (int64_t col = 0; col < count; col++)
        regression->residual_norms[first + col] =
            solver->columns[col].accuracy.residual_norm * solver->columns[col].residual_unit;
}

static int find_spreads_singly(struct solver *solver)
{
    double *spreads = solver->regression.spreads;
    meter_phase("statistics");
    for (int64_t col = 0; col < solver->x.rows; col++) {
        if (checkpoint_stopping(solver->run->checkpoint))
            return STATUS_MUST_STOP;
        TRY(solver->factors.inverse_norm(solver->factors.context, col, &spreads[col]));
        spreads[col] *= solver->scaling->col_scales[col];
    }
    return STATUS_OK;
}

static int find_spreads(struct solver *solver)
{
    const double *units = solver->summary->units;
    for (int64_t first = 0, count; first < solver->x.rows; first += count) {
        count = min64(solver->x.cols, solver->x.rows - first);
        struct view block = view_cols(solver->x, 0, count);
        if (checkpoint_stopping(solver->run->checkpoint))
            return STATUS_MUST_STOP;
        view_zero(block);
        for (int64_t col = 0; col < count; col++)
            column_of(block, col)[first + col] = units[first + col];
        TRY(solver_apply_normal(solver, block));
        for (int64_t at = first; at < first + count; at++)
            solver->regression.spreads[at] = sqrt(column_of(block, at - first)[at] * units[at]) /
                                             units[at] * solver->scaling->col_scales[at];
    }
    return STATUS_OK;
}

int estimates_finish(struct solver *solver)
{
    if (regression_has_errors(solver->job) && solver->scaling->cap_tag) {
        job_warning(
            "no standard errors: some rows outweigh the rest so far that the factors are of "
            "other weights");
        for (int64_t col = 0; col < solver->x.rows; col++)
            solver->regression.spreads[col] = NAN;
    } else if (regression_has_errors(solver->job)) {
        TRY(solver->factors.inverse_norm ? find_spreads_singly(solver) : find_spreads(solver));
    }
    return regression_write(&solver->regression, solver->run);
}
