#include "matrix/staging/files/spool.h"

#include "base/sizes.h"

static int write_out(struct spool *spool, uint64_t bytes)
{
    TRY(data_file_settle(&spool->data));
    if (spool->data.file.path)
        TRY(data_file_write(&spool->data, spool->buffer, bytes, spool->written));
    spool->written += bytes;
    spool->used -= bytes;
    memmove(spool->buffer, spool->buffer + bytes, spool->used);
    return STATUS_OK;
}

int spool_flush(struct spool *spool)
{
    return write_out(spool, spool->used);
}

int spool_flush_pages(struct spool *spool)
{
    return write_out(spool, spool->used - min64(spool->used, spool_size(spool) % FILE_ALIGN));
}

int spool_finish(struct spool *spool)
{
    uint64_t size = spool_size(spool), padding = round_up(spool->used, FILE_ALIGN) - spool->used;
    memset(spool->buffer + spool->used, 0, padding);
    spool->used += padding;
    TRY(spool_flush(spool));
    spool->written = size;
    return STATUS_OK;
}

static int make_room(struct spool *spool)
{
    char *full = spool->buffer;
    if (!spool->spare || !spool->data.sums)
        return spool_flush(spool);
    TRY(data_file_write_behind(&spool->data, full, spool->used, spool->written));
    spool->buffer = spool->spare;
    spool->spare = full;
    spool->written += spool->used;
    spool->used = 0;
    return STATUS_OK;
}

int spool_put_across(struct spool *spool, const void *data, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes;) {
        if (spool->used == spool->capacity)
            TRY(make_room(spool));
        uint64_t count = min64(bytes - done, spool->capacity - spool->used);
        memcpy(spool->buffer + spool->used, (const char *)data + done, count);
        spool->used += count;
        done += count;
    }
    return STATUS_OK;
}
