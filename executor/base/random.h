/* Counter-based random numbers: a value depends on its position alone, so any chunk size and thread
 * count give the same matrix. Specs name seeds, so the mapping must never change. */
#ifndef MATFIT_BASE_RANDOM_H
#define MATFIT_BASE_RANDOM_H

#include <stdint.h>

/* Output number `index` of the SplitMix64 sequence started at `key`. It also derives keys. */
static inline uint64_t random_bits(uint64_t key, uint64_t index)
{
    uint64_t bits = key + (index + 1) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

/* Uniform in [0, 1). */
static inline double random_unit(uint64_t key, uint64_t index)
{
    return (double)(int64_t)(random_bits(key, index) >> 11) * 0x1p-53;
}

#endif
