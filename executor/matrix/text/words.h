/* The pieces of a line of LIBSVM, Matrix Market or i j v text. */
#ifndef MATFIT_MATRIX_TEXT_WORDS_H
#define MATFIT_MATRIX_TEXT_WORDS_H

#include "matrix/text/text.h"

/* From `at` to the next blank. */
static inline struct span word_at(const char *at, const char *end)
{
    struct span word = {at, at};
    while (word.end < end && !is_blank(*word.end))
        word.end++;
    return word;
}

/* Reads up to 18 digits, and returns where they end, or NULL when there are none. A line is
 * followed by something other than a digit. */
static inline const char *index_parse(const char *at, int64_t *index)
{
    const char *start = at;
    int64_t value = 0;
    for (; is_digit(*at) && at - start < 18; at++)
        value = value * 10 + (*at - '0');
    *index = value;
    return at > start ? at : NULL;
}

#endif
