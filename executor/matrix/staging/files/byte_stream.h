/* A stretch of a file, decompressed, from its start to its end. */
#ifndef MATFIT_MATRIX_STAGING_FILES_BYTE_STREAM_H
#define MATFIT_MATRIX_STAGING_FILES_BYTE_STREAM_H

#include "base/file.h"
#include "base/sizes.h"

#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#define CODED_BYTES (256 * KIB)

enum coding {
    CODING_NONE,
    CODING_GZIP,
    CODING_ZSTD,
    CODING_BZIP2,
    CODING_XZ,
    CODING_DEFLATE,
    CODING_ZLIB
};

struct byte_stream {
    const struct file *file;
    enum coding coding;
    uint64_t offset, end; /* of the stored bytes not yet used */
    char *coded;          /* CODED_BYTES, page-aligned */
    /* Zero at first. */
    struct file own;
    const char *held;
    uint64_t held_bytes;
    bool within_frame;
    z_stream zlib;
    ZSTD_DStream *zstd;
    bz_stream bzip2;
    lzma_stream xz;
    uint64_t decoder_bytes; /* what the decoder has allocated, at most */
};

/* For a whole file, compressed or not as its first bytes say. Close it whether or not this worked.
 */
int byte_stream_open(struct byte_stream *stream, const char *path, char *coded);

/* Gives fewer than `bytes` only at the end. */
int byte_stream_read(struct byte_stream *stream, char *to, uint64_t bytes, uint64_t *got);

/* Safe on a zeroed struct. */
void byte_stream_close(struct byte_stream *stream);

#endif
