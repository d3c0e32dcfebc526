/* The solvers' arithmetic on whole models. Sums do not depend on the number of threads. */
#ifndef MATFIT_JOBS_MULTILOGREG_OBJECTIVE_VECTORS_H
#define MATFIT_JOBS_MULTILOGREG_OBJECTIVE_VECTORS_H

#include <stdbool.h>
#include <stdint.h>

/* Whether a loop over a model is worth sharing out. With few threads its time is small beside a
 * pass's, and each parallel region may wait for a core that another program is using. */
bool vector_threaded(int64_t length);

double vector_dot(int64_t length, const double *x, const double *y);
double vector_norm(int64_t length, const double *x);

/* to = a x + b y; `to` may be either. */
void vector_combine(int64_t length, double *to, double a, const double *x, double b,
                    const double *y);

#endif
