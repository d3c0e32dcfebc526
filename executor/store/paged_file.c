#include "store/paged_file.h"

#include "base/meter.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"

#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#define LEAST_SPAN MIB
#define AMPLE_SPAN (8 * MIB)

uint64_t tape_sums_bytes(uint64_t length)
{
    return divide_up(length, TAPE_PAGE) * sizeof(uint64_t);
}

struct tape tape_in_memory(void *data, uint64_t capacity)
{
    return (struct tape){data, capacity, .span = capacity};
}

struct tape tape_on_disk(void *window, uint64_t *sums)
{
    return (struct tape){window, TAPE_WINDOW_BYTES, .span = TAPE_WINDOW_BYTES - TAPE_PAGE,
                         .on_disk = true, .sums = sums};
}

struct tape tape_take(struct arena *arena, const char *name, bool on_disk, uint64_t capacity,
                      uint64_t span, bool kept)
{
    struct tape tape = tape_in_memory(NULL, capacity);
    if (on_disk) {
        tape.on_disk = true;
        span = max64(span, max64(LEAST_SPAN, min64(capacity / 64, AMPLE_SPAN)));
        tape.span = round_up(min64(span, capacity), TAPE_PAGE);
        tape.window_bytes = tape.span + TAPE_PAGE;
    }
    uint64_t bytes = tape.window_bytes + (on_disk ? tape_sums_bytes(capacity) : 0);
    tape.window = (kept ? arena_keep : arena_take)(arena, IN_HOST, name, bytes);
    if (on_disk && tape.window)
        tape.sums = (uint64_t *)(tape.window + tape.window_bytes);
    return tape;
}

int tape_open(struct tape *tape, const char *folder, const char *name, enum file_mode mode,
              uint64_t length)
{
    char path[PATH_MAX];
    tape_close(tape);
    tape->length = length;
    if (!tape->on_disk)
        return STATUS_OK;
    TRY(path_join(path, folder, name));
    if (mode == FILE_CREATE)
        unlink(path); /* it may be linked among an earlier run's kept factors */
    return file_open(&tape->file, path, mode);
}

void tape_close(struct tape *tape)
{
    file_close(&tape->file);
    tape->start = tape->end = 0;
    tape->dirty = false;
}

/* A last page is summed as far as the tape goes, so appending never spoils a saved state. */
static uint64_t page_sum(const struct tape *tape, uint64_t offset)
{
    return XXH3_64bits_withSeed(tape->window + (offset - tape->start),
                                min64(TAPE_PAGE, tape->length - offset), offset);
}

static int transfer(struct tape *tape, bool writing)
{
    uint64_t bytes = round_up(tape->end - tape->start, FILE_ALIGN);
    enum activity before = meter_switch(ACTIVITY_DISK_WAIT);
    int status = writing ? file_write(&tape->file, tape->window, bytes, tape->start)
                         : file_read(&tape->file, tape->window, bytes, tape->start);
    meter_switch(before);
    return status;
}

static int flush(struct tape *tape)
{
    if (!tape->dirty)
        return STATUS_OK;
    tape->dirty = false;
    for (uint64_t offset = tape->start; offset < tape->end; offset += TAPE_PAGE)
        tape->sums[offset / TAPE_PAGE] = page_sum(tape, offset);
    return transfer(tape, true);
}

static int load(struct tape *tape, uint64_t start, uint64_t end)
{
    TRY(flush(tape));
    tape->start = start;
    tape->end = min64(end, tape->length);
    int status = transfer(tape, false);
    for (uint64_t offset = start; !status && offset < tape->end; offset += TAPE_PAGE)
        if (tape->sums[offset / TAPE_PAGE] != page_sum(tape, offset))
            status = fail(tape->file.mode == FILE_INPUT ? STATUS_INPUT : STATUS_SYSTEM,
                          "%s: damaged: the checksum at byte %ju does not match", tape->file.path,
                          (uintmax_t)offset);
    if (status)
        tape->end = start;
    return status;
}

/* Makes `length` the end of the tape, and its last page the start of the window. */
static int seek_end(struct tape *tape, uint64_t length)
{
    uint64_t page = length - length % TAPE_PAGE;
    if (page >= tape->start && length <= tape->end) {
        TRY(flush(tape));
        memmove(tape->window, tape->window + (page - tape->start), length - page);
    } else {
        TRY(load(tape, page, round_up(length, TAPE_PAGE)));
    }
    tape->start = page;
    tape->end = tape->length = length;
    tape->dirty = true;
    return STATUS_OK;
}

int tape_extend(struct tape *tape, uint64_t bytes, void **data)
{
    if (tape->on_disk && (!tape->dirty || tape->end + bytes > tape->start + tape->window_bytes))
        TRY(seek_end(tape, tape->length));
    *data = tape->window + (tape->length - tape->start);
    tape->end = tape->length += bytes;
    return STATUS_OK;
}

int tape_truncate(struct tape *tape, uint64_t length)
{
    if (tape->on_disk && length < tape->length)
        return seek_end(tape, length);
    tape->length = length;
    return STATUS_OK;
}

int tape_read(struct tape *tape, uint64_t offset, uint64_t bytes, void **data)
{
    if (tape->on_disk && (offset < tape->start || offset + bytes > tape->end)) {
        /* A reader going backwards gets what comes before; any other, what follows. */
        bool backwards = offset < tape->start && offset + bytes >= tape->start;
        uint64_t start =
            backwards ? (uint64_t)max64(round_up(offset + bytes, TAPE_PAGE) - tape->window_bytes, 0)
                      : offset - offset % TAPE_PAGE;
        TRY(load(tape, start, start + tape->window_bytes));
    }
    *data = tape->window + (offset - tape->start);
    return STATUS_OK;
}

int tape_copy(struct tape *to, struct tape *from, uint64_t offset, uint64_t bytes)
{
    while (bytes) {
        uint64_t step = min64(bytes, min64(to->span, from->span));
        void *source, *target;
        TRY(tape_read(from, offset, step, &source));
        TRY(tape_extend(to, step, &target));
        memcpy(target, source, step);
        offset += step;
        bytes -= step;
    }
    return STATUS_OK;
}

int tape_verify(struct tape *tape)
{
    void *data;
    for (uint64_t offset = 0; offset < tape->length; offset += tape->span)
        TRY(tape_read(tape, offset, min64(tape->span, tape->length - offset), &data));
    return STATUS_OK;
}

int tape_sync(struct tape *tape)
{
    TRY(flush(tape));
    return file_sync(&tape->file);
}
