/* A X, and B - A X, row by row of the inputs as they were given. */
#ifndef MATFIT_JOBS_LINEAR_REGRESSION_FITTED_H
#define MATFIT_JOBS_LINEAR_REGRESSION_FITTED_H

#include "jobs/job.h"

struct fitted {
    const struct job *job;
    struct view chunk; /* of a dense matrix's rows, or a sparse one's values */
    struct sparse_rows sparse;
    struct view products, targets;
    void *read_buffer;
    char *write_buffers;
};

/* Without `writes`, only what reads. */
void fitted_take(struct fitted *fitted, const struct job *job, int64_t targets, bool writes,
                 struct arena *arena);

/* Writes the products as `name`, unless that is NULL, and any residuals that the spec asks for. An
 * intercept is x's last row. The matrix's columns past those of x count as zero. It may return
 * STATUS_MUST_STOP. */
int fitted_write(struct fitted *fitted, struct view x, bool intercept, const char *name,
                 struct run *run);

#endif
