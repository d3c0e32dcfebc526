/* Products with the original input, in double precision, a chunk of its lines at a time. The first
 * one also gathers the sums that norms and scaling need. Nodes share the chunks. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_RESIDUAL_H
#define MATFIT_JOBS_LINEAR_DENSE_RESIDUAL_H

#include "jobs/linear/norms.h"
#include "jobs/linear/reader.h"

struct original {
    const struct job *job;
    struct reader reader;
    bool by_rows; /* the chunk's columns are A's rows, conjugated */
    struct view chunk;
    struct view held;       /* all the lines, where the caller has them in memory */
    struct sums rows, cols; /* of A */
    bool summed;
};

void original_layout(struct original *original, const struct job *job, struct reader reader,
                     int64_t rhs, struct arena *arena);

/* to += alpha op(A) by, where `to` has no gaps between its columns. */
int original_multiply(struct original *original, struct run *run, double alpha, enum transform op,
                      struct view by, struct view to);

#endif
