#include "base/file.h"

#include "base/fault.h"
#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIRECT_WINDOW (64 * MIB)

static bool uses_page_cache;
static _Atomic long kernel_bytes;

void file_use_page_cache(void)
{
    uses_page_cache = true;
}

int file_blame(enum file_mode mode)
{
    return mode == FILE_INPUT ? STATUS_INPUT : STATUS_SYSTEM;
}

int file_open(struct file *file, const char *path, enum file_mode mode)
{
    /* O_NONBLOCK: opening a named pipe must not hang. It has no effect on a regular file. */
    int access = (mode == FILE_INPUT ? O_RDONLY : O_RDWR) | O_CLOEXEC | O_NONBLOCK;
    int creation = mode == FILE_INPUT ? 0 : O_CREAT | (mode == FILE_CREATE ? O_TRUNC : 0);
    *file = (struct file){.mode = mode, .direct_fd = -1};
    file->cached_fd = open(path, access | creation, 0666);
    if (file->cached_fd < 0)
        return fail_errno(file_blame(mode), "%s: cannot open", path);
    struct stat about;
    if (fstat(file->cached_fd, &about) || !S_ISREG(about.st_mode)) {
        close(file->cached_fd);
        return fail(file_blame(mode), "%s: not a regular file", path);
    }
    file->path = strdup(path);
    if (!file->path) {
        close(file->cached_fd);
        return fail_errno(STATUS_SYSTEM, "%s: cannot open", path);
    }
    if (uses_page_cache)
        return STATUS_OK;
    /* Read-ahead would fill the cache beyond the window that is dropped. */
    posix_fadvise(file->cached_fd, 0, 0, POSIX_FADV_RANDOM);
    if (!fault_due(FAULT_NO_DIRECT_IO))
        file->direct_fd = open(path, access | O_DIRECT);
    return STATUS_OK;
}

void file_close(struct file *file)
{
    if (!file->path)
        return;
    close(file->cached_fd);
    if (file->direct_fd >= 0)
        close(file->direct_fd);
    free(file->path);
    file->path = NULL;
}

int file_size(const struct file *file, uint64_t *bytes)
{
    struct stat about;
    if (fstat(file->cached_fd, &about))
        return fail_errno(STATUS_SYSTEM, "%s: cannot get its size", file->path);
    *bytes = (uint64_t)about.st_size;
    return STATUS_OK;
}

/* How much of a transfer can go direct. */
static uint64_t direct_bytes(const struct file *file, const void *data, uint64_t bytes,
                             uint64_t offset)
{
    if (file->direct_fd < 0 || ((uintptr_t)data | offset) % FILE_ALIGN)
        return 0;
    return min64(bytes - bytes % FILE_ALIGN, DIRECT_WINDOW);
}

/* The kernel drops only folios that lie wholly in the range, so widen it to the largest one. */
static void drop_cache(const struct file *file, uint64_t bytes, uint64_t offset)
{
    uint64_t start = offset - offset % FILE_CACHE_WINDOW;
    posix_fadvise(file->cached_fd, (off_t)start,
                  round_up(offset + bytes - start, FILE_CACHE_WINDOW), POSIX_FADV_DONTNEED);
}

static ssize_t read_once(const struct file *file, void *data, uint64_t bytes, uint64_t offset)
{
    if (fault_due(FAULT_READ_ERROR)) {
        errno = EIO;
        return -1;
    }
    if (fault_due(FAULT_SHORT_READ))
        bytes = divide_up(bytes, 3);
    uint64_t direct = direct_bytes(file, data, bytes, offset);
    ssize_t got = direct ? pread(file->direct_fd, data, direct, (off_t)offset) : -1;
    /* EINVAL: this file system wants a coarser alignment. */
    if (direct && (got >= 0 || errno != EINVAL))
        return got;
    got = pread(file->cached_fd, data, min64(bytes, FILE_CACHE_WINDOW), (off_t)offset);
    if (got > 0 && !uses_page_cache)
        drop_cache(file, got, offset);
    return got;
}

