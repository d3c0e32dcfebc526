/* A sparse matrix in memory, by rows, with values in double precision. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_CSR_H
#define MATFIT_JOBS_LINEAR_SPARSE_CSR_H

#include "backend/backend.h"
#include "jobs/linear/matrix/vectors.h"
#include "matrix/source.h"

struct csr {
    int64_t rows, cols, nnz;
    enum element type;
    int64_t *starts;
    int32_t *columns;
    void *values; /* NULL for a pattern */
};

static inline struct view csr_values(const struct csr *matrix)
{
    return view_of(matrix->values, matrix->type, matrix->nnz, 1);
}

static inline int64_t csr_row_length(const struct csr *matrix, int64_t row)
{
    return matrix->starts[row + 1] - matrix->starts[row];
}

/* With room for `spare` more entries. */
struct csr csr_take(struct arena *arena, const char *name, enum element type, int64_t rows,
                    int64_t cols, int64_t nnz, int64_t spare, bool kept);

/* Reads a source in runs of rows, in a few megabytes from malloc and room for its longest row. */
typedef int csr_visitor(void *context, const struct csr *rows, int64_t first_row);
int csr_visit(const struct source *source, csr_visitor *visitor, void *context);

/* The conjugate transpose, into arrays of the right sizes. */
void csr_adjoint(struct csr *to, const struct csr *from);

#endif
