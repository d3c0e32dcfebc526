/* How far a sparse matrix's entries lie from its diagonal. */
#ifndef MATFIT_MATRIX_OFFSETS_H
#define MATFIT_MATRIX_OFFSETS_H

#include <stdint.h>

/* A class is an eighth of an octave: a float's exponent, and three more of its bits. */
enum { OFFSET_SHIFT = 20, OFFSET_CLASSES = 1 << (31 - OFFSET_SHIFT) };

struct offsets {
    int64_t counts[OFFSET_CLASSES];
};

union offset_bits {
    float offset;
    uint32_t bits;
};

/* `offsets` may be NULL. */
static inline void offsets_count(struct offsets *offsets, int64_t row, int64_t col)
{
    if (offsets)
        offsets->counts[(union offset_bits){(float)(row - col)}.bits >> OFFSET_SHIFT &
                        (OFFSET_CLASSES - 1)]++;
}

/* A distance within which that share of them lies; 0 if none was counted. */
static inline double offsets_quantile(const struct offsets *offsets, double share)
{
    int64_t total = 0, sum = 0;
    uint32_t classes = 0;
    for (int i = 0; i < OFFSET_CLASSES; i++)
        total += offsets->counts[i];
    while ((double)sum < share * (double)total)
        sum += offsets->counts[classes++];
    return (union offset_bits){.bits = classes << OFFSET_SHIFT}.offset;
}

#endif
