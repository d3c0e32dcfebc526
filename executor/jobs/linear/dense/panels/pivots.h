/* What the panels' pivots tell: the determinant, and whether Cholesky has failed. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_PIVOTS_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_PIVOTS_H

#include "jobs/linear/dense/panels/panels.h"
#include "jobs/linear/factorization.h"

/* Each of this node's finished panels once, in one thread at a time. */
int pivots_note(struct panels *panels, const struct packer *packer, int64_t panel,
                struct view view);

/* Both are collective. The first gives STATUS_UNSTABLE for a matrix that is not definite. */
int pivots_review(const struct panels *panels);
int pivots_determinant(void *panels, struct determinant *determinant);

#endif
