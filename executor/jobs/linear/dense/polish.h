/* Refines the solution of a small least-squares problem with residuals in extended precision. An
 * ill-conditioned fit then gets the digits that its data allow, whatever kernels factored it. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_POLISH_H
#define MATFIT_JOBS_LINEAR_DENSE_POLISH_H

#include "jobs/linear/dense/panels/inverse.h"

struct polishing {
    struct view a; /* all of A, or with `by_rows` its adjoint */
    bool by_rows;
    struct inverse inverse;
    struct view vector;             /* for inverse.apply */
    long double _Complex *gradient; /* an entry for each column of A */
    double _Complex *previous;
};

/* One column of x and of b. */
int polish(const struct polishing *polishing, struct view x, struct view b);

#endif
