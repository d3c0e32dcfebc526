#ifndef MATFIT_MATRIX_STAGING_FILES_BYTE_SUM_H
#define MATFIT_MATRIX_STAGING_FILES_BYTE_SUM_H

#include <stdint.h>

/* A check that does not depend on the order or the size of the pieces. */
static inline uint64_t byte_sum(const char *data, uint64_t bytes)
{
    uint64_t sum = 0;
#pragma omp simd reduction(+ : sum)
    for (uint64_t i = 0; i < bytes; i++)
        sum += (unsigned char)data[i];
    return sum;
}

#endif
