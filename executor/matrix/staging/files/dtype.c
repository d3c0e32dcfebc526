#include "matrix/staging/files/dtype.h"

#include "base/sizes.h"
#include "base/vectorized.h"

#include <math.h>
#include <string.h>
#include <strings.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored formats are little-endian");

static const struct {
    const char *code, *name;
    int size;
} known[] = {
    {"b1", "bool", 1},      {"i1", "int8", 1},         {"i2", "int16", 2},
    {"i4", "int32", 4},     {"i8", "int64", 8},        {"u1", "uint8", 1},
    {"u2", "uint16", 2},    {"u4", "uint32", 4},       {"u8", "uint64", 8},
    {"f2", "float16", 2},   {"f4", "float32", 4},      {"f8", "float64", 8},
    {"f4", "single", 4},    {"f8", "double", 8},       {"f16", "float128", 16},
    {"c8", "complex64", 8}, {"c16", "complex128", 16}, {"c32", "complex256", 32},
};

bool dtype_parse(const char *text, struct dtype *dtype)
{
    bool big_endian = *text == '>';
    text += *text && strchr("<>=|", *text);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (!strcmp(text, known[i].code) || !strcasecmp(text, known[i].name)) {
            *dtype = (struct dtype){known[i].code[0], known[i].size, big_endian};
            return true;
        }
    return false;
}

const char *dtype_name(struct dtype dtype)
{
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].code[0] == dtype.kind && known[i].size == dtype.size)
            return known[i].name;
    return "unknown";
}

struct dtype dtype_of(enum element type)
{
    return (struct dtype){element_is_complex(type) ? 'c' : 'f', (int)element_size(type), false};
}

enum element dtype_element(struct dtype dtype)
{
    int widest_single = dtype.kind == 'c' ? 8 : dtype.kind == 'f' ? 4 : 2;
    return element_of(dtype.kind == 'c', dtype.size > widest_single);
}

bool dtype_is_native(struct dtype dtype)
{
    struct dtype native = dtype_of(dtype_element(dtype));
    return !dtype.swapped && dtype.kind == native.kind && dtype.size == native.size;
}

static double half_value(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexp(fraction + 1024, exponent - 25)
                                      : ldexp(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

/* Inlined with a constant size, so that each memcpy is one move. */
INLINE void decode_words(char kind, int size, bool swapped, const char *from, int64_t count,
                         double *to)
{
    int unused_bits = 64 - 8 * size;
    for (int64_t i = 0; i < count; i++) {
        union {
            uint64_t bits;
            float as_float;
            double as_double;
        } word = {0};
        memcpy(&word.bits, from + i * size, size);
        if (swapped)
            word.bits = __builtin_bswap64(word.bits) >> unused_bits;
        if (kind == 'f')
            to[i] = size == 8 ? word.as_double : size == 4 ? word.as_float : half_value(word.bits);
        else if (kind == 'i')
            to[i] = (double)((int64_t)(word.bits << unused_bits) >> unused_bits);
        else
            to[i] = kind == 'b' ? word.bits != 0 : (double)word.bits;
    }
}

/* As in NumPy, float128 is this machine's long double. */
static void decode_long_doubles(bool swapped, const char *from, int64_t count, double *to)
{
    for (int64_t i = 0; i < count; i++) {
        union {
            char bytes[16];
            long double value;
        } word;
        for (int byte = 0; byte < 16; byte++)
            word.bytes[byte] = from[16 * i + (swapped ? 15 - byte : byte)];
        to[i] = (double)word.value;
    }
}

void dtype_decode(struct dtype dtype, const void *from, int64_t count, double *to)
{
    if (dtype.kind == 'c') {
        dtype = (struct dtype){'f', dtype.size / 2, dtype.swapped};
        count *= 2;
    }
    if (dtype.size == 1)
        decode_words(dtype.kind, 1, false, from, count, to);
    else if (dtype.size == 2)
        decode_words(dtype.kind, 2, dtype.swapped, from, count, to);
    else if (dtype.size == 4)
        decode_words(dtype.kind, 4, dtype.swapped, from, count, to);
    else if (dtype.size == 8)
        decode_words(dtype.kind, 8, dtype.swapped, from, count, to);
    else
        decode_long_doubles(dtype.swapped, from, count, to);
}
