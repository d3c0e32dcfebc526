/* What stands between any dense factors and the solver: the scaled input with its summary, and the
 * factors as a factorization. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SYSTEM_H
#define MATFIT_JOBS_LINEAR_DENSE_SYSTEM_H

#include "jobs/linear/dense/methods/method.h"
#include "jobs/linear/solver/solver.h"

/* Dense factors, whatever holds them. */
struct inverse {
    const struct dense_shape *shape;
    /* In place, on shape->rows rows of shape->type in pinned memory. PLAIN applies the lower part's
     * inverse and then the upper's. ADJOINT is the adjoint of that: with PART_WHOLE it takes the
     * rows past shape->cols as zero. */
    int (*apply)(void *context, enum part part, enum transform op, struct view block);
    /* Copies the diagonal of U or R into a row. */
    int (*diagonal)(void *context, struct view to);
    void *context;
    /* For square factors. It is collective. */
    int (*determinant)(void *context, struct determinant *determinant);
};

/* So few right-hand sides are solved by the team that factored, whose buffers exist already. */
enum { TEAM_RHS = FEW_RHS + CONDITION_PROBES };

struct dense_system {
    struct solver solver;
    struct scaling scaling;
    struct summary summary;
    struct block_reader reader; /* of the scaled matrix */
    struct source_operator matrix;
    struct scaler scaler;
    int64_t band_rows;    /* for TSQR, which sets it first */
    bool has_own_summary; /* likewise, for a method that takes one without a sketch */
    struct view spare;    /* optional: host memory that only a solve uses, on a single node */

    struct inverse inverse;
    struct view transfer; /* in the factors' type */
    int cpus, team;
};

/* In the "scale" phase. The reader, the scaling and the summary are kept. */
void system_take_scaling(struct dense_system *system, const struct job *job, int threads,
                         struct arena *arena);
int system_scale(struct dense_system *system, int level, const struct run *run);

/* In the phase that solves. `matrix` describes what system->reader reads, or is NULL for nothing.
 * A chunk of it has at least `lines`. */
void system_take_solving(struct dense_system *system, const struct matrix_info *matrix,
                         int64_t block, int64_t lines, struct arena *arena);
struct factorization system_factorization(struct dense_system *system, struct inverse inverse,
                                          int cpus, struct run *run);
/* solver_run_job, with the determinant of square factors. */
int system_solve(struct dense_system *system, struct factorization factors, struct run *run);

#endif
