#include "jobs/linear/solver/verdict.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/shapes.h"
#include "jobs/linear/solver/steps.h"

#include <complex.h>

/* The root mean square of rounding to the job's type, in epsilons. */
#define ROUNDING 0.25

void accuracy_set_errors(struct accuracy *accuracy, const struct solver *solver, struct view x,
                         int64_t col, double b_norm, double scaled, double plain)
{
    /* A fit's solution may be zero, so convergence is measured against no less than b's rounding.
     */
    double size = column_max(x, col, solver->scaled),
           least = is_tall(solver) ? epsilon_of(solver) * b_norm : 0;
    accuracy->is_negligible = size < least;
    accuracy->scaled_error = ratio(scaled, fmax(size, least));
    accuracy->forward_error =
        size == 0 ? accuracy->scaled_error : ratio(plain, column_max(x, col, solver->plain));
}

void accuracy_set_residual(struct accuracy *accuracy, const struct solver *solver, struct view x,
                           int64_t col, const struct convergence *progress)
{
    double norm = solver->summary ? solver->summary->facts[SUMMARY_NORM] : 1;
    double size = column_norm(x, col, solver->scaled);
    double rounding = ROUNDING * epsilon_of(solver) * size;
    accuracy->backward_error =
        ratio(hypot(progress->defect, rounding),
              (norm * size + progress->b_norm) * (is_tall(solver) ? norm : 1));
    accuracy->equation_error = progress->equation_error + (size ? epsilon_of(solver) / 2 : 0);
    accuracy->residual_norm = hypot(progress->residual_norm, rounding);
}

static void report_condition(const struct job *job, struct condition condition, json_t *result)
{
    json_object_set_new(result, "rcond", json_real(condition.rcond));
    json_object_set_new(result, job->rows < job->cols ? "weakest_row" : "weakest_column",
                        json_integer(condition.weakest + 1));
}

/* A column goes by the number and name that its file gives it. */
static struct column_text weakest_text(const struct job *job, struct condition condition)
{
    return source_column_text(job->rows < job->cols ? NULL : job->inputs->matrix.source,
                              condition.weakest);
}

struct list_text {
    char text[512];
};

/* "other columns", or with their names "columns 1 (a), 2 (b) and 40 more". */
static struct list_text partners_text(const struct job *job, struct condition condition,
                                      const char *line)
{
    struct list_text made;
    int64_t named =
        job->spec->job == JOB_QR ? min64(condition.partner_count, COUNT_OF(condition.partners)) : 0;
    int length = snprintf(made.text, sizeof made.text, "%s%s%s", named ? "" : "other ", line,
                          named == 1 ? "" : "s");
    for (int64_t i = 0; i < named; i++) {
        condition.weakest = condition.partners[i];
        length += snprintf(made.text + length, sizeof made.text - length, "%s %.64s", i ? "," : "",
                           weakest_text(job, condition).text);
    }
    if (named && named < condition.partner_count)
        snprintf(made.text + length, sizeof made.text - length, " and %jd more",
                 (intmax_t)(condition.partner_count - named));
    return made;
}

int verdict_singular(const struct job *job, struct condition condition, json_t *result)
{
    const char *line = job->rows < job->cols ? "row" : "column";
    const char *fault = job->spec->job == JOB_LU ? "singular" : "rank deficient";
    const char *remedy = element_is_double(job->type) ? "" : "; try precision: double";
    const char *key =
        job->spec->params.has_rcond ? "; raise params.rcond"
        : job->spec->job == JOB_QR
            ? "; leave it out, or for the solution of least norm set params.rcond: auto"
            : "; for the solution of least norm, use job: qr with params.rcond: auto";
    struct column_text which = weakest_text(job, condition);
    struct list_text others = partners_text(job, condition, line);
    report_condition(job, condition, result);
    if (condition.rcond > 1000 * element_epsilon(job->type))
        return fail(STATUS_NUMERIC,
                    "%s is %s to working precision: its lines differ too much in size for "
                    "refinement to converge%s",
                    job_matrix_name(job), fault, remedy);
    if (condition.rcond == 0)
        return fail(STATUS_NUMERIC, "%s is %s: %s %s is zero or a combination of %s%s%s",
                    job_matrix_name(job), fault, line, which.text, others.text, remedy, key);
    return fail(STATUS_NUMERIC,
                "%s is %s to working precision (scaled reciprocal condition %.1e): %s %s is "
                "the weakest, nearly a combination of %s%s%s",
                job_matrix_name(job), fault, condition.rcond, line, which.text, others.text, remedy,
                key);
}

