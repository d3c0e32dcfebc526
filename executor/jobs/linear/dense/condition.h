/* The reciprocal condition of the scaled matrix, from two solves with its factors. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_CONDITION_H
#define MATFIT_JOBS_LINEAR_DENSE_CONDITION_H

#include "jobs/linear/dense/panels/inverse.h"
#include "jobs/linear/norms.h"

struct condition {
    double rcond;
    int64_t weakest; /* a column of what was factored */
};

/* `vector` is a column that inverse.apply takes. LU needs the sums of A's rows and columns, one of
 * them scaled; QR the squared sums of the columns that it factored. */
int estimate_lu(struct inverse inverse, struct view vector, struct sums rows, struct sums cols,
                struct condition *condition);
int estimate_qr(struct inverse inverse, struct view vector, struct sums cols,
                struct condition *condition);

#endif
