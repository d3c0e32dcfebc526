/* A X, and B - A X, row by row of the inputs as they were given. */
#ifndef MATFIT_JOBS_LINEAR_REGRESSION_FITTED_H
#define MATFIT_JOBS_LINEAR_REGRESSION_FITTED_H

#include "jobs/job.h"

/* Of SOURCE_BUFFER_BYTES and RESULT_BUFFER_BYTES, which the solver has no more use for. */
struct lent_buffers {
    void *read, *write;
};

struct fitted {
    const struct job *job;
    struct view chunk; /* of a dense matrix's rows, or a sparse one's values */
    struct sparse_rows sparse;
    struct view products, targets;
    void *read_buffer;
    void *write_buffers[2];
};

/* Without `writes`, only what reads. */
void fitted_take(struct fitted *fitted, const struct job *job, int64_t targets, bool writes,
                 struct lent_buffers lent, struct arena *arena);

/* Writes the products as `name`, unless that is NULL, and any residuals that the spec asks for. An
 * intercept is x's last row. The matrix's columns past those of x count as zero. It may return
 * STATUS_MUST_STOP. */
int fitted_write(struct fitted *fitted, struct view x, bool intercept, const char *name,
                 struct run *run);

#endif
