/* Generalized conjugate residuals (Eisenstat, Elman and Schultz, 1983) on a card's double-precision
 * copy of A, preconditioned by factors from its tensor cores. Those are a little coarser than
 * single precision's, which is enough to stall plain refinement.
 *
 * GCR keeps each direction beside its image under A. That allows for a preconditioner that rounds,
 * and a later right-hand side starts from all that earlier ones found. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_GCR_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_GCR_H

#include "jobs/linear/dense/panels/inverse.h"
#include "jobs/linear/dense/panels/panels.h"

struct gcr {
    struct panels *panels;
    struct view directions, images; /* the images are orthonormal */
    struct view weights, residual, true_residual, rounded;
    struct view on_card; /* two columns */
    int64_t count;       /* directions in hand */
    int steps;
};

void gcr_layout(struct gcr *gcr, struct panels *panels, struct arena *arena);

/* Solves for one column, until its residual is rounding noise or stalls. */
int gcr_solve(struct gcr *gcr, struct view b, struct view x);

#endif
