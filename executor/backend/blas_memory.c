/* Measured with OpenBLAS 0.3.21 and 0.3.26, Haswell and SkylakeX kernels, 1 to 16 threads. */
#include "backend/blas_memory.h"

#include "backend/cpu/limits.h"
#include "base/sizes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define KERNEL_CODE_BYTES (5 * MIB / 2)
#define THREAD_BYTES (64 * KIB)
/* A thread packs a block of the left operand, and its share of the right one's columns. */
#define LEFT_BLOCK_BYTES (9 * MIB / 8)
#define PACKED_LINE_BYTES (3 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)
enum { NARROWEST_STRIP = 64 };

/* Then a buffer becomes resident a huge page at a time. */
static bool huge_pages_are_default(void)
{
    static char setting[64];
    if (!*setting) {
        *setting = '?';
        FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/enabled", "re");
        if (!file)
            return false;
        if (!fgets(setting, sizeof setting, file))
            *setting = '?';
        fclose(file);
    }
    return strstr(setting, "[always]");
}

/* Threads that share a product take strips of it or, in later releases, near-square tiles. Those
 * that share a triangle each pack all of it. */
static int64_t rows_of_one_thread(struct blas_calls calls)
{
    if (calls.concurrent || calls.threads < 2)
        return calls.rows;
    int64_t strip = divide_up(calls.rows, calls.threads);
    int64_t tile = (int64_t)sqrt(2.0 * (double)strip * (double)min64(calls.cols, WIDEST_CALL));
    int64_t triangle = min64(calls.depth, calls.cols);
    return min64(calls.rows, max64(max64(strip, NARROWEST_STRIP), max64(tile, triangle)));
}

void blas_note_memory(struct arena *arena, struct blas_calls calls)
{
    uint64_t line = min64(bytes_mul(calls.depth, element_size(calls.type)), PACKED_LINE_BYTES);
    uint64_t left = min64(bytes_mul(rows_of_one_thread(calls), line), LEFT_BLOCK_BYTES);
    uint64_t right = min64(calls.cols, WIDEST_CALL) * line;
    if (huge_pages_are_default())
        left = LEFT_BLOCK_BYTES + HUGE_PAGE_BYTES;
    arena_note(arena, IN_HOST, "OpenBLAS's kernels and buffers",
               KERNEL_CODE_BYTES + calls.threads * (THREAD_BYTES + left) +
                   (calls.concurrent ? calls.threads : 1) * right,
               true);
}
