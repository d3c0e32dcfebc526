/* The arena names every buffer. A layout routine run against a counting arena is the plan; run
 * against a real one it is the allocation. Buffers are page-aligned and, on the host, zeroed. */
#ifndef MATFIT_BASE_ARENA_H
#define MATFIT_BASE_ARENA_H

#include "base/view.h"

#include <stdbool.h>
#include <stdint.h>

enum space { SPACE_HOST, SPACE_DEVICE, SPACE_SCRATCH, SPACE_COUNT };

/* Where a buffer goes. IN_PINNED is host memory that GPUs copy from; IN_DEVICE + i is the memory
 * of device i. Without a GPU both are plain host memory, and count as such. */
enum { IN_HOST, IN_PINNED, IN_SCRATCH, IN_DEVICE };
enum { MAX_DEVICES = 16, ARENA_MAX_LINES = 512 };

struct arena_line {
    const char *name;  /* not copied */
    const char *phase; /* the phase that took it */
    enum space space;
    int place;
    uint64_t bytes;
    bool kept;    /* lasts through the later phases */
    bool outside; /* a bound on what something else allocates */
    bool live;
    void *data;
};

struct device;

/* How a real arena reaches GPUs: the devices, and their backend's operations. */
struct arena_devices {
    struct device **each;
    int (*allocate)(struct device *device, uint64_t bytes, void **data);
    void (*release)(struct device *device, void *data);
    int (*pin)(struct device *device, void *data, uint64_t bytes);
    void (*unpin)(struct device *device, void *data);
};

struct arena {
    bool counting, has_gpu;
    int status; /* the first failure; after it every buffer is NULL */
    const char *phase;
    struct arena_devices devices;
    uint64_t host_limit; /* a real arena refuses to go past it; 0 for none */
    /* The largest phase of each space; for devices, that of the fullest one. */
    uint64_t peak[SPACE_COUNT];
    const char *peak_phase[SPACE_COUNT];
    int line_count;
    struct arena_line lines[ARENA_MAX_LINES];
};

void arena_init_counting(struct arena *arena, bool has_gpu);
/* `devices` is NULL without a GPU. */
void arena_init_real(struct arena *arena, const struct arena_devices *devices, uint64_t host_limit);
void arena_release(struct arena *arena);

/* Starts a phase and frees what the last one took, but not what it kept. */
void arena_phase(struct arena *arena, const char *name);

/* A counting arena returns NULL. A layout takes all its buffers, then the caller checks `status`.
 */
void *arena_take(struct arena *arena, int place, const char *name, uint64_t bytes);
void *arena_keep(struct arena *arena, int place, const char *name, uint64_t bytes);
struct view arena_take_view(struct arena *arena, int place, const char *name, enum element type,
                            int64_t rows, int64_t cols);
struct view arena_keep_view(struct arena *arena, int place, const char *name, enum element type,
                            int64_t rows, int64_t cols);

/* Counts memory that a library, a child process or a scratch file takes: for this phase, or with
 * `kept` from now on. */
void arena_note(struct arena *arena, int place, const char *name, uint64_t bytes, bool kept);

#endif
