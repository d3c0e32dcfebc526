/* The least singular value of M D^-1, by inverse iteration, and the one rule for a singular matrix:
 * refinement does not converge, or a few roundings of the entries would make it exactly singular.
 */
#include "jobs/linear/solver/steps.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/solver/verdict.h"

enum { MOST_ROUNDS = 3 };
/* A random b has a part of size 1 that a singular matrix cannot reach. A residual this small
 * leaves it one chance in 10000. */
#define REGULAR_RESIDUAL 1e-4

struct estimate {
    struct solver *solver;
    struct weights units;
    struct view right; /* the singular vector, divided by D */
    struct view left;  /* of a square matrix */
    double norm;       /* of the inverse */
    double residual;   /* of the first solve */
};

/* Of the columns that weigh about the most in a near-null vector, the last is the weakest. */
static void find_weakest(struct condition *condition, struct view vector, struct weights units)
{
    double most = column_max(vector, 0, units);
    bool is_complex = parts_of(vector) == 2;
    int64_t row = vector.rows - 1;
    while (row && magnitude(vector.data, row, is_complex) * units.each[row] < most / 2)
        row--;
    condition->weakest = row;
    condition->partner_count = 0;
    for (row = 0; row < vector.rows; row++)
        if (row != condition->weakest &&
            magnitude(vector.data, row, is_complex) * units.each[row] > 1e-4 * most &&
            condition->partner_count++ < (int64_t)COUNT_OF(condition->partners))
            condition->partners[condition->partner_count - 1] = row;
}

static double normalize(struct view vector, struct weights weights)
{
    double norm = column_norm(vector, 0, weights);
    column_scale(vector, 0, (struct weights){NULL, 1 / norm});
    return norm;
}

/* A^-1 times a random b. */
static int solve_random(struct estimate *estimate)
{
    struct solver *solver = estimate->solver;
    TRY(solver_apply_to_probes(solver));
    solver->condition.sensitivity = column_max(estimate->right, 0, estimate->units);
    if (solver->summary->sketch.data) {
        estimate->residual = summary_residual(solver->summary, estimate->left, estimate->right, 0);
        return STATUS_OK;
    }
    view_copy(view_cols(solver->z.high, 0, 1), estimate->right);
    TRY(residual_find(solver, (struct residual_request){1, .b = estimate->left}));
    estimate->residual = solver->progress->defect;
    return STATUS_OK;
}

/* Below this norm of the inverse, a better estimate would change no verdict. */
static double plain_norm(const struct solver *solver)
{
    return 0.01 / sqrt(epsilon_of(solver));
}

/* The adjoint solve would find the norm of A^-H D^2 x, for x = A^-1 g. For another random g', the
 * product of D x and D x' has that norm's square as its mean square. So the pairs of probes
 * estimate it with no second pass, mostly within a factor of 2. */
static double sample_norm(const struct estimate *estimate)
{
    struct solver *solver = estimate->solver;
    struct view x = view_cols(solver->x, solver_probe_column(solver), CONDITION_PROBES);
    int64_t parts = parts_of(x);
    double products = 0, squares = 0;
    for (int64_t one = 0; one < CONDITION_PROBES; one++) {
        squares += pow(column_norm(x, one, estimate->units), 2);
        for (int64_t other = 0; other < one; other++) {
            const double *left = column_of(x, one), *right = column_of(x, other);
            double real = 0, imaginary = 0;
            for (int64_t i = 0; i < x.rows * parts; i++) {
                double unit = estimate->units.each[i / parts], entry = left[i] * unit * unit;
                real += entry * right[i];
                imaginary += parts == 1 ? 0 : i % 2 ? -entry * right[i - 1] : entry * right[i + 1];
            }
            products += 2 * (real * real + imaginary * imaginary);
        }
    }
    return sqrt(products / (CONDITION_PROBES - 1) / squares);
}

static int iterate_square(struct estimate *estimate, int round)
{
    struct solver *solver = estimate->solver;
    struct view vector = view_cols(solver->gradient.high, 0, 1);
    TRY(round ? solver_apply(solver, PLAIN, estimate->left, estimate->right)
              : solve_random(estimate));
    double sampled = !round && solver->is_solved ? sample_norm(estimate) : 0;
    double stretch = normalize(estimate->right, estimate->units);
    if (sampled > 0 && sampled < plain_norm(solver) && estimate->residual < REGULAR_RESIDUAL) {
        estimate->norm = sampled;
        return STATUS_OK;
    }
    view_copy(vector, estimate->right);
    column_scale(vector, 0, estimate->units);
    column_scale(vector, 0, estimate->units);
    TRY(solver_apply(solver, ADJOINT, vector, estimate->left));
    estimate->norm = larger(round ? stretch : 0, normalize(estimate->left, UNWEIGHTED));
    return STATUS_OK;
}

/* With w = D (M^H M)^-1 D v, the norm's square is about w^H w / v^H w. */
static int iterate_normal(struct estimate *estimate, int round)
{
    struct view v = view_cols(estimate->solver->gradient.high, 0, 1), w = estimate->right;
    if (!round)
        column_randomize(v, 0, 1);
    view_copy(w, v);
    column_scale(w, 0, estimate->units);
    TRY(solver_apply_normal(estimate->solver, w));
    double length = normalize(w, estimate->units), overlap = 0;
    for (int64_t i = 0; i < v.rows * parts_of(v); i++) {
        double next = column_of(w, 0)[i] * estimate->units.each[i / parts_of(v)];
        overlap += column_of(v, 0)[i] * next;
        column_of(v, 0)[i] = next;
    }
    estimate->norm = sqrt(length / fabs(overlap));
    return STATUS_OK;
}

