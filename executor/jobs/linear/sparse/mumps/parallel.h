/* Parallel MUMPS, in the memory of several nodes. It needs the job's own MPI processes, so it is a
 * module and no helper, and only its own cap bounds it. Each rank holds its share of the
 * matrix, and rank 0 leads. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_MUMPS_PARALLEL_H
#define MATFIT_JOBS_LINEAR_SPARSE_MUMPS_PARALLEL_H

#include "jobs/linear/sparse/mumps/mumps.h"
#include "jobs/linear/sparse/mumps/protocol.h"

#define MUMPS_MODULE "lib/matfit/mumps-mpi.so"

/* Every rank makes each call. Only rank 0's places and rhs are read. */
struct mumps_module {
    struct lu_reply (*factor)(const struct triplets *share, int32_t *places, uint64_t bytes);
    struct lu_reply (*solve)(enum transform op, struct view rhs);
    void (*end)(void);
};

struct lu_parallel {
    const struct mumps_module *module; /* NULL unless it holds factors */
    struct ranks *ranks;
    struct triplets share;
    int32_t *places;
};

struct lu_session;
struct refiner;

bool parallel_is_installed(void);
/* What each node is expected to need. */
uint64_t parallel_heap_bytes(const struct analysis *analysis, int nodes, int64_t block);
/* For a share of at most `nnz` entries. */
void parallel_take(struct lu_parallel *parallel, const struct analysis *analysis, int64_t nnz,
                   struct arena *arena);

/* Collective. If MUMPS gives up, every rank's session->outcome has the error. */
int parallel_factor(struct lu_session *session);

/* For rank 0. */
int parallel_solve(struct lu_parallel *parallel, enum transform op, struct view rhs,
                   struct lu_reply *reply);
int parallel_subtract_product(struct lu_session *session, struct view residual, struct view x);
int parallel_end(struct lu_parallel *parallel);

/* For the other ranks, until rank 0 ends. */
int parallel_follow(struct lu_session *session, const struct refiner *refiner);

#endif
