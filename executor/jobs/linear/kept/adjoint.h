/* Solving A^H x = b with the kept factors of A: a second solver, over the first one's factors,
 * scales and matrix. */
#ifndef MATFIT_JOBS_LINEAR_KEPT_ADJOINT_H
#define MATFIT_JOBS_LINEAR_KEPT_ADJOINT_H

#include "jobs/linear/solver/solver.h"

struct adjoint_solver {
    struct solver solver, *plain;
    struct job job;
    struct scaling scaling;
    struct summary summary;
    struct linear_operator matrix;
    struct view probes; /* where there is no matrix: the plain solutions of random vectors */
};

/* `job` has the factors. Call it in the phase that their layout ends in. */
void adjoint_take(struct adjoint_solver *adjoint, const struct job *job, bool sparse,
                  struct arena *arena);

/* As kept_solve. `plain` has been started. */
int adjoint_solve(struct adjoint_solver *adjoint, struct solver *plain, struct view b,
                  struct view x);

#endif
