/* A view as a stream of bytes, column after column, passed a piece at a time through a host buffer:
 * how panels reach files and other nodes from any device's memory. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_PACKING_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_PACKING_H

#include "backend/backend.h"

#define PIECE_BYTES ((uint64_t)2 << 20)
enum { MOST_PIECES = 8 };

struct packer {
    struct device *device;
    enum lane lane;
    void *piece; /* pinned, of PIECE_BYTES */
    int more;    /* pieces that follow it, with which a file has several requests in flight */
};

uint64_t packed_bytes(struct view view);

/* Bytes [at, at + count) of the stream go to or from the start of the piece. Both wait. */
int pack(const struct packer *packer, struct view from, uint64_t at, uint64_t count);
int unpack(const struct packer *packer, struct view to, uint64_t at, uint64_t count);

#endif
