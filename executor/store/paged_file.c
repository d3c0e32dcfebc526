#include "store/paged_file.h"

#include "base/meter.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "store/checksum.h"

#include <string.h>
#include <unistd.h>

#define LEAST_SPAN MIB
#define AMPLE_SPAN (8 * MIB)

uint64_t paged_sums_bytes(uint64_t length)
{
    return divide_up(length, PAGED_PAGE) * sizeof(uint64_t);
}

struct paged_file paged_in_memory(void *data, uint64_t capacity)
{
    return (struct paged_file){data, capacity, .span = capacity};
}

struct paged_file paged_on_disk(void *window, uint64_t *sums)
{
    return (struct paged_file){window, PAGED_WINDOW_BYTES, .span = PAGED_WINDOW_BYTES - PAGED_PAGE,
                               .on_disk = true, .sums = sums};
}

struct paged_file paged_take(struct arena *arena, const char *name, bool on_disk, uint64_t capacity,
                             uint64_t span, bool kept)
{
    struct paged_file paged = paged_in_memory(NULL, capacity);
    if (on_disk) {
        paged.on_disk = true;
        span = max64(span, max64(LEAST_SPAN, min64(capacity / 64, AMPLE_SPAN)));
        paged.span = round_up(min64(span, capacity), PAGED_PAGE);
        paged.window_bytes = paged.span + PAGED_PAGE;
    }
    uint64_t bytes = paged.window_bytes + (on_disk ? paged_sums_bytes(capacity) : 0);
    paged.window = (kept ? arena_keep : arena_take)(arena, IN_HOST, name, bytes);
    if (on_disk && paged.window)
        paged.sums = (uint64_t *)(paged.window + paged.window_bytes);
    return paged;
}

uint64_t paged_keep_mirror(struct paged_file *paged, struct arena *arena, const char *name,
                           uint64_t bytes, uint64_t capacity)
{
    paged->mirror_bytes = paged->on_disk ? min64(bytes, capacity) / PAGED_PAGE * PAGED_PAGE : 0;
    if (paged->mirror_bytes)
        paged->mirror = arena_keep(arena, IN_HOST, name, paged->mirror_bytes);
    return paged->mirror_bytes;
}

int paged_open(struct paged_file *paged, const char *folder, const char *name, enum file_mode mode,
               uint64_t length)
{
    char path[PATH_MAX];
    paged_close(paged);
    paged->length = length;
    if (!paged->on_disk)
        return STATUS_OK;
    TRY(path_join(path, folder, name));
    if (mode == FILE_CREATE)
        unlink(path); /* it may be linked among an earlier run's kept factors */
    return file_open(&paged->file, path, mode);
}

void paged_close(struct paged_file *paged)
{
    file_close(&paged->file);
    paged->start = paged->end = paged->mirrored = 0;
    paged->dirty = false;
}

/* The last page's checksum stops at the file's length, so a checkpoint's checksums still hold
 * after more is appended. */
static uint64_t page_sum(const struct paged_file *paged, uint64_t offset)
{
    return checksum_of(paged->window + (offset - paged->start),
                       min64(PAGED_PAGE, paged->length - offset), offset);
}

static int transfer(struct paged_file *paged, bool writing)
{
    uint64_t start = paged->start, bytes = round_up(paged->end - start, FILE_ALIGN);
    uint64_t held = writing ? 0 : min64(bytes, bytes_less(paged->mirrored, start));
    if (held)
        memcpy(paged->window, paged->mirror + start, held);
    enum activity before = meter_switch(ACTIVITY_DISK_WAIT);
    int status = writing
                     ? file_write(&paged->file, paged->window, bytes, start)
                     : file_read(&paged->file, paged->window + held, bytes - held, start + held);
    meter_switch(before);
    uint64_t end = min64(start + bytes, paged->mirror_bytes);
    if (!status && start <= paged->mirrored && start + held < end) {
        memcpy(paged->mirror + start + held, paged->window + held, end - start - held);
        paged->mirrored = max64(paged->mirrored, end);
    }
    return status;
}

static int flush(struct paged_file *paged)
{
    if (!paged->dirty)
        return STATUS_OK;
    paged->dirty = false;
    for (uint64_t offset = paged->start; offset < paged->end; offset += PAGED_PAGE)
        paged->sums[offset / PAGED_PAGE] = page_sum(paged, offset);
    return transfer(paged, true);
}

static int load(struct paged_file *paged, uint64_t start, uint64_t end)
{
    TRY(flush(paged));
    paged->start = start;
    paged->end = min64(end, paged->length);
    int status = transfer(paged, false);
    for (uint64_t offset = start; !status && offset < paged->end; offset += PAGED_PAGE)
        if (paged->sums[offset / PAGED_PAGE] != page_sum(paged, offset))
            status = checksum_fail(&paged->file, "the page at byte", offset);
    if (status)
        paged->end = start;
    return status;
}

/* Makes `length` the end of the file, and its last page the start of the window. */
static int seek_end(struct paged_file *paged, uint64_t length)
{
    uint64_t page = length - length % PAGED_PAGE;
    if (page >= paged->start && length <= paged->end) {
        TRY(flush(paged));
        memmove(paged->window, paged->window + (page - paged->start), length - page);
    } else {
        TRY(load(paged, page, round_up(length, PAGED_PAGE)));
    }
    paged->start = page;
    paged->end = paged->length = length;
    paged->dirty = true;
    return STATUS_OK;
}

int paged_extend(struct paged_file *paged, uint64_t bytes, void **data)
{
    if (paged->on_disk &&
        (!paged->dirty || paged->end + bytes > paged->start + paged->window_bytes))
        TRY(seek_end(paged, paged->length));
    *data = paged->window + (paged->length - paged->start);
    paged->end = paged->length += bytes;
    return STATUS_OK;
}

int paged_truncate(struct paged_file *paged, uint64_t length)
{
    if (paged->on_disk && length < paged->length)
        return seek_end(paged, length);
    paged->length = length;
    return STATUS_OK;
}

int paged_read(struct paged_file *paged, uint64_t offset, uint64_t bytes, void **data)
{
    if (paged->on_disk && (offset < paged->start || offset + bytes > paged->end)) {
        /* A reader going backwards gets what comes before; any other, what follows. */
        bool backwards = offset < paged->start && offset + bytes >= paged->start;
        uint64_t start =
            backwards
                ? (uint64_t)max64(round_up(offset + bytes, PAGED_PAGE) - paged->window_bytes, 0)
                : offset - offset % PAGED_PAGE;
        TRY(load(paged, start, start + paged->window_bytes));
    }
    *data = paged->window + (offset - paged->start);
    return STATUS_OK;
}

int paged_copy(struct paged_file *to, struct paged_file *from, uint64_t offset, uint64_t bytes)
{
    while (bytes) {
        uint64_t step = min64(bytes, min64(to->span, from->span));
        void *source, *target;
        TRY(paged_read(from, offset, step, &source));
        TRY(paged_extend(to, step, &target));
        memcpy(target, source, step);
        offset += step;
        bytes -= step;
    }
    return STATUS_OK;
}

int paged_verify(struct paged_file *paged)
{
    void *data;
    for (uint64_t offset = 0; offset < paged->length; offset += paged->span)
        TRY(paged_read(paged, offset, min64(paged->span, paged->length - offset), &data));
    return STATUS_OK;
}

int paged_sync(struct paged_file *paged)
{
    TRY(flush(paged));
    return file_sync(&paged->file);
}
