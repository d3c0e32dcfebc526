/* What the libraries behind the backends take, as bounds that need no module loaded. */
#include "backend/backend.h"
#include "backend/cpu_limits.h"
#include "base/sizes.h"

struct workspace backend_take_host_workspace(struct arena *arena, enum element type, int64_t cols,
                                             int threads)
{
    uint64_t bytes = bytes_mul3(2 * ABSORB_WIDE_BLOCK, cols + 1, element_size(type));
    return (struct workspace){
        arena_take(arena, IN_HOST, "panel workspace", bytes_mul(bytes, threads)), bytes};
}

struct workspace backend_take_workspace(struct arena *arena, int device, enum element type,
                                        int64_t rows, int64_t cols)
{
    if (!arena->has_gpu)
        return backend_take_host_workspace(arena, type, cols, 1);
    /* cuSOLVER may ask for a copy of the block; beside it go the pivots or tau, and V^H V. */
    uint64_t bytes = bytes_add(
        bytes_mul3(rows + min64(cols, MAX_PANEL_WIDTH), cols, element_size(type)), 32 * MIB);
    return (struct workspace){arena_take(arena, IN_DEVICE + device, "panel workspace", bytes),
                              bytes};
}
