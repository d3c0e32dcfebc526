/* Stands in front of glibc's allocator, and ends the helper before it passes its limit. Counting
 * what is asked for, not what is touched, gives a plan and its run the same figure. */
#include "jobs/linear/sparse/helper/helper.h"

#include "jobs/linear/sparse/child.h"

#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum { OWN_MAPPING_BYTES = 128 << 10, HUGE_PAGES_BYTES = 64 << 20 };

static _Atomic int64_t in_use, peak;
static int64_t limit = INT64_MAX;

void heap_set_limit(uint64_t bytes)
{
    limit = (int64_t)bytes;
    /* Left to itself, the threshold rises, and large blocks stay resident once freed. */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    /* A thread's own arena would keep what it has freed. */
    mallopt(M_ARENA_MAX, 1);
}

void heap_excuse(int64_t bytes)
{
    limit += bytes;
}

uint64_t heap_in_use(void)
{
    return in_use > 0 ? in_use : 0;
}

uint64_t heap_peak(void)
{
    return peak;
}

#ifndef __SANITIZE_ADDRESS__ /* which replaces the allocator itself */
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *data, size_t bytes);
void __libc_free(void *data);

/* A block large enough to matter is a fresh mapping, so it is not resident yet. */
static void *counted(void *data)
{
    int64_t bytes = (int64_t)malloc_usable_size(data),
            now = atomic_fetch_add(&in_use, bytes) + bytes;
    if (now > limit)
        _exit(CHILD_OUT_OF_MEMORY);
    if (now > peak)
        peak = now;
    if (bytes >= HUGE_PAGES_BYTES)
        madvise((char *)data - (uintptr_t)data % getpagesize(), bytes, MADV_HUGEPAGE);
    return data;
}

void *malloc(size_t bytes)
{
    return counted(__libc_malloc(bytes));
}

void *calloc(size_t count, size_t size)
{
    return counted(__libc_calloc(count, size));
}

void *realloc(void *data, size_t bytes)
{
    in_use -= (int64_t)malloc_usable_size(data);
    return counted(__libc_realloc(data, bytes));
}

void free(void *data)
{
    in_use -= (int64_t)malloc_usable_size(data);
    __libc_free(data);
}
#endif
