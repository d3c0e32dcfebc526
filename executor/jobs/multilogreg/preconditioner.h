/* The inverse of the Hessian that the objective would have if every row had the same
 * probabilities p: that Hessian is (X^T X) (x) (diag(p) - p p^T), plus the penalty. Features are
 * centred and scaled, and when they are few also decorrelated. */
#ifndef MATFIT_JOBS_MULTILOGREG_PRECONDITIONER_H
#define MATFIT_JOBS_MULTILOGREG_PRECONDITIONER_H

#include "jobs/multilogreg/objective.h"

/* X^T X, with a ridge, is L diag(pivots) L^T, for a unit lower triangle L. */
struct preconditioner {
    const struct objective *objective;
    double *shares;    /* p */
    double *pivots;    /* less the ridge's part: for each feature, then for the intercept */
    double *penalties; /* what the penalty adds to each pivot's diagonal */
    double *centres;   /* the means, in the solver's space */
    double *lower;     /* L's part among the features, when they are few */
    double *couplings; /* otherwise, without an intercept, it is centres x couplings */
    double *line;
};

void preconditioner_take(struct preconditioner *self, const struct objective *objective,
                         struct arena *arena);
void preconditioner_start(struct preconditioner *self);

/* In place. */
void preconditioner_apply(const struct preconditioner *self, double *model);

#endif
