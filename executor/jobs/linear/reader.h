/* Reads blocks of an input on several threads. */
#ifndef MATFIT_JOBS_LINEAR_READER_H
#define MATFIT_JOBS_LINEAR_READER_H

#include "base/arena.h"
#include "jobs/job.h"

/* A status: the run must stop, and its checkpoint is not saved yet. */
enum { MUST_STOP = -1 };

/* Combines threads' statuses. */
// clang-format off
#pragma omp declare reduction(failure : int : omp_out = omp_out ? omp_out : omp_in)
// clang-format on

struct reader {
    int threads;
    char *buffers;
};

/* As many threads as the job's inputs can keep busy, up to `cpus`. */
int reader_threads(const struct job *job, int cpus);
struct reader reader_layout(int threads, struct arena *arena);

/* Whether the columns of the input, or of its adjoint, are its cheap lines. */
bool reads_by_columns(const struct matrix_info *info, bool adjoint);

/* The block at (row, col) of the source, or of its adjoint: on one of the threads, or on all. */
int reader_read_as(const struct reader *reader, int thread, const struct source *source,
                   bool adjoint, int64_t row, int64_t col, struct view to);
int reader_read(const struct reader *reader, const struct source *source, bool adjoint, int64_t row,
                int64_t col, struct view to);

/* Share `index` of `count` even ones, of `total` items. */
static inline int64_t share_start(int64_t total, int64_t index, int64_t count)
{
    return total * index / count;
}

#endif