static bool is_mixed(const struct solver *solver)
{
    return element_epsilon(solver->factors.type) > epsilon_of(solver);
}

/* STATUS_RESCALED if there are heavy rows to cap. Otherwise the scaling is spoilt. */
static int cap_further(struct solver *solver, int first, int last)
{
    int level = 0;
    if (solver->scaler.matrix)
        TRY(scaler_next_cap(&solver->scaler, first, last, &level));
    solver->scaling->level = level;
    return level ? STATUS_RESCALED : STATUS_OK;
}

static bool is_trial(const struct solver *solver)
{
    return solver->scaling->level >= SCALING_TRY_FEW && solver->scaling->level <= SCALING_TRY_ALL;
}

static int end_trial(struct solver *solver)
{
    TRY(cap_further(solver, solver->scaling->level + 1, SCALING_TRY_ALL));
    solver->scaling->level = SCALING_SETTLED;
    return STATUS_RESCALED;
}

/* The usual sweeps stop early where a few entries dwarf the rest of their lines. */
static int scale_thoroughly(struct solver *solver)
{
    bool is_better = false;
    if (solver->scaler.matrix && solver->scaling->level != SCALING_THOROUGH)
        TRY(scaler_try_thorough(&solver->scaler, &is_better));
    /* Parallel MUMPS takes one scaling only, so its job goes on by QR. */
    bool has_one = solver->matrix && solver->matrix->is_sparse && solver->matrix->ranks;
    return !is_better ? STATUS_OK : has_one ? STATUS_UNSTABLE : STATUS_RESCALED;
}

int verdict_refuse(struct solver *solver, bool certain)
{
    const struct job *job = solver->job;
    if (job->spec->factors && job->inputs->matrix.present)
        return fail(STATUS_NUMERIC,
                    "the factors in %s do not solve inputs.A: it is not the matrix that was "
                    "factored, or their pivots grew; factor it again",
                    job->spec->factors);
    if (!certain && !job->spec->factors && (!solver->factors.is_stable || is_mixed(solver)))
        return STATUS_UNSTABLE;
    if (is_trial(solver))
        return end_trial(solver);
    int next_cap = (int)max64(solver->scaling->level + 1, SCALING_CAP_FEW);
    /* A matrix that is singular under caps would be factored twice more in vain. */
    bool may_help = solver->scaling->cap_tag && solver->condition.rcond > epsilon_of(solver);
    TRY(job->rows == job->cols
            ? scale_thoroughly(solver)
            : cap_further(solver, next_cap, may_help ? SCALING_CAP_HIGH : SCALING_CAP_ALL));
    return verdict_singular(job, solver->condition, solver->run->result);
}

int verdict_try_caps(struct solver *solver, int last)
{
    int level = solver->scaling->level;
    bool is_square = solver->job->rows == solver->job->cols;
    if (is_square || !solver->scaler.matrix || solver->tried_caps || level > SCALING_EQUILIBRATED)
        return STATUS_OK;
    solver->tried_caps = true;
    TRY(cap_further(solver, SCALING_TRY_FEW, last));
    return scaler_run(&solver->scaler, level);
}

int verdict_try_matching(struct solver *solver)
{
    int level = solver->scaling->level;
    if (level != SCALING_TRY_FEW && level != SCALING_CAP_FEW)
        return STATUS_OK;
    TRY(cap_further(solver, level + 1, level + 1));
    return scaler_run(&solver->scaler, level);
}

/* Errors count in the units of the columns, so that the verdict is the same in any units. Caps and
 * thorough scales replace those with units of their own, in which a useless x may look converged.
 */
static bool has_converged(const struct solver *solver, const struct accuracy *accuracy)
{
    bool own_units = solver->scaling->cap_tag || solver->scaling->level == SCALING_THOROUGH;
    return accuracy->scaled_error < sqrt(epsilon_of(solver)) &&
           (!own_units || accuracy->is_negligible || accuracy->forward_error <= 0.1);
}

