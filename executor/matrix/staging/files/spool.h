/* A file written from start to end through a buffer. With no file open, it only counts. */
#ifndef MATFIT_MATRIX_STAGING_FILES_SPOOL_H
#define MATFIT_MATRIX_STAGING_FILES_SPOOL_H

#include "base/status.h"
#include "matrix/staging/files/data_file.h"

#include <string.h>

struct spool {
    struct data_file data;
    char *buffer; /* page-aligned */
    char *spare;  /* optional: another, which fills while the first is written to scratch */
    uint64_t capacity, used;
    uint64_t written; /* where in the file the buffer goes */
};

int spool_flush(struct spool *spool);
/* Keeps back what follows the last page boundary, so that later writes are direct too. */
int spool_flush_pages(struct spool *spool);
/* Flushes a scratch file for the last time, padded to a page so that the write is direct. */
int spool_finish(struct spool *spool);
int spool_put_across(struct spool *spool, const void *data, uint64_t bytes);

static inline uint64_t spool_size(const struct spool *spool)
{
    return spool->written + spool->used;
}

static inline int spool_put(struct spool *spool, const void *data, uint64_t bytes)
{
    if (spool->used + bytes > spool->capacity)
        return spool_put_across(spool, data, bytes);
    memcpy(spool->buffer + spool->used, data, bytes);
    spool->used += bytes;
    return STATUS_OK;
}

#endif
