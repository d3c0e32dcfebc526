/* Parallel MUMPS, in the memory of several nodes. It needs the job's own MPI processes, so it is a
 * module and no helper, and only its own cap bounds it. Each rank holds its share of the
 * matrix. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_MUMPS_PARALLEL_H
#define MATFIT_JOBS_LINEAR_SPARSE_MUMPS_PARALLEL_H

#include "jobs/linear/sparse/mumps/mumps.h"

/* Every rank makes each call. Only rank 0's places and right-hand sides are read. */
struct mumps_module {
    struct lu_reply (*factor)(const struct triplets *share, int32_t *places, uint64_t bytes);
    struct lu_reply (*solve)(enum transform op, struct view rhs);
    void (*end)(void);
};

struct lu_parallel {
    const struct mumps_module *module; /* NULL unless it holds factors */
    struct triplets share;
    int32_t *places;
};

struct lu_session;

/* What each node is expected to need. */
uint64_t parallel_heap_bytes(const struct analysis *analysis, int nodes, int64_t block);
/* For a share of at most `nnz` entries. */
void parallel_take(struct lu_parallel *parallel, const struct analysis *analysis, int64_t nnz,
                   struct arena *arena);

/* Collective. If MUMPS gives up, every rank's session->outcome has the error. */
int parallel_factor(struct lu_session *session);

void parallel_end(struct lu_parallel *parallel);

#endif
