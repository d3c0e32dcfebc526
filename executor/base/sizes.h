/* Byte counts. Arithmetic saturates at BYTES_TOO_MANY, which no budget admits. */
#ifndef MATFIT_BASE_SIZES_H
#define MATFIT_BASE_SIZES_H

#include <stdbool.h>
#include <stdint.h>

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)
#define BYTES_TOO_MANY ((uint64_t)1 << 62)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline uint64_t bytes_add(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) || sum > BYTES_TOO_MANY ? BYTES_TOO_MANY : sum;
}

/* A cap of 0 is none. */
static inline uint64_t capped(uint64_t value, uint64_t cap)
{
    return cap && cap < value ? cap : value;
}

/* Never under zero. */
static inline uint64_t bytes_less(uint64_t bytes, uint64_t taken)
{
    return bytes > taken ? bytes - taken : 0;
}

static inline uint64_t bytes_mul(uint64_t a, uint64_t b)
{
    uint64_t product;
    bool overflow = __builtin_mul_overflow(a, b, &product);
    return overflow || product > BYTES_TOO_MANY ? BYTES_TOO_MANY : product;
}

static inline uint64_t bytes_mul3(uint64_t a, uint64_t b, uint64_t c)
{
    return bytes_mul(bytes_mul(a, b), c);
}

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step;
}

static inline int64_t round_up(int64_t value, int64_t step)
{
    return divide_up(value, step) * step;
}

struct size_text {
    char text[24];
};

/* "512M", "1.6G": rounded up, so that a quoted minimum is enough when typed back. */
struct size_text size_text(uint64_t bytes);

/* Reads "2G", "2GB", "2 GiB", "1.5g" in powers of 1024. A bare number is MiB, as in Slurm. */
bool size_parse(const char *text, uint64_t *bytes);

#endif
