/* A table's reader that sums its rows into the workspace's Gram matrices. */
#ifndef MATFIT_MATRIX_STAGING_SUMMING_H
#define MATFIT_MATRIX_STAGING_SUMMING_H

#include "matrix/staging/reading.h"

/* Of a reader's program: two more than the cores, since each waits for its own reads. */
static inline int program_threads(int cores)
{
    return (int)min64(cores + 2, MAX_PARSERS);
}

/* What that program takes, but for its Gram matrices. Each thread has a page in passing. */
static inline uint64_t summing_program_bytes(const struct workspace_needs *needs, int cores)
{
    return needs->row_bytes + program_threads(cores) * (5 * MIB / 4);
}

/* Once the columns are chosen. In a workspace without Gram matrices, both do nothing. */
int summing_start(const struct reading *reading, const struct ingest_workspace *workspace);

/* Leaves the total in the first. Any levels get their places in levels_finish. */
int summing_finish(const struct ingest_workspace *workspace);

#endif
