/* Judging a solution without reading the matrix again: by the summary's sketch, or for the factors
 * of version 1, which have none, by the factors alone. */
#include "jobs/linear/solver/steps.h"

#include "base/sizes.h"
#include "base/status.h"

/* What an estimate from a few random rows is multiplied by, to make it a bound. */
#define MARGIN 4.0
/* From so many products of A's entries and right-hand sides on, refining takes seconds. */
#define COSTLY_TERMS 1e9
#define COSTLY_ERROR 1e-3

double check_stable_error(const struct solver *solver)
{
    const struct job *job = solver->job;
    return epsilon_of(solver) *
           (64 + (double)min64(job->rows, job->cols) + sqrt((double)max64(job->rows, job->cols)));
}

/* How much a problem may magnify a stable factorization's rounding, and still count as easy. A
 * random matrix magnifies it by about its order. */
static double easy_magnification(const struct solver *solver)
{
    const struct job *job = solver->job;
    double most = 1 / sqrt(epsilon_of(solver));
    if (job->serves || rhs_count(job) > FEW_RHS)
        return most;
    return fmin(most, fmax(1e5, 100 * (double)min64(job->rows, job->cols)));
}

/* Refining many right-hand sides takes up to 50 times as long as solving for them. In a large job a
 * stable solution therefore stands while some digits hold, unless its units take more of them. */
static bool suffices_for_many(const struct job *job, const struct accuracy *accuracy)
{
    return rhs_count(job) > FEW_RHS &&
           (double)job->rows * (double)job->cols * (double)rhs_count(job) >= COSTLY_TERMS &&
           fmax(accuracy->scaled_error, accuracy->forward_error) < COSTLY_ERROR &&
           accuracy->forward_error < 100 * accuracy->scaled_error;
}

/* What the sketch shows of the column `first + col`. A fit's residuals from `first` on are in r. */
static struct convergence sketch_column(const struct solver *solver, int64_t first, int64_t col)
{
    const struct summary *summary = solver->summary;
    struct view b = view_cols(solver->b, first, col + 1), x = view_cols(solver->x, first, col + 1);
    struct view units = view_of(summary->units, REAL64, solver->z.high.rows, 1), r = solver->r.high;
    double per_unit = sqrt((double)units.rows) / column_norm(units, 0, UNWEIGHTED);
    if (solver->factors.solve_carried) {
        const struct carried *carried = &solver->carried[first + col];
        return (struct convergence){carried->b_norm, carried->residual_norm,
                                    .defect = carried->gradient * per_unit};
    }
    struct convergence found = {.b_norm = column_norm(b, col, UNWEIGHTED)};
    if (is_tall(solver)) {
        found.residual_norm = column_norm(r, col, UNWEIGHTED);
        column_scale(r, col, (struct weights){NULL, -1});
        column_add(r, 1, b, col);
        found.defect = summary_residual(summary, r, x, col);
        return found;
    }
    found.defect = found.residual_norm = summary_residual(summary, b, x, col);
    found.equation_error = ratio(MARGIN * found.defect, summary_least_terms(summary, b, x, col));
    if (is_wide(solver)) {
        found.defect *= per_unit;
        found.b_norm *= per_unit;
    }
    return found;
}

/* Bounds the error by perturbation theory (Wedin, 1973, for least squares). Returns whether the
 * residual is that of a stable factorization. */
static bool judge_by_sketch(struct solver *solver, int64_t col, struct convergence found)
{
    struct column *column = &solver->columns[col];
    struct accuracy *accuracy = &column->accuracy;
    double sensitivity = solver->condition.sensitivity;
    double size =
        column_norm(solver->x, col, solver->scaled) + (is_tall(solver) ? found.b_norm : 0);
    double backward = ratio(found.defect, size);
    double bound = MARGIN * (backward + epsilon_of(solver)),
           error = sensitivity * (size + (is_tall(solver) ? sensitivity * found.residual_norm : 0));
    if (is_tall(solver))
        found.equation_error = backward;
    if (solver->factors.solve_carried && solver->carried[col].normal_error > 0)
        error = solver->carried[col].normal_error / epsilon_of(solver) * size /
                pow(solver->condition.rcond, 2);

    *accuracy = (struct accuracy){.checked = CHECKED_SKETCH};
    accuracy_set_residual(accuracy, solver, solver->x, col, &found);
    accuracy_set_errors(accuracy, solver, solver->x, col, found.b_norm, error,
                        error * solver->plain_per_scaled);
    bool is_easy =
        fmax(accuracy->scaled_error, accuracy->forward_error) < easy_magnification(solver);
    accuracy->scaled_error *= bound;
    accuracy->forward_error *= bound;
    column->is_done = backward < check_stable_error(solver) &&
                      accuracy->equation_error < sqrt(epsilon_of(solver)) &&
                      (is_easy || suffices_for_many(solver->job, accuracy));
    return backward < 100 * check_stable_error(solver);
}

