/* Solves for every right-hand side with finished factors, checks each against the original input,
 * refines it if need be, and writes the solution. With no B it checks the factors on a probe. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SOLVE_H
#define MATFIT_JOBS_LINEAR_DENSE_SOLVE_H

#include "jobs/linear/dense/condition.h"
#include "jobs/linear/dense/panels/gcr.h"
#include "jobs/linear/dense/polish.h"
#include "jobs/linear/dense/residual.h"

/* A status: single-precision factors cannot give this solution in double precision. */
enum { NEEDS_DOUBLE = -2 };

struct dense_solver {
    const struct job *job;
    struct reader reader;
    int cpus;
    struct view x, r;     /* in double precision */
    struct view gradient; /* A^H r, for least squares */
    struct view transfer; /* in the factors' type */
    double *b_norms, *scales;
    struct original original;
    struct polishing polishing;
    struct gcr *gcr; /* refines by GMRES when set */
    void *result_buffer;

    struct run *run;
    struct inverse inverse;
    double backward_error, residual_norm;
    int steps;
};

/* `rhs` right-hand sides go together. */
void dense_solver_layout(struct dense_solver *solver, const struct job *job,
                         const struct shape *shape, struct reader reader, int cpus, int64_t rhs,
                         struct arena *arena);

/* Fills run->result. `known` is the condition of kept factors, or NULL to estimate it. Besides the
 * usual statuses it returns MUST_STOP and NEEDS_DOUBLE. */
int dense_solver_run(struct dense_solver *solver, struct inverse inverse,
                     const struct condition *known, struct run *run);

#endif
