/* A run of bytes that grows and shrinks at its end and is read anywhere: all in memory, or in a
 * file of checksummed pages seen through a window. The bytes are the same either way, so what was
 * written under one memory cap is read under any other. */
#ifndef MATFIT_STORE_PAGED_FILE_H
#define MATFIT_STORE_PAGED_FILE_H

#include "base/arena.h"
#include "base/file.h"

enum { PAGED_PAGE = 64 << 10, PAGED_WINDOW_BYTES = 1 << 20 };

struct paged_file {
    char *window;
    uint64_t window_bytes;
    uint64_t length;
    uint64_t span; /* the most that one extend or read may ask for */

    bool on_disk;
    struct file file;
    uint64_t *sums;
    uint64_t start, end; /* what the window holds */
    bool dirty;          /* then the window ends the file */
    /* Optional: room for a copy of the file's first pages, and how much of them has passed by. */
    char *mirror;
    uint64_t mirror_bytes, mirrored;
};

struct paged_file paged_in_memory(void *data, uint64_t capacity);
/* For copying through, with a window of PAGED_WINDOW_BYTES. */
struct paged_file paged_on_disk(void *window, uint64_t *sums);

/* Room for `capacity` bytes, and a span of at least `span`. The file is for the caller to note. */
struct paged_file paged_take(struct arena *arena, const char *name, bool on_disk, uint64_t capacity,
                             uint64_t span, bool kept);

/* Keeps up to `bytes` for the mirror of a file on disk of `capacity`. Returns what it took. */
uint64_t paged_keep_mirror(struct paged_file *paged, struct arena *arena, const char *name,
                           uint64_t bytes, uint64_t capacity);

/* Gives a file on disk its file, whose first `length` bytes must match the file's sums. */
int paged_open(struct paged_file *paged, const char *folder, const char *name, enum file_mode mode,
               uint64_t length);
void paged_close(struct paged_file *paged);

/* `data` is good until the next call on this file. */
int paged_extend(struct paged_file *paged, uint64_t bytes, void **data);
int paged_read(struct paged_file *paged, uint64_t offset, uint64_t bytes, void **data);
int paged_truncate(struct paged_file *paged, uint64_t length);

/* Appends part of `from` to `to`. */
int paged_copy(struct paged_file *to, struct paged_file *from, uint64_t offset, uint64_t bytes);

/* Reads it all, which checks it. */
int paged_verify(struct paged_file *paged);

/* Brings the file and the sums up to date, durably. */
int paged_sync(struct paged_file *paged);
uint64_t paged_sums_bytes(uint64_t length);

#endif
