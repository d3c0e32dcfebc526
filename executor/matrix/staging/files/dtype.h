/* How a binary file stores a number, in NumPy's terms. */
#ifndef MATFIT_MATRIX_STAGING_FILES_DTYPE_H
#define MATFIT_MATRIX_STAGING_FILES_DTYPE_H

#include "base/element.h"

#include <stdint.h>

struct dtype {
    char kind; /* b, i, u, f or c; S or U for strings, which only a word source reads */
    int size;  /* bytes; for c, both parts */
    bool swapped;
};

/* From a name or a code: "float32", ">f8". False when it is not a numeric type. */
bool dtype_parse(const char *text, struct dtype *dtype);
const char *dtype_name(struct dtype dtype);

struct dtype dtype_of(enum element type);
/* The narrowest element type that holds its values. */
enum element dtype_element(struct dtype dtype);
/* Whether it is that element type, bit for bit. */
bool dtype_is_native(struct dtype dtype);

/* To doubles, two for each complex number. `from` need not be aligned. */
void dtype_decode(struct dtype dtype, const void *from, int64_t count, double *to);

#endif
