/* A square matrix's determinant, from any dense factors, as a sum of complex logarithms. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_METHODS_DETERMINANT_H
#define MATFIT_JOBS_LINEAR_DENSE_METHODS_DETERMINANT_H

#include "base/ranks.h"
#include "jobs/linear/dense/methods/method.h"
#include "jobs/linear/factorization.h"

/* The share of a row of entries from the diagonal of U, R or Cholesky's L. */
double _Complex determinant_logarithm(const struct dense_shape *shape, struct view diagonal);
/* From each node's share of the logarithm. */
int determinant_gather(const struct dense_shape *shape, double _Complex logarithm,
                       struct ranks *ranks, struct determinant *determinant);

#endif
