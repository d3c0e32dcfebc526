/* How a fit cuts the work, and what that is expected to cost. */
#ifndef MATFIT_JOBS_MULTILOGREG_CUT_H
#define MATFIT_JOBS_MULTILOGREG_CUT_H

#include "jobs/job.h"
#include "jobs/multilogreg/chunk.h"

/* Indices into fit->choices. */
enum {
    CUT_THREADS,      /* that read rows and, without a GPU, compute on them */
    CUT_BLOCK_ROWS,   /* dealt at a time */
    CUT_HOLDS_LABELS, /* also those of rows that are read again */
    CUT_HOST_BYTES,   /* of X that stay in memory */
    CUT_DEVICE_BYTES, /* of X that stay on each card */
};

struct shape shape_of(const struct job *job);

/* The largest of the nodes' shares of the rows. */
struct shape cut_share(const struct job *job, const struct fit *fit);

/* The rows whose scores exist at once, in one thread or on one card. */
int64_t cut_tile_rows(const struct shape *shape, const struct fit *fit);

void cut_fit(const struct job *job, const struct budget *budget, struct fit *fit);

/* The room that all of X takes in `parts` equal pools, each. */
uint64_t cut_whole_bytes(const struct shape *shape, const struct fit *fit, int parts);

/* Fills the fit's chunks, flops, seconds, spilled bytes and method. */
void cut_estimate(const struct job *job, const struct rates *rates, struct fit *fit);
double cut_expected_passes(const struct job *job);

#endif
