/* Measured with OpenBLAS 0.3.21 and 0.3.26, Haswell and SkylakeX kernels, 1 to 16 threads. */
#include "backend/blas_memory.h"

#include "backend/cpu_limits.h"
#include "base/file.h"
#include "base/sizes.h"

#include <math.h>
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
    if (!*setting &&
        !kernel_text(setting, sizeof setting, "/sys/kernel/mm/transparent_hugepage/enabled"))
        *setting = '?';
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

static int64_t line_bytes(struct blas_calls calls)
{
    return min64(bytes_mul(calls.depth, element_size(calls.type)), PACKED_LINE_BYTES);
}

static int64_t right_bytes(struct blas_calls calls)
{
    return min64(calls.cols, WIDEST_CALL) * line_bytes(calls);
}

static int64_t bytes_of_one_thread(struct blas_calls calls)
{
    int64_t left = min64(bytes_mul(rows_of_one_thread(calls), line_bytes(calls)), LEFT_BLOCK_BYTES);
    if (huge_pages_are_default())
        left = LEFT_BLOCK_BYTES + HUGE_PAGE_BYTES;
    return THREAD_BYTES + left + (calls.concurrent ? right_bytes(calls) : 0);
}

/* A thread's buffer serves every kind of call, so it counts once, at its fullest. */
void blas_note_several(struct arena *arena, const struct blas_calls *kinds, int count)
{
    int64_t total = 0, shared = 0;
    for (int counted = 0;;) {
        int64_t fullest = 0, threads = 0;
        for (int i = 0; i < count; i++)
            if (kinds[i].threads > counted && bytes_of_one_thread(kinds[i]) > fullest) {
                fullest = bytes_of_one_thread(kinds[i]);
                threads = kinds[i].threads;
            }
        if (!threads)
            break;
        total += (threads - counted) * fullest;
        counted = (int)threads;
    }
    for (int i = 0; i < count; i++)
        if (!kinds[i].concurrent)
            shared = max64(shared, right_bytes(kinds[i]));
    arena_note(arena, IN_HOST, "OpenBLAS's kernels and buffers", KERNEL_CODE_BYTES + total + shared,
               true);
}

void blas_note_team(struct arena *arena, struct blas_calls calls)
{
    arena_note(arena, IN_HOST, "OpenBLAS's buffers for LU",
               calls.threads * bytes_of_one_thread(calls), true);
}

void blas_note_memory(struct arena *arena, struct blas_calls calls)
{
    blas_note_several(arena, &calls, 1);
}
