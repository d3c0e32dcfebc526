/* The pieces of a line of text. */
#ifndef MATFIT_MATRIX_FORMATS_TEXT_WORDS_H
#define MATFIT_MATRIX_FORMATS_TEXT_WORDS_H

#include "matrix/formats/text/text.h"
#include "matrix/number.h"

/* From `at` to the next blank. */
static inline struct span word_at(const char *at, const char *end)
{
    struct span word = {at, at};
    while (word.end < end && !is_blank(*word.end))
        word.end++;
    return word;
}

/* Reads up to eight digits without a branch, and returns how many there are. A line is followed by
 * something other than a digit, and by eight bytes that can be read. */
static inline int digit_run(const char *at, int64_t *value)
{
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    bytes ^= 0x3030303030303030;
    uint64_t others = ((bytes + 0x0606060606060606) | bytes) & 0xf0f0f0f0f0f0f0f0;
    int count = others ? __builtin_ctzll(others) / 8 : 8;
    bytes = count ? bytes << (64 - 8 * count) : 0;
    /* Neighbours merge into pairs, fours and eights. */
    bytes = (bytes * 10 + (bytes >> 8)) & 0x00ff00ff00ff00ff;
    bytes = (bytes * 100 + (bytes >> 16)) & 0x0000ffff0000ffff;
    *value = (uint32_t)(bytes * 10000 + (bytes >> 32));
    return count;
}

/* Reads up to 18 digits, and returns where they end, or NULL when there are none. */
static inline const char *index_parse(const char *start, int64_t *index)
{
    const char *at = start + digit_run(start, index);
    for (; is_digit(*at) && at - start < 18; at++)
        *index = *index * 10 + (*at - '0');
    return at > start ? at : NULL;
}

/* As number_parse, within a line. A short decimal needs only a division of two exact numbers, which
 * rounds correctly. */
static inline const char *value_parse(const char *start, const char *end, char decimal,
                                      double *value)
{
    static const double signs[] = {1, -1}, scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8};
    bool negative = *start == '-';
    int64_t whole, fraction;
    int length = digit_run(start + negative, &whole);
    const char *at = start + negative + length;
    double number = (double)whole;
    if (*at == decimal) {
        int places = digit_run(at + 1, &fraction);
        at += 1 + places;
        number = (number * scales[places] + (double)fraction) / scales[places];
    }
    /* 'D' to 'e' takes in every letter of an exponent. */
    if (!length || length == 8 || is_digit(*at) || (*at >= 'D' && *at <= 'e'))
        return number_parse(start, end, decimal, value);
    *value = number * signs[negative];
    return at;
}

#endif
