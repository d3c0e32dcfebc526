/* What the solver's files ask of each other. */
#ifndef MATFIT_JOBS_LINEAR_SOLVER_STEPS_H
#define MATFIT_JOBS_LINEAR_SOLVER_STEPS_H

#include "base/sizes.h"
#include "jobs/linear/solver/solver.h"

/* Refining so small a job costs nothing, so that is always done. A right-hand side costs as much as
 * LEAST_ENTRIES at any order. */
enum { SMALL_ENTRIES = 1 << 17, LEAST_ENTRIES = 1 << 13, SMALL_TERMS = 1 << 26 };

static inline bool is_small(const struct solver *solver)
{
    uint64_t entries = bytes_mul(solver->job->rows, solver->job->cols);
    return entries <= SMALL_ENTRIES &&
           bytes_mul(max64(entries, LEAST_ENTRIES), rhs_count(solver->job)) <= SMALL_TERMS;
}

static inline bool is_tall(const struct solver *solver)
{
    return solver->job->rows > solver->job->cols;
}

static inline bool is_wide(const struct solver *solver)
{
    return solver->job->rows < solver->job->cols;
}

static inline int64_t long_side(const struct solver *solver)
{
    return max64(solver->job->rows, solver->job->cols);
}

static inline double epsilon_of(const struct solver *solver)
{
    return element_epsilon(solver->job->type);
}

/* solver.c: the factors' solves, on columns brought into their range. `from` is left as it was. */
int solver_apply(struct solver *solver, enum transform op, struct view from, struct view to);
int solver_apply_normal(struct solver *solver, struct view x);
/* The column of b and x that the condition estimate works in. Unless that is 0, B's own go before
 * it, and it is the first of CONDITION_PROBES. */
int64_t solver_probe_column(const struct solver *solver);
/* Solves for random right-hand sides there, and for B's before them. */
int solver_apply_to_probes(struct solver *solver);

/* condition.c */
int condition_estimate(struct solver *solver);

/* estimates.c: for solver->regression. */
void estimates_note(struct solver *solver, int64_t first, int64_t count);
int estimates_finish(struct solver *solver);

/* residual.c */

/* How one column's refinement is going. */
struct convergence {
    double b_norm,
        residual_norm; /* 2-norms; the second with the capped rows at their true weight */
    double defect;     /* the 2-norm of what should be zero, for unit columns */
    double terms;      /* the 2-norm of |A| |x|; in a fit, of |M|^H |r| for unit columns */
    double equation_error;
    double change; /* the largest of a multiplier */
    /* These last from step to step. */
    double last, least;                 /* of the corrections' sizes */
    double scaled_before, plain_before; /* the last one, as it came */
    double response;                    /* to a jitter, over x */
    int stalls;
};

/* The share of an equation's terms that doubled precision cannot tell from zero. */
#define SIFTED (4 * DBL_EPSILON * DBL_EPSILON)

struct residual_request {
    int64_t count;
    struct view b; /* without data for zeros; with bands, only room for one */
    int64_t first; /* with bands: the column of B that they start at */
    bool rough;    /* in plain double precision */
    bool sifts;    /* equations that hold to doubled precision count as exact */
    /* With that, the rows' residuals and the gradient move at random by these shares of their
     * terms. */
    double row_jitter, gradient_jitter;
    uint64_t seed;
    bool is_probe; /* of the multipliers: they count without a b, as if d were 0 */
};

/* Leaves r = b - M z and, through the normal equations, gradient = M^H r; for a wide matrix, -M z
 * and M^H r - b. Measures them in solver->progress. */
int residual_find(struct solver *solver, struct residual_request request);

/* multipliers.c */

/* The last of `count` capped rows that have been passed. It starts as zeros. */
struct capped_cursor {
    int64_t count, row;
    double scale;
};

/* For the band of r that starts at row `first`: advances its multipliers, and adds them. */
void multipliers_apply(struct solver *solver, struct doubled r, int64_t first, bool is_probe,
                       struct capped_cursor *at);
/* Brings its capped rows back to their own units. */
void multipliers_unscale(const struct solver *solver, struct view r, int64_t first,
                         struct capped_cursor at);
/* Finds solver->drift. */
int multipliers_probe(struct solver *solver);

/* refinement.c */

enum { MOST_STEPS = 120 };

/* Returns whether to go on. */
bool note_correction(struct convergence *progress, double size);

struct refining {
    struct solver *solver;
    struct residual_request request;
    struct view x;
    struct column *columns;
    int step;
};

/* Corrects z after residual_find, and leaves the corrections in gradient.high. */
int refinement_correct(struct solver *solver, int64_t count);
/* Refines `count` columns of solver->x from `col` on, which are B's from `first` on. */
int refinement_run(struct solver *solver, int64_t col, int64_t count, int64_t first);
/* Refines z toward the solution of M z = 0. If that does not converge, what is left of z is the
 * nearest to a null vector that these factors find. */
int refinement_probe(struct solver *solver, bool *converges);
/* Solves M^H M z = w to about half of double's digits, and leaves -M z in r. */
int refinement_solve_normal(struct solver *solver, struct view w);

/* recheck.c */

/* A bound on the forward error that the rounding of a residual may leave. */
double recheck_floor(const struct refining *self, int64_t col);
/* Both add to the forward errors. */
int recheck_rounding(struct refining *self);
int recheck_weights(struct refining *self);

/* check.c */

/* Judges the columns without reading the matrix, and marks those that need no refinement. */
int check_solutions(struct solver *solver, int64_t count);
/* What rounding leaves in the residual of a stable factorization, over the 2-norm of D x. */
double check_stable_error(const struct solver *solver);

/* verdict.c */

/* Sets the two errors from those of x's column, absolute, under the two weights. */
void accuracy_set_errors(struct accuracy *accuracy, const struct solver *solver, struct view x,
                         int64_t col, double b_norm, double scaled, double plain);
/* Sets the backward error and the residual's norm. */
void accuracy_set_residual(struct accuracy *accuracy, const struct solver *solver, struct view x,
                           int64_t col, const struct convergence *progress);

/* These factors found no solution. `certain`: nor would any others. */
int verdict_refuse(struct solver *solver, bool certain);
/* STATUS_RESCALED if a rectangular matrix has heavy rows that are not capped yet,
 * at a level up to `last`. */
int verdict_try_caps(struct solver *solver, int last);
/* STATUS_RESCALED if they are capped by classes, and a matching has not been tried. */
int verdict_try_matching(struct solver *solver);
/* Accepts a column's solution, or returns why not. */
int verdict_judge(struct solver *solver, const struct column *column);

#endif
