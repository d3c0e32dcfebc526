/* Reads blocks of an input on several threads, and scales them. */
#ifndef MATFIT_JOBS_LINEAR_MATRIX_READER_H
#define MATFIT_JOBS_LINEAR_MATRIX_READER_H

#include "base/arena.h"
#include "jobs/job.h"
#include "jobs/linear/operator.h"

/* Combines threads' statuses. */
// clang-format off
#pragma omp declare reduction(failure : int : omp_out = omp_out ? omp_out : omp_in)
// clang-format on

struct block_reader {
    int threads;
    char *buffers;
    char *doubles;          /* where values wait to be scaled, on their way to single precision */
    uint64_t doubles_bytes; /* of all threads */
    const struct source *source;
    const struct scaling *scaling; /* optional */
};

/* As many threads as the job's inputs can keep busy, up to `cpus`. */
int reader_threads(const struct job *job, int cpus);
/* Its buffers, for reading into `type` or into double precision. They are kept. */
struct block_reader reader_layout(int threads, enum element type, struct arena *arena);

/* Readers with the same buffers must not read at once. */
static inline struct block_reader reader_of(struct block_reader reader, const struct source *source,
                                            const struct scaling *scaling)
{
    reader.source = source;
    reader.scaling = scaling;
    return reader;
}

/* Whether the columns of the input, or of its adjoint, are its cheap lines. */
bool reads_by_columns(const struct matrix_info *info, bool adjoint);

/* The block at (row, col) of the source, or of its adjoint: on one of the threads, or on all. A
 * value past single precision's range becomes infinite there. */
int reader_read_as(const struct block_reader *reader, int thread, bool adjoint, int64_t row,
                   int64_t col, struct view to);
int reader_read(const struct block_reader *reader, bool adjoint, int64_t row, int64_t col,
                struct view to);

#endif
