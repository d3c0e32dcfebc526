/* Sends a block of an input to a card, on the reader's threads. Each thread has two pinned
 * slots: it reads a tile into one while the other crosses the link. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_UPLOAD_H
#define MATFIT_JOBS_LINEAR_DENSE_UPLOAD_H

#include "jobs/linear/matrix/reader.h"
#include "jobs/linear/matrix/summary.h"

struct uploader {
    int threads; /* no more than the reader has */
    char *slots;
    uint64_t slot_bytes;
};

/* Each tile costs some calls to the driver, which the threads take in turn. With tiles under 2M,
 * those calls limit the rate. */
struct uploader upload_layout(int threads, uint64_t tile_bytes, bool kept, struct arena *arena);

/* Fills `to` with the block at (row, col) of the source, or of its adjoint, and waits for it.
 * The summary is optional. */
int upload_block(const struct uploader *uploader, const struct block_reader *reader,
                 struct summary *summary, bool adjoint, int64_t row, int64_t col,
                 struct device *device, struct view to);

#endif
