/* params.rcond on a sparse matrix: Heath's method (1982), with a pattern that stays as analysed.
 *
 * Below the matrix lies a row for each column, with one entry. A first factorization makes those
 * entries tiny, so that each column that depends on earlier ones leaves a tiny pivot and spoils no
 * other. The second empties those columns but for that entry, which sets their unknowns to zero. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_QR_DEPENDENT_H
#define MATFIT_JOBS_LINEAR_SPARSE_QR_DEPENDENT_H

#include "jobs/job.h"
#include "jobs/linear/sparse/csr.h"

/* It outlasts the arena's buffers, so it is on the heap. */
struct dependence {
    double *norms; /* of the columns */
    bool *dropped;
    bool is_known;
    int64_t count;
};

uint64_t dependence_bytes(const struct job *job);
int dependence_open(struct dependence *dependence, const struct job *job);
void dependence_close(struct dependence *dependence);

/* Changes the matrix, as read, for the next factorization. */
void dependence_apply(struct dependence *dependence, const struct job *job, struct csr *matrix);

/* After the first: column j has the pivot pivots[places[j]], under scales[j]. Adds to `result`. */
void dependence_find(struct dependence *dependence, const struct job *job, const double *pivots,
                     const int32_t *places, const double *scales, json_t *result);

#endif
