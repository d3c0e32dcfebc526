#include "matrix/ingest/spool.h"

#include "base/paths.h"
#include "base/sizes.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int scratch_file_open(struct file *file, const char *folder)
{
    char path[PATH_MAX];
    if (folder)
        TRY(path_join(path, folder, "ingest-XXXXXX"));
    int fd = folder ? mkstemp(path) : memfd_create("ingest", MFD_CLOEXEC);
    if (fd < 0)
        return fail_errno(STATUS_SYSTEM, "%s: cannot create a scratch file",
                          folder ? folder : "memory");
    if (!folder)
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int status = file_open(file, path, FILE_UPDATE);
    if (folder)
        unlink(path);
    close(fd);
    return status;
}

static int write_out(struct spool *spool, uint64_t bytes)
{
    if (spool->file.path)
        TRY(file_write(&spool->file, spool->buffer, bytes, spool->written));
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

int spool_put_across(struct spool *spool, const void *data, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes;) {
        if (spool->used == spool->capacity)
            TRY(spool_flush(spool));
        uint64_t count = min64(bytes - done, spool->capacity - spool->used);
        memcpy(spool->buffer + spool->used, (const char *)data + done, count);
        spool->used += count;
        done += count;
    }
    return STATUS_OK;
}
