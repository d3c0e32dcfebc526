/* L U = P M Q of the scaled matrix M, as plain compressed rows. MUMPS spends about a microsecond on
 * each front of a solve, which for one vector is several times the arithmetic. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_KEPT_ROW_LU_H
#define MATFIT_JOBS_LINEAR_SPARSE_KEPT_ROW_LU_H

#include "jobs/linear/sparse/system.h"

/* Row k of L is entries [starts[2k], starts[2k + 1]), indexed by step, and row k of U follows it,
 * indexed by M's columns. Both leave out the diagonal, where U has ones, and the entry next to it.
 */
struct row_lu {
    int64_t order, capacity;
    bool is_complex;
    int64_t *starts;
    int32_t *indices;
    double *values;
    int32_t *rows, *columns; /* of each step's pivot */
    double *inverses;        /* of the pivots */
    double *links;           /* by step, those of L over its pivot and of U */
    double *work;
    int32_t *lists;
};

/* `entries` is what the factors have without pivoting. */
void row_lu_take(struct row_lu *lu, enum element type, int64_t order, int64_t entries,
                 struct arena *arena);

/* `tables` are those of mumps/protocol.h. Returns max|L| max|U|, or infinity if the factors outgrew
 * their room or a pivot vanished. */
double row_lu_factor(struct row_lu *lu, const struct system *system, const int32_t *tables);

void row_lu_solve(const struct row_lu *lu, const double *b, double *x);

#endif
