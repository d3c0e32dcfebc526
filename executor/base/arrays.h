/* Growing and sorting plain arrays. */
#ifndef MATFIT_BASE_ARRAYS_H
#define MATFIT_BASE_ARRAYS_H

#include <stdint.h>
#include <stdlib.h>

/* Gives an array of `count` items room for one more, and returns it. It doubles when `count` is a
 * power of two, so nobody keeps its capacity. NULL without memory; then the array is as it was. */
static inline void *array_with_room(void *items, size_t count, size_t size)
{
    return count & (count - 1) ? items : reallocarray(items, count ? 2 * count : 2, size);
}

/* For qsort and bsearch: ascending. */
static inline int compare_int32(const void *left, const void *right)
{
    int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
    return (a > b) - (a < b);
}

static inline int compare_int64(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

#endif
