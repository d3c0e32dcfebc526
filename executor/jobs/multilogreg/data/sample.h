/* A sample of this node's rows, read from the source in the calling thread, one row at a time. */
#ifndef MATFIT_JOBS_MULTILOGREG_DATA_SAMPLE_H
#define MATFIT_JOBS_MULTILOGREG_DATA_SAMPLE_H

#include "jobs/multilogreg/data/rows.h"

typedef void sample_visit(void *context, struct row row);

/* Visits about one training row in `every`, in short runs. Call it between sweeps, whose buffers it
 * uses. It may return STATUS_MUST_STOP. */
int sample_rows(const struct rows *rows, int64_t every, sample_visit *visit, void *context);

/* The next larger sample. */
static inline int64_t sample_grown(int64_t every)
{
    return every > 8 ? every / 8 : 1;
}

#endif
