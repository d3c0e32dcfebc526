/* How a fit divides the rows among nodes, threads, blocks and tiles. */
#ifndef MATFIT_JOBS_MULTILOGREG_DATA_BLOCKING_H
#define MATFIT_JOBS_MULTILOGREG_DATA_BLOCKING_H

#include "jobs/job.h"
#include "jobs/multilogreg/data/chunk.h"

/* The rows that a factor of the Hessian absorbs at a time. */
enum { FACTOR_BATCH_ROWS = 256 };

struct blocking {
    int64_t threads;      /* that read rows and, without a GPU, compute on them */
    int64_t block_rows;   /* given to a thread at a time */
    int64_t holds_labels; /* also those of rows that are read again */
    int64_t host_bytes;   /* of X that stay in memory */
    int64_t device_bytes; /* of X that stay on each card */
};
FIT_CHOICES(blocking)

struct shape shape_of(const struct job *job);

/* The bytes of one row's scores, and of a mean row of X with its label. */
double shape_line_bytes(const struct shape *shape);
double shape_row_bytes(const struct shape *shape);
int64_t shape_cpu_tile_rows(const struct shape *shape);

/* The largest of the nodes' shares of the rows. */
struct shape blocking_share(const struct job *job, const struct fit *fit);

/* The rows whose scores exist at once, in one thread or on one card. */
int64_t blocking_tile_rows(const struct shape *shape, const struct fit *fit);

/* The size of each of `parts` equal pools that together hold all of X. */
uint64_t blocking_whole_bytes(const struct shape *shape, const struct fit *fit, int parts);

/* `factor_order` is that of the largest triangle that the job factors, or 0. */
void blocking_note_blas(const struct shape *shape, const struct fit *fit, int64_t factor_order,
                        struct arena *arena);

#endif