static int check_by_sketch(struct solver *solver, int64_t count)
{
    struct view residuals = {0};
    bool sound = true;
    if (is_tall(solver) && !solver->factors.solve_carried)
        TRY(solver->factors.find_residuals(solver->factors.context, count, &residuals));
    for (int64_t first = 0; first < count; first += solver->r.high.cols) {
        int64_t width = min64(solver->r.high.cols, count - first);
        if (residuals.data)
            view_copy(view_cols(solver->r.high, 0, width), view_cols(residuals, first, width));
#pragma omp parallel for num_threads(solver->reader.threads) reduction(&& : sound) if (width > 1)
        for (int64_t col = 0; col < width; col++)
            sound =
                judge_by_sketch(solver, first + col, sketch_column(solver, first, col)) && sound;
    }
    if (!sound && !solver->matrix)
        return fail(STATUS_INPUT,
                    "%s: these factors fail their check; name inputs.A, or factor again",
                    solver->job->spec->factors);
    return STATUS_OK;
}

/* Solving for a multiple of b rounds differently. Leaves in `noise` how far that moves x. */
static int solve_again(struct solver *solver, int64_t col, double times, struct view noise)
{
    struct view b = view_cols(solver->b, col, 1);
    column_scale(b, 0, (struct weights){NULL, times});
    TRY(solver_apply(solver, PLAIN, b, noise));
    column_scale(b, 0, (struct weights){NULL, 1 / times});
    column_add(noise, -times, view_cols(solver->x, col, 1), 0);
    return STATUS_OK;
}

/* Pivots that grew, and rows in unlike units, show as far more noise than the condition explains.
 */
static int judge_by_factors(struct solver *solver, int64_t col)
{
    static const double multiples[] = {0.7310585786300049, 1.2840254166877414, 0.9189385332046727};
    const struct factorization *factors = &solver->factors;
    struct view noise = view_of(solver->r.high.data, solver->x.type, solver->x.rows, 1), residual;
    double rcond = solver->condition.rcond, expected = MARGIN * epsilon_of(solver) / rcond;
    TRY(factors->rounding_noise(factors->context, view_cols(solver->b, col, 1), noise));
    double moved = column_max(noise, 0, UNWEIGHTED);
    for (size_t trial = 0; trial < COUNT_OF(multiples); trial++) {
        TRY(solve_again(solver, col, multiples[trial], noise));
        moved = fmax(moved, column_max(noise, 0, UNWEIGHTED));
    }
    if (is_tall(solver)) {
        TRY(factors->find_residuals(factors->context, 1, &residual));
        view_copy(view_cols(solver->r.high, 0, 1), residual);
        double left = fmin(0.999, ratio(column_norm(solver->r.high, 0, UNWEIGHTED),
                                        column_norm(solver->b, col, UNWEIGHTED)));
        expected *= 1 + left / sqrt(1 - left * left) / rcond;
    }
    double error = ratio(MARGIN * moved, column_max(solver->x, col, UNWEIGHTED));
    if (error > 100 * fmax(expected, check_stable_error(solver)) || (error > 0.1 && expected < 0.1))
        return fail(
            STATUS_INPUT,
            "%s: these factors would give a solution that is off by %.0e, since their pivots grew "
            "or their rows differ in size; name inputs.A to refine it, or factor again",
            solver->job->spec->factors, error);
    error = fmax(error, expected);
    solver->columns[col].accuracy =
        (struct accuracy){error, error, error * rcond, error, .checked = CHECKED_FACTORS};
    return STATUS_OK;
}

int check_solutions(struct solver *solver, int64_t count)
{
    for (int64_t col = 0; !solver->summary && col < count; col++)
        TRY(judge_by_factors(solver, col));
    if (!solver->summary)
        return STATUS_OK;
    bool refines = solver->matrix && is_small(solver);
    bool has_sketch = solver->factors.solve_carried ? solver->carried->gradient >= 0
                                                    : solver->summary->sketch.data != NULL;
    return has_sketch && !refines && !solver->scaling->cap_tag ? check_by_sketch(solver, count)
                                                               : STATUS_OK;
}