/* Each solve is a pass over the factors, so it goes on only where the verdict could change. */
static int iterate(struct estimate *estimate)
{
    struct solver *solver = estimate->solver;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        double before = estimate->norm;
        TRY((solver->by_normal ? iterate_normal : iterate_square)(estimate, round));
        if (!isfinite(estimate->norm) || estimate->norm < 1.1 * before ||
            estimate->norm < plain_norm(solver))
            break;
    }
    return STATUS_OK;
}

/* z is near a null vector. If the matrix itself agrees, no other factors need be tried. */
static int refuse_null(struct solver *solver, struct weights units)
{
    struct view z = view_cols(solver->z.high, 0, 1);
    TRY(residual_find(solver, (struct residual_request){.count = 1}));
    double size = column_norm(z, 0, units), image = column_norm(solver->r.high, 0, UNWEIGHTED);
    if (isfinite(size) && size > 0)
        find_weakest(&solver->condition, z, units);
    /* Sparse pivots may grow enough to spoil refinement, on a matrix that other factors solve. */
    double null = solver->matrix->is_sparse ? 4 * epsilon_of(solver) : check_stable_error(solver);
    return verdict_refuse(solver, !solver->by_normal && image < null * size);
}

/* Without Q, the left singular vector is M (M^H M)^-1 D v. The product cancels to sigma. */
static int find_left(struct estimate *estimate)
{
    view_copy(estimate->left, estimate->right);
    column_scale(estimate->left, 0, estimate->units);
    column_scale(estimate->left, 0, estimate->units);
    TRY(refinement_solve_normal(estimate->solver, estimate->left));
    view_copy(estimate->left, view_cols(estimate->solver->r.high, 0, 1));
    normalize(estimate->left, UNWEIGHTED);
    return STATUS_OK;
}

/* Entries may move only in proportion to their size. To first order, the matrix is singular once
 * they move by sigma / (|u|^T |M| |v|), which unlike sigma is the same in any units. */
static int measure_entrywise(struct estimate *estimate)
{
    struct solver *solver = estimate->solver;
    double reach = 0;
    if (solver->by_normal)
        TRY(find_left(estimate));
    view_copy(view_cols(solver->z.high, 0, 1), estimate->right);
    view_zero(view_cols(solver->z.low, 0, 1));
    TRY(residual_find(solver, (struct residual_request){.count = 1}));
    for (int64_t row = 0; row < estimate->left.rows; row++)
        reach += magnitude(estimate->left.data, row, parts_of(estimate->left) == 2) *
                 column_of(solver->sizes, 0)[row];
    if (reach > 0 && reach < 1)
        solver->condition.rcond = fmin(1, solver->condition.rcond / reach);
    return STATUS_OK;
}

/* What rounding the entries of a singular matrix lifts its least singular value to. Of a square
 * one's rounding, only the part along one vector counts. */
static double rounding_level(const struct solver *solver)
{
    const struct job *job = solver->job;
    double epsilons = job->rows == job->cols ? fmax(0.5, 8 / sqrt((double)job->rows)) : 4;
    return fmin(epsilons, 4) * epsilon_of(solver);
}

/* Unstable factors can hide a singular matrix, and make a regular one look singular. */
static int confirm(struct estimate *estimate)
{
    struct solver *solver = estimate->solver;
    struct view z = view_cols(solver->z.high, 0, 1);
    bool converges;
    view_zero(z);
    /* The normal equations would magnify the rounding of a random part twice. */
    if (!solver->by_normal) {
        column_randomize(z, 0, 2);
        column_scale(z, 0, (struct weights){solver->summary->per_unit, 1 / sqrt((double)z.rows)});
    }
    column_add(z, 1, estimate->right, 0);
    TRY(refinement_probe(solver, &converges));
    if (!converges)
        return refuse_null(solver, estimate->units);
    if (solver->job->rows == solver->job->cols)
        TRY(measure_entrywise(estimate));
    return solver->condition.rcond < rounding_level(solver) ? verdict_refuse(solver, true)
                                                            : STATUS_OK;
}

int condition_estimate(struct solver *solver)
{
    struct condition *condition = &solver->condition;
    struct view z = view_cols(solver->z.high, 0, 1);
    int64_t col = solver_probe_column(solver);
    struct estimate estimate = {solver,
                                {solver->summary->units, 1},
                                view_of(column_of(solver->x, col), z.type, z.rows, 1),
                                .left = view_cols(solver->b, col, 1)};
    for (condition->weakest = 0; condition->weakest < z.rows; condition->weakest++)
        if (estimate.units.each[condition->weakest] == 0)
            return verdict_singular(solver->job, *condition, solver->run->result);
    condition->weakest = 0;
    if (solver->factors.null_vector) {
        TRY(solver->factors.null_vector(solver->factors.context, z));
        return refuse_null(solver, estimate.units);
    }
    TRY(iterate(&estimate));
    if (!(estimate.norm > 0 && estimate.norm < INFINITY)) {
        if (solver->factors.weakest_pivot)
            TRY(solver->factors.weakest_pivot(solver->factors.context, &condition->weakest));
        return verdict_refuse(solver, false);
    }
    double peak = solver->by_normal ? 1 : column_max(estimate.right, 0, estimate.units);
    condition->rcond = fmin(1, 1 / estimate.norm);
    condition->sensitivity = fmax(fmax(1, condition->sensitivity), peak * estimate.norm);
    find_weakest(condition, estimate.right, estimate.units);
    bool is_regular =
        condition->rcond > sqrt(epsilon_of(solver)) && estimate.residual < REGULAR_RESIDUAL;
    return is_regular ? STATUS_OK : confirm(&estimate);
}