int file_read_some(const struct file *file, void *data, uint64_t bytes, uint64_t offset,
                   uint64_t *got)
{
    for (*got = 0; *got < bytes;) {
        ssize_t count = read_once(file, (char *)data + *got, bytes - *got, offset + *got);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return fail_errno(STATUS_SYSTEM, "%s: cannot read at byte %ju", file->path,
                              (uintmax_t)(offset + *got));
        *got += max64(count, 0);
    }
    meter_count(COUNT_DISK_READ, (double)*got);
    return STATUS_OK;
}

int file_read(const struct file *file, void *data, uint64_t bytes, uint64_t offset)
{
    uint64_t got;
    TRY(file_read_some(file, data, bytes, offset, &got));
    if (got < bytes)
        return fail(file_blame(file->mode), "%s: truncated: it ends before byte %ju", file->path,
                    (uintmax_t)(offset + bytes));
    return STATUS_OK;
}

static ssize_t write_once(const struct file *file, const void *data, uint64_t bytes,
                          uint64_t offset)
{
    if (fault_due(FAULT_DISK_FULL)) {
        errno = ENOSPC;
        return -1;
    }
    uint64_t direct = direct_bytes(file, data, bytes, offset);
    ssize_t put = direct ? pwrite(file->direct_fd, data, direct, (off_t)offset) : -1;
    if (direct && (put >= 0 || errno != EINVAL))
        return put;
    put = pwrite(file->cached_fd, data, min64(bytes, FILE_CACHE_WINDOW), (off_t)offset);
    if (put <= 0 || uses_page_cache)
        return put;
    /* Dirty pages cannot be dropped. */
    if (sync_file_range(file->cached_fd, (off_t)offset, put,
                        SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) &&
        errno != ENOSYS)
        return -1;
    drop_cache(file, put, offset);
    return put;
}

int file_write(const struct file *file, const void *data, uint64_t bytes, uint64_t offset)
{
    for (uint64_t done = 0; done < bytes;) {
        ssize_t count = write_once(file, (const char *)data + done, bytes - done, offset + done);
        if (count < 0 && errno != EINTR)
            return fail_errno(STATUS_SYSTEM, "%s: cannot write at byte %ju", file->path,
                              (uintmax_t)(offset + done));
        done += max64(count, 0);
    }
    if (bytes && fault_due(FAULT_CORRUPT_WRITE)) {
        char damaged = (char)(*(const char *)data ^ 0x55);
        write_once(file, &damaged, 1, offset);
    }
    meter_count(COUNT_DISK_WRITTEN, (double)bytes);
    return STATUS_OK;
}

int file_sync(const struct file *file)
{
    if (fdatasync(file->cached_fd))
        return fail_errno(STATUS_SYSTEM, "%s: cannot flush to disk", file->path);
    return STATUS_OK;
}

int file_commit(struct file *partial, int status, const char *path)
{
    if (!status)
        status = file_sync(partial);
    if (!status && rename(partial->path, path))
        status = fail_errno(STATUS_SYSTEM, "%s: cannot replace", path);
    if (status)
        unlink(partial->path);
    file_close(partial);
    return status;
}

bool kernel_text(char *text, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    text[length > 0 ? length : 0] = '\0';
    kernel_bytes += length > 0 ? length : 0;
    return length > 0;
}

double kernel_bytes_read(void)
{
    return (double)kernel_bytes;
}

int file_replace(const char *path, const void *data, uint64_t bytes)
{
    char partial[PATH_MAX];
    if (snprintf(partial, sizeof partial, "%s.%d.part", path, getpid()) >= (int)sizeof partial)
        return fail(STATUS_INPUT, "%s: the path is too long", path);
    return file_replace_through(path, partial, data, bytes);
}

int file_replace_through(const char *path, const char *partial, const void *data, uint64_t bytes)
{
    int fd = open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (!stream)
        return fail_errno(STATUS_SYSTEM, "%s: cannot create", path);
    bool written = fwrite(data, 1, bytes, stream) == bytes && !fflush(stream) && !fdatasync(fd);
    if (fclose(stream) || !written || rename(partial, path)) {
        int status = fail_errno(STATUS_SYSTEM, "%s: cannot write", path);
        unlink(partial);
        return status;
    }
    return STATUS_OK;
}
