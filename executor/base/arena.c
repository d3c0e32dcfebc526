#include "base/arena.h"

#include "base/fault.h"
#include "base/sizes.h"
#include "base/status.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The CUDA driver hands out device memory in pieces of this size. */
#define DEVICE_GRANULE (2 * MIB)

static uint64_t page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

void arena_init_counting(struct arena *arena, bool has_gpu)
{
    memset(arena, 0, offsetof(struct arena, lines));
    arena->counting = true;
    arena->has_gpu = has_gpu;
    arena->phase = "start";
}

void arena_init_real(struct arena *arena, const struct arena_devices *devices, uint64_t host_limit)
{
    arena_init_counting(arena, devices != NULL);
    arena->counting = false;
    arena->host_limit = host_limit;
    if (devices)
        arena->devices = *devices;
}

static void release_line(struct arena *arena, struct arena_line *line)
{
    if (line->data && line->space == SPACE_DEVICE) {
        arena->devices.release(arena->devices.each[line->place - IN_DEVICE], line->data);
    } else if (line->data) {
        if (line->place == IN_PINNED)
            arena->devices.unpin(arena->devices.each[0], line->data);
        munmap(line->data, line->bytes + page_size());
    }
    line->data = NULL;
    line->live = false;
}

void arena_release(struct arena *arena)
{
    for (int i = 0; i < arena->line_count; i++)
        release_line(arena, &arena->lines[i]);
}

void arena_phase(struct arena *arena, const char *name)
{
    int remaining = 0;
    for (int i = 0; i < arena->line_count; i++) {
        if (!arena->lines[i].kept)
            release_line(arena, &arena->lines[i]);
        /* Only a plan needs the lines of past phases. */
        if (arena->counting || arena->lines[i].live)
            arena->lines[remaining++] = arena->lines[i];
    }
    arena->line_count = remaining;
    arena->phase = name;
}

static uint64_t live_bytes_beside(const struct arena *arena, const struct arena_line *line)
{
    uint64_t total = 0;
    for (const struct arena_line *other = arena->lines; other <= line; other++)
        if (other->live && other->space == line->space &&
            (line->space != SPACE_DEVICE || other->place == line->place))
            total = bytes_add(total, other->bytes);
    return total;
}

static struct arena_line *add_line(struct arena *arena, int place, const char *name, uint64_t bytes,
                                   bool kept)
{
    if (arena->status || !bytes)
        return NULL;
    if (arena->line_count == ARENA_MAX_LINES) {
        arena->status =
            fail(STATUS_SYSTEM, "the layout names more than %d buffers, '%s' among them",
                 ARENA_MAX_LINES, name);
        return NULL;
    }
    if (!arena->has_gpu && place != IN_SCRATCH)
        place = IN_HOST;
    enum space space = place >= IN_DEVICE    ? SPACE_DEVICE
                       : place == IN_SCRATCH ? SPACE_SCRATCH
                                             : SPACE_HOST;
    bytes = round_up(bytes_add(bytes, 0), space == SPACE_DEVICE ? DEVICE_GRANULE : page_size());
    struct arena_line *line = &arena->lines[arena->line_count++];
    *line =
        (struct arena_line){name, arena->phase, space, place, bytes, .kept = kept, .live = true};

    uint64_t total = live_bytes_beside(arena, line);
    if (total > arena->peak[space]) {
        arena->peak[space] = total;
        arena->peak_phase[space] = arena->phase;
    }
    if (space == SPACE_HOST && arena->host_limit && total > arena->host_limit) {
        arena->status =
            fail(STATUS_NO_FIT, "'%s' takes the %s phase to %s, past the plan's %s", name,
                 arena->phase, size_text(total).text, size_text(arena->host_limit).text);
        return NULL;
    }
    return line;
}

/* An unreadable page follows each buffer, so that an overrun faults instead of corrupting. */
static int map_host(struct arena *arena, struct arena_line *line)
{
    char *data = mmap(NULL, line->bytes + page_size(), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return fail_errno(STATUS_SYSTEM, "cannot allocate %s for '%s'", size_text(line->bytes).text,
                          line->name);
    mprotect(data + line->bytes, page_size(), PROT_NONE);
    madvise(data, line->bytes, MADV_HUGEPAGE);
    madvise(data, line->bytes, MADV_DONTFORK);
    int status = STATUS_OK;
    if (line->place == IN_PINNED)
        status = arena->devices.pin(arena->devices.each[0], data, line->bytes);
    if (status)
        munmap(data, line->bytes + page_size());
    else
        line->data = data;
    return status;
}

static void *allocate(struct arena *arena, int place, const char *name, uint64_t bytes, bool kept)
{
    struct arena_line *line = add_line(arena, place, name, bytes, kept);
    if (!line || arena->counting || line->space == SPACE_SCRATCH)
        return NULL;
    if (fault_due(FAULT_ALLOCATE))
        arena->status = fail(STATUS_SYSTEM, "cannot allocate %s for '%s': out of memory",
                             size_text(line->bytes).text, name);
    else if (line->space == SPACE_DEVICE)
        arena->status = arena->devices.allocate(arena->devices.each[place - IN_DEVICE], line->bytes,
                                                &line->data);
    else
        arena->status = map_host(arena, line);
    return line->data;
}

void *arena_take(struct arena *arena, int place, const char *name, uint64_t bytes)
{
    return allocate(arena, place, name, bytes, false);
}

void *arena_keep(struct arena *arena, int place, const char *name, uint64_t bytes)
{
    return allocate(arena, place, name, bytes, true);
}

struct view arena_take_view(struct arena *arena, int place, const char *name, enum element type,
                            int64_t rows, int64_t cols)
{
    uint64_t bytes = bytes_mul3(rows, cols, element_size(type));
    return view_of(arena_take(arena, place, name, bytes), type, rows, cols);
}

struct view arena_keep_view(struct arena *arena, int place, const char *name, enum element type,
                            int64_t rows, int64_t cols)
{
    uint64_t bytes = bytes_mul3(rows, cols, element_size(type));
    return view_of(arena_keep(arena, place, name, bytes), type, rows, cols);
}

void arena_note(struct arena *arena, int place, const char *name, uint64_t bytes, bool kept)
{
    struct arena_line *line = add_line(arena, place, name, bytes, kept);
    if (line)
        line->outside = true;
}
