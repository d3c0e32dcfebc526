/* The kernels for one vector width, in both precisions. */
#include "base/sizes.h"
#include "jobs/multilogreg/kernels/kernels.h"

#include <math.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

/* As many vectors as stay in registers. */
enum { WIDEST_BLOCK = 10 };

/* Classes go in blocks, narrow enough for their part of the model to stay in the L2 cache while a
 * tile's rows pick lines from it. When no width is that narrow, the widest wastes least. */
static int64_t class_blocks(const struct shape *shape)
{
    const int64_t cached_bytes = 480 * KIB, cache_line = 64;
    int64_t vectors = shape->stride * (int64_t)element_size(shape->type) / VECTOR_BYTES;
    int64_t width = cached_bytes / (shape->features * VECTOR_BYTES);
    if (width * VECTOR_BYTES < 2 * cache_line || width > WIDEST_BLOCK)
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
