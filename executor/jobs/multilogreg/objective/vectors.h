/* The solvers' arithmetic on whole models. Sums do not depend on the number of threads. */
#ifndef MATFIT_JOBS_MULTILOGREG_OBJECTIVE_VECTORS_H
#define MATFIT_JOBS_MULTILOGREG_OBJECTIVE_VECTORS_H

#include <stdbool.h>
#include <stdint.h>

/* Whether a loop over a model is worth sharing out. With few threads its time is small beside a
 * pass's, and each parallel region may wait for a core that another program is using. */
bool vector_threaded(int64_t length);

enum { VECTOR_BLOCK = 1024 };

/* Calls `visit` on runs of at most VECTOR_BLOCK entries, so that its steps on a run find it in the
 * cache, and adds up what it returns. Runs are whole multiples of `step` entries, or one step. */
typedef double vector_visit(const void *context, int64_t first, int64_t count);
double vector_sweep(int64_t length, int64_t step, vector_visit *visit, const void *context);

double vector_dot(int64_t length, const double *x, const double *y);
double vector_norm(int64_t length, const double *x);

/* For the short lines of a model. */
static inline double line_sum(int64_t count, const double *line)
{
    double even = 0, odd = 0;
    for (int64_t k = 0; k + 1 < count; k += 2) {
        even += line[k];
        odd += line[k + 1];
    }
    return even + odd + (count % 2 ? line[count - 1] : 0);
}

/* to = a x + b y; `to` may be either. */
void vector_combine(int64_t length, double *to, double a, const double *x, double b,
                    const double *y);

#endif
