/* One dense row would make all of R dense. Stretching cuts it into k short pieces, each times
 * sqrt(k), chained by k - 1 new unknowns: piece i gets +s[i] and piece i + 1 gets -s[i]. With the
 * right-hand side shared out as b / sqrt(k), the least-squares solution is the same. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_QR_STRETCH_H
#define MATFIT_JOBS_LINEAR_SPARSE_QR_STRETCH_H

#include "jobs/linear/sparse/csr.h"
#include "jobs/linear/sparse/qr/tables.h"

static inline int64_t pieces_of(struct dense_row dense)
{
    enum { PIECE_LENGTH = 16 };
    return divide_up(dense.length, PIECE_LENGTH);
}

/* Pieces stand where their row stood, and the new unknowns after the old. `to` has the sizes that
 * this gives. */
void stretch(struct csr *to, const struct csr *from, const struct qr_tables *tables,
             int64_t dense_rows);

/* Each dense row that is stretched widens many fronts a little, so it pays only while they are few.
 */
static inline bool is_worth_stretching(int64_t dense_rows, int64_t longest)
{
    return longest >= 32 * dense_rows;
}

#endif
