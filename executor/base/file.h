/* Bulk file I/O that leaves nothing in the page cache, which counts against a job's memory.
 * Transfers whose buffer, offset and size are multiples of FILE_ALIGN use direct I/O where the file
 * system has it. Others go through the cache a window at a time and are dropped behind.
 * Reads and writes may come from several threads. */
#ifndef MATFIT_BASE_FILE_H
#define MATFIT_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FILE_ALIGN = 4096, FILE_CACHE_WINDOW = 2 << 20 };

enum file_mode {
    FILE_INPUT,  /* a user's file, read only: failing to open it, or its early end, is bad input */
    FILE_CREATE, /* ours, emptied first */
    FILE_UPDATE, /* ours, kept as it is or made */
};

struct file {
    char *path; /* NULL when closed, so a zeroed struct is safe to close */
    int cached_fd, direct_fd;
    enum file_mode mode;
};

/* For a process outside any job, whose files are gone before the kernel would write them. */
void file_use_page_cache(void);

/* The status of a fault in such a file. */
int file_blame(enum file_mode mode);

int file_open(struct file *file, const char *path, enum file_mode mode);
void file_close(struct file *file);
int file_size(const struct file *file, uint64_t *bytes);

/* Reads exactly `bytes`. */
int file_read(const struct file *file, void *data, uint64_t bytes, uint64_t offset);
/* Reads until `bytes` or the end of the file. */
int file_read_some(const struct file *file, void *data, uint64_t bytes, uint64_t offset,
                   uint64_t *got);
int file_write(const struct file *file, const void *data, uint64_t bytes, uint64_t offset);
int file_sync(const struct file *file);

/* Closes a new file, whose writing ended in `status`: it is synced and renamed to `path`, or after
 * a failure removed. */
int file_commit(struct file *partial, int status, const char *path);

/* Reads the start of a /proc or /sys file as a string, which is empty on a failure. */
bool kernel_text(char *text, size_t size, const char *path_format, ...)
    __attribute__((format(printf, 3, 4)));

/* How much that has read, which is not the job's own input. */
double kernel_bytes_read(void);

/* Replaces a small file, so that a reader sees the old one or the new one, also after a crash. */
int file_replace(const char *path, const void *data, uint64_t bytes);
/* For a file with one writer at a time: the next takes over a `partial` that a kill left. */
int file_replace_through(const char *path, const char *partial, const void *data, uint64_t bytes);

#endif
