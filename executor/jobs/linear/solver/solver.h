/* From factors to a solution that is judged, on every path: the condition estimate, the check, the
 * refinement and the verdict. It works on the scaled system, in double precision.
 *
 * M is the scaled matrix, or its adjoint when that is wide; D holds the 2-norms of M's columns. */
#ifndef MATFIT_JOBS_LINEAR_SOLVER_SOLVER_H
#define MATFIT_JOBS_LINEAR_SOLVER_SOLVER_H

#include "jobs/linear/factorization.h"
#include "jobs/linear/matrix/products.h"
#include "jobs/linear/matrix/scaling.h"
#include "jobs/linear/matrix/source_operator.h"
#include "jobs/linear/matrix/summary.h"
#include "jobs/linear/matrix/vectors.h"
#include "jobs/linear/regression/regression.h"

/* With more right-hand sides, refining them in doubled precision costs far more than solving for
 * them. The check is then less strict, and residuals go through gemm while that is precise enough.
 */
enum { FEW_RHS = 16 };
enum { CONDITION_PROBES = 8 };

struct condition {
    double rcond;       /* about the least singular value of M D^-1; 0 until it is known */
    double sensitivity; /* about the largest 2-norm of a row of that matrix's inverse */
    int64_t weakest;    /* a column of M */
    /* The columns that it is nearly a combination of, where those are known, and the first few. */
    int64_t partner_count, partners[6];
};

/* From the weakest check to the strongest. */
enum check { CHECKED_FACTORS, CHECKED_SKETCH, CHECKED_MATRIX };

struct accuracy {
    /* Estimated bounds on the error, over the largest entry: of D x, and of x as the user has it.
     */
    double scaled_error, forward_error;
    double backward_error, equation_error, residual_norm;
    bool is_negligible; /* x is a fit's, and D x is within b's rounding */
    int steps;
    enum check checked;
};

/* A right-hand side in hand. */
struct column {
    struct accuracy accuracy; /* of its column of solver->x */
    double weighing_error;    /* more forward error, which says nothing against the factors */
    double residual_unit;     /* brings its residual's norm to the user's units */
    double size;              /* of its largest entry, in those units */
    bool is_done, is_zero;
};

struct solver_choices {
    enum element type; /* of the factors */
    /* Right-hand sides solved together. With room for all of B and CONDITION_PROBES more, one pass
     * over the factors serves both B and the condition estimate. */
    int64_t block;
    bool by_normal; /* square factors that have solve_normal */
    struct block_reader reader;
};

struct solver {
    const struct job *job;
    struct scaling *scaling;
    struct summary *summary;        /* NULL for dense factors of version 1 */
    struct linear_operator *matrix; /* NULL where kept factors come without it */
    /* With bands, B is never held whole, and has been scaled by this. */
    const struct scaling *rhs_scaling;
    const struct source *rhs; /* optional: what to read in place of the job's B */
    struct factorization factors;
    struct condition condition;
    struct accuracy worst;

    struct run *run;
    bool by_normal; /* it refines through the normal equations of M */
    struct block_reader reader;
    struct scaler scaler;
    struct view b, x;
    struct view x_behind; /* optional: the last block's, while they are written */
    double *rhs_scales;
    struct column *columns;
    struct carried *carried;
    struct view complex_b, complex_x; /* for a complex B and real factors */
    void *result_buffer;
    struct regression regression;
    /* Refinement takes fewer columns at a time. z is over M's columns and r over its rows. */
    struct doubled z, r, gradient, multipliers;
    struct view sizes, z_sizes;
    struct view row_sizes; /* for a fit: |A| |z|, shaped as r */
    struct convergence *progress;

    struct weights scaled, plain; /* of x's entries, for the two errors */
    double plain_per_scaled;
    double drift; /* the error that a change of 1 in the multipliers may hide; mostly 0 */
    bool tried_caps;
    bool is_solved; /* x has all of B's solutions, from the condition estimate's first solve */
};

/* Right-hand sides; without B, one random one. */
static inline int64_t rhs_count(const struct job *job)
{
    return job->inputs->target.present ? job->inputs->target.info.cols : 1;
}

static inline bool job_keeps_factors(const struct job *job)
{
    return !job->spec->factors && (job->spec->output.keep_factors || !job->inputs->target.present);
}

/* The columns that factors of `type` get for a block: real ones solve a complex column as two. */
int64_t solver_width(const struct job *job, enum element type, int64_t block);

/* Takes its buffers. The first four members are set already. */
void solver_layout(struct solver *solver, struct solver_choices choices, struct arena *arena);

/* Fills `b` with what double factors will first be asked to solve for, when the block has room for
 * the probes. It needs only the first two members, so it can precede the factorization. */
int solver_foresee(const struct solver *solver, struct block_reader reader, struct view b);

/* Besides the usual statuses, these return STATUS_MUST_STOP, and for a job's own factors
 * STATUS_UNSTABLE and STATUS_RESCALED. On several nodes they are collective. */

/* Completes the summary, and judges the factors unless solver->condition is known. */
int solver_start(struct solver *solver, struct factorization factors, struct run *run);
/* From the first `count` columns of solver->b to those of solver->x, in the user's units. They are
 * B's from `first` on. */
int solver_solve(struct solver *solver, int64_t first, int64_t count);
/* Starts, solves for all of B, writes the solution, and fills run->result. */
int solver_run_job(struct solver *solver, struct factorization factors, struct run *run);

/* For a loader that has summarized some of the matrix: STATUS_RESCALED if that calls for scaling,
 * and STATUS_UNSTABLE if it was taken to be symmetric and is not. */
int solver_review(struct summary *summary, const struct scaling *scaling, enum element type,
                  struct ranks *ranks);

#endif
