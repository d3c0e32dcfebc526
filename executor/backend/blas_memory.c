/* Measured with OpenBLAS 0.3.21 and 0.3.26, Haswell and SkylakeX kernels, 1 to 16 threads. */
#include "backend/blas_memory.h"

#include "backend/cpu/limits.h"
#include "base/sizes.h"

#include <stdio.h>
#include <string.h>

#define KERNEL_CODE_BYTES (5 * MIB / 2)
#define THREAD_BYTES (64 * KIB)
/* A thread packs a block of the left operand, and its share of the right one's columns. */
#define LEFT_BLOCK_BYTES (9 * MIB / 8)
#define PACKED_LINE_BYTES (3 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)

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

void blas_note_memory(struct arena *arena, struct blas_calls calls)
{
    uint64_t line = min64(bytes_mul(calls.depth, element_size(calls.type)), PACKED_LINE_BYTES);
    uint64_t left = min64(bytes_mul(calls.rows, line), LEFT_BLOCK_BYTES);
    uint64_t right = min64(calls.cols, WIDEST_CALL) * line;
    if (huge_pages_are_default())
        left = LEFT_BLOCK_BYTES + HUGE_PAGE_BYTES;
    arena_note(arena, IN_HOST, "OpenBLAS's kernels and buffers",
               KERNEL_CODE_BYTES + calls.threads * (THREAD_BYTES + left) +
                   (calls.concurrent ? calls.threads : 1) * right,
               true);
}
