#include "jobs/linear/kept/adjoint.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/matrix/entries.h"
#include "jobs/linear/solver/steps.h"
#include "jobs/linear/solver/verdict.h"

#include <complex.h>

enum { PROBES = 8, FIRST_PROBE_SEED = 16 };
/* What the probes' estimate is multiplied by, to make it a bound. */
#define MARGIN 4.0

void adjoint_take(struct adjoint_solver *adjoint, const struct job *job, bool sparse,
                  struct arena *arena)
{
    *adjoint = (struct adjoint_solver){
        {&adjoint->job, &adjoint->scaling, &adjoint->summary, .matrix = &adjoint->matrix},
        .job = *job,
        .matrix = {.scaling = &adjoint->scaling, .is_sparse = sparse}};
    adjoint->job.rows = job->cols;
    adjoint->job.cols = job->rows;
    summary_take(&adjoint->summary, job->type, job->cols, job->rows, false, arena);
    solver_layout(&adjoint->solver, (struct solver_choices){job->type, 1, .reader = {.threads = 1}},
                  arena);
    adjoint->probes = arena_take_view(arena, IN_HOST, "probes of the adjoint", double_of(job->type),
                                      job->cols, sparse ? 0 : PROBES);
}

static int solve_flipped(void *context, enum transform op, struct view from, struct view to)
{
    const struct factorization *factors = context;
    return factors->solve(factors->context, op == PLAIN ? ADJOINT : PLAIN, from, to);
}

static int solve_normal(void *context, struct view x)
{
    const struct factorization *factors = context;
    return factors->solve_normal(factors->context, x);
}

static void add_square(void *squares, int64_t row, int64_t col, double size)
{
    (void)col;
    ((double *)squares)[row] += size * size;
}

/* A rectangular matrix and its adjoint have the same M. A square one's needs the norms of A's rows,
 * and a condition of its own. */
static int summarize(struct adjoint_solver *adjoint)
{
    const struct solver *plain = adjoint->plain;
    struct linear_operator *matrix = plain->matrix;
    struct summary *summary = &adjoint->summary;
    bool is_own = matrix && summary->rows == summary->cols;
    view_zero(summary->all);
    if (is_own)
        TRY(visit_band(matrix, operator_band(matrix, 0), add_square, summary->units));
    else
        adjoint->solver.condition = plain->condition;
    for (int64_t line = 0; line < min64(summary->rows, summary->cols); line++) {
        double *unit = &summary->units[line];
        *unit = is_own ? sqrt(*unit) : matrix ? plain->summary->units[line] : 1;
    }
    summary_adopt_units(summary, plain->summary ? plain->summary->facts[SUMMARY_NORM] : 1);
    return STATUS_OK;
}

static int solve_probes(struct adjoint_solver *adjoint)
{
    struct solver *plain = adjoint->plain;
    for (int probe = 0; probe < PROBES; probe++) {
        column_randomize(plain->b, 0, FIRST_PROBE_SEED + probe);
        TRY(solver_solve(plain, 0, 1));
        view_copy(view_cols(adjoint->probes, probe, 1), view_cols(plain->x, 0, 1));
    }
    return STATUS_OK;
}

static int start(struct adjoint_solver *adjoint, struct solver *plain)
{
    const struct scaling *scaling = plain->scaling;
    const struct factorization *factors = &plain->factors;
    adjoint->plain = plain;
    adjoint->scaling =
        (struct scaling){scaling->cols,       scaling->rows,           scaling->col_scales,
                         scaling->row_scales, .level = scaling->level, .cap_tag = scaling->cap_tag};
    adjoint->matrix.adjoint_of = plain->matrix;
    TRY(summarize(adjoint));
    if (!plain->matrix) {
        adjoint->solver.matrix = NULL;
        TRY(solve_probes(adjoint));
    }
    return solver_start(&adjoint->solver,
                        (struct factorization){factors->name, factors->is_stable, factors->type,
                                               &plain->factors, .solve = solve_flipped,
                                               .solve_normal = solve_normal},
                        plain->run);
}

/* u^H v, where u is times `scale` to keep the sum in range. */
static double complex dot(struct view u, struct view v, double scale)
{
    const double *left = u.data, *right = v.data;
    double complex sum = 0;
    for (int64_t i = 0; parts_of(u) == 1 && i < u.rows; i++)
        sum += left[i] * scale * right[i];
    for (int64_t i = 0; parts_of(u) == 2 && i < u.rows; i++)
        sum += conj(((const double complex *)left)[i]) * scale * ((const double complex *)right)[i];
    return sum;
}

/* The sketch of A cannot see a residual of A^H. But the exact x has x^H v = b^H A^+ v, and each
 * A^+ v has passed the plain solver's check, so a few random v measure the error of x. */
static int judge_by_probes(struct adjoint_solver *adjoint, struct view b)
{
    struct solver *solver = &adjoint->solver, *plain = adjoint->plain;
    double largest = column_max(solver->x, 0, UNWEIGHTED), scale = scale_for(largest), squares = 0;
    view_copy(solver->b, b);
    for (int probe = 0; probe < PROBES; probe++) {
        column_randomize(plain->b, 0, FIRST_PROBE_SEED + probe);
        squares += pow(cabs(dot(solver->x, plain->b, scale) -
                            dot(solver->b, view_cols(adjoint->probes, probe, 1), scale)),
                       2);
    }
    double error = ratio(MARGIN * sqrt(squares / PROBES),
                         column_norm(solver->x, 0, (struct weights){NULL, scale}));
    solver->worst = (struct accuracy){error, error, .checked = CHECKED_SKETCH};
    if (error < fmin(0.1, 100 * check_stable_error(solver) / solver->condition.rcond))
        return STATUS_OK;
    return fail(STATUS_INPUT,
                "%s: these factors would solve the adjoint off by %.0e; factor the adjoint itself",
                solver->job->spec->factors, error);
}

int adjoint_solve(struct adjoint_solver *adjoint, struct solver *plain, struct view b,
                  struct view x)
{
    struct solver *solver = &adjoint->solver;
    if (!adjoint->plain)
        TRY(start(adjoint, plain));
    view_copy(solver->b, b);
    TRY(solver_solve(solver, 0, 1));
    if (!solver->matrix)
        TRY(judge_by_probes(adjoint, b));
    view_copy(x, solver->x);
    verdict_warn(solver);
    return STATUS_OK;
}
