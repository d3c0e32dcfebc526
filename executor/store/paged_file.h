/* A run of bytes that grows and shrinks at its end and is read anywhere: all in memory, or in a
 * file of checksummed pages seen through a window. The bytes are the same either way, so what was
 * written under one memory cap is read under any other. */
#ifndef MATFIT_STORE_PAGED_FILE_H
#define MATFIT_STORE_PAGED_FILE_H

#include "base/arena.h"
#include "base/file.h"

enum { TAPE_PAGE = 64 << 10, TAPE_WINDOW_BYTES = 1 << 20 };

struct tape {
    char *window;
    uint64_t window_bytes;
    uint64_t length;
    uint64_t span; /* the most that one extend or read may ask for */

    bool on_disk;
    struct file file;
    uint64_t *sums;
    uint64_t start, end; /* what the window holds */
    bool dirty;          /* then the window ends the tape */
};

struct tape tape_in_memory(void *data, uint64_t capacity);
/* For copying through, with a window of TAPE_WINDOW_BYTES. */
struct tape tape_on_disk(void *window, uint64_t *sums);

/* Room for `capacity` bytes, and a span of at least `span`. The file is for the caller to note. */
struct tape tape_take(struct arena *arena, const char *name, bool on_disk, uint64_t capacity,
                      uint64_t span, bool kept);

/* Gives a tape on disk its file, whose first `length` bytes must match the tape's sums. */
int tape_open(struct tape *tape, const char *folder, const char *name, enum file_mode mode,
              uint64_t length);
void tape_close(struct tape *tape);

/* `data` is good until the next call on this tape. */
int tape_extend(struct tape *tape, uint64_t bytes, void **data);
int tape_read(struct tape *tape, uint64_t offset, uint64_t bytes, void **data);
int tape_truncate(struct tape *tape, uint64_t length);

/* Appends part of `from` to `to`. */
int tape_copy(struct tape *to, struct tape *from, uint64_t offset, uint64_t bytes);

/* Reads it all, which checks it. */
int tape_verify(struct tape *tape);

/* Brings the file and the sums up to date, durably. */
int tape_sync(struct tape *tape);
uint64_t tape_sums_bytes(uint64_t length);

#endif
