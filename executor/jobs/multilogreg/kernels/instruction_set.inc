/* The kernels for one vector width, in both precisions. */
#include "base/sizes.h"
#include "base/vectorized.h"
#include "jobs/multilogreg/kernels/kernels.h"

#include <math.h>
#include <unistd.h>

#define UNROLLED _Pragma("GCC unroll 16")

/* As many vectors as stay in registers. */
enum { WIDEST_BLOCK = 10 };
enum { CACHE_LINE = 64, ROWS_AHEAD = 4, ENTRIES_AHEAD = 8 };
/* A block this narrow has too little arithmetic for each entry to hide a miss in the cache. */
enum { NARROW_BLOCK = 4, NARROW_ENTRIES_AHEAD = 24 };

/* Keeps the compiler from working out each vector's address apart from its line's. */
INLINE void *opaque(const void *pointer)
{
    __asm__("" : "+r"(pointer));
    return (void *)pointer;
}

INLINE void prefetch(const void *data, int vectors)
{
    UNROLLED
    for (int at = 0; at < vectors * VECTOR_BYTES; at += CACHE_LINE)
        __builtin_prefetch((const char *)data + at, 1);
}

/* Asking is slow in a virtual machine. */
static int64_t cache_bytes(void)
{
    static _Atomic int64_t bytes;
    if (!bytes)
        bytes = max64(sysconf(_SC_LEVEL2_CACHE_SIZE), MIB);
    return bytes;
}

/* Classes go in blocks, narrow enough for their part of the model to stay in the L2 cache while a
 * tile's rows pick lines from it. When no width is that narrow, the widest wastes least. */
static int64_t class_blocks(const struct shape *shape)
{
    const int64_t cached_bytes = cache_bytes() / 4;
    int64_t vectors = shape->stride * (int64_t)element_size(shape->type) / VECTOR_BYTES;
    int64_t width = cached_bytes / (shape->features * VECTOR_BYTES);
    if (width * VECTOR_BYTES < 2 * CACHE_LINE || width > WIDEST_BLOCK)
        width = WIDEST_BLOCK;
    return divide_up(vectors, width);
}

#define REAL float
#define WHOLE int32_t
#define TYPED(name) name##_single
#include "jobs/multilogreg/kernels/typed.inc"

#define REAL double
#define WHOLE int64_t
#define TYPED(name) name##_double
#include "jobs/multilogreg/kernels/typed.inc"

const struct instruction_set INSTRUCTIONS = {
    INSTRUCTIONS_NAME,
    VECTOR_BYTES,
    {{score_single, find_residuals_single, accumulate_single},
     {score_double, find_residuals_double, accumulate_double}}};
