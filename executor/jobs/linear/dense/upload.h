/* Sends a block of an input to a device, on the reader's threads. For a card each thread has two
 * pinned slots: it reads a tile into one while the other crosses the link. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_UPLOAD_H
#define MATFIT_JOBS_LINEAR_DENSE_UPLOAD_H

#include "jobs/linear/matrix/reader.h"
#include "jobs/linear/matrix/summary.h"

/* A card's readers mostly wait for the disk, which needs about this many requests in flight. */
enum { CARD_READERS = 8 };

struct uploader {
    int threads; /* no more than the reader has */
    int depth;   /* slots for each */
    char *slots;
    uint64_t slot_bytes;
};

/* Each tile costs some calls to the driver, which the threads take in turn. With tiles under 2M,
 * those calls limit the rate. */
struct uploader upload_layout(int threads, uint64_t tile_bytes, bool kept, struct arena *arena);

struct upload {
    const struct uploader *uploader;
    const struct block_reader *reader;
    struct summary *summary; /* optional */
    bool adjoint;
    int64_t row, col; /* of the block in the source, or in its adjoint */
    struct device *device;
    struct view to;
    int64_t left_out; /* its first rows, which only the summary gets */
};

/* Fills `to`, and waits for it. */
int upload_block(struct upload upload);

#endif