int verdict_judge(struct solver *solver, const struct column *column)
{
    const struct accuracy *accuracy = &column->accuracy;
    double epsilon = epsilon_of(solver);
    if (accuracy->checked != CHECKED_MATRIX)
        return STATUS_OK;
    if (!has_converged(solver, accuracy) ||
        !(accuracy->backward_error < check_stable_error(solver)) ||
        (is_mixed(solver) && accuracy->equation_error > sqrt(epsilon)))
        return verdict_refuse(solver, false);
    if (is_trial(solver) && !(accuracy->forward_error < sqrt(epsilon)))
        return end_trial(solver);
    /* Poor factors swell the measured error of weighing. One that stays may leave no digit. */
    if (column->weighing_error > cbrt(epsilon))
        TRY(verdict_try_caps(solver, SCALING_TRY_ALL));
    if (column->weighing_error >= 1 && !accuracy->is_negligible)
        return verdict_refuse(solver, true);
    /* A heavy row's rounding can hide the light rows even from a doubled residual. But caps cost
     * the standard errors. */
    double enough = regression_has_errors(solver->job) ? sqrt(epsilon) : 1000 * epsilon;
    return fmax(accuracy->forward_error, accuracy->equation_error) < enough
               ? STATUS_OK
               : verdict_try_caps(solver, accuracy->forward_error < sqrt(epsilon)
                                              ? SCALING_TRY_FEW
                                              : SCALING_TRY_ALL);
}

static int digits_of(double error)
{
    return (int)fmax(0, floor(-log10(error)));
}

bool verdict_warn(const struct solver *solver)
{
    const struct accuracy *worst = &solver->worst;
    double half = sqrt(epsilon_of(solver));
    /* A sketch's bounds are loose, and a solution that needs more than those is refined. */
    if (solver->matrix && worst->checked != CHECKED_MATRIX)
        return false;
    if (worst->forward_error > half &&
        (worst->checked != CHECKED_SKETCH || worst->forward_error > 1e-3))
        job_warning("the solution may have only %d correct digits",
                    digits_of(worst->forward_error));
    else if (worst->equation_error > half && worst->checked == CHECKED_MATRIX)
        job_warning("an equation whose terms are small beside the rest holds to only %d digits",
                    digits_of(worst->equation_error));
    else
        return false;
    return true;
}

static void set_real(json_t *result, const char *key, double value)
{
    json_object_set_new(result, key, json_real(fmin(value, DBL_MAX)));
}

static void report_determinant(const struct solver *solver, json_t *result)
{
    const struct scaling *scaling = solver->scaling;
    struct determinant found = solver->factors.determinant;
    if (found.sign == 0 || !isfinite(found.log_abs))
        return;
    int64_t exponent = 0;
    for (int64_t line = 0; scaling->level && line < scaling->cols; line++)
        exponent += ilogb(scaling->row_scales[line]) + ilogb(scaling->col_scales[line]);
    double complex sign = found.sign / cabs(found.sign);
    set_real(result, "log_abs_det", found.log_abs - M_LN2 * (double)exponent);
    json_object_set_new(result, "det_sign",
                        element_is_complex(solver->job->inputs->matrix.info.type)
                            ? json_pack("[ff]", creal(sign), cimag(sign))
                            : json_integer(creal(sign) < 0 ? -1 : 1));
    if (found.has_inertia)
        json_object_set_new(result, "inertia",
                            json_pack("{sIsIsi}", "positive",
                                      (json_int_t)(scaling->cols - found.negative_eigenvalues),
                                      "negative", (json_int_t)found.negative_eigenvalues, "zero",
                                      0));
}

void verdict_report(const struct solver *solver)
{
    static const char *const checks[] = {"factors", "sketch", "matrix"};
    const struct job *job = solver->job;
    const struct accuracy *worst = &solver->worst;
    struct condition condition = solver->condition;
    json_t *result = solver->run->result;
    json_object_set_new(result, "factorization", json_string(solver->factors.name));
    report_condition(job, condition, result);
    set_real(result, "backward_error", worst->backward_error);
    set_real(result, "equation_error", fmin(worst->equation_error, 1));
    set_real(result, "forward_error", worst->forward_error);
    json_object_set_new(result, "correct_digits", json_integer(digits_of(worst->forward_error)));
    if (job->inputs->target.present && worst->checked != CHECKED_FACTORS)
        set_real(result, "residual_norm", worst->residual_norm);
    json_object_set_new(result, "refinement_steps", json_integer(worst->steps));
    json_object_set_new(result, "checked_against", json_string(checks[worst->checked]));
    if (!job->spec->factors)
        report_determinant(solver, result);

    if (condition.rcond < sqrt(epsilon_of(solver)))
        job_warning(
            "%s is ill-conditioned (scaled reciprocal condition %.1e; %s %s is the "
            "weakest): if its entries are rounded, only %d digits of the solution may count",
            job_matrix_name(job), condition.rcond, is_wide(solver) ? "row" : "column",
            weakest_text(job, condition).text, digits_of(epsilon_of(solver) / condition.rcond));
    if (job->inputs->target.present)
        verdict_warn(solver);
}
