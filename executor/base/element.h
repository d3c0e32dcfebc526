/* The four element types, BLAS's s, d, c and z. */
#ifndef MATFIT_BASE_ELEMENT_H
#define MATFIT_BASE_ELEMENT_H

#include <float.h>
#include <stdbool.h>
#include <stddef.h>

/* Stored in files: never renumber. */
enum element { REAL32 = 0, REAL64 = 1, COMPLEX64 = 2, COMPLEX128 = 3 };

static inline bool element_is_complex(enum element type)
{
    return type >= COMPLEX64;
}

static inline bool element_is_double(enum element type)
{
    return type == REAL64 || type == COMPLEX128;
}

static inline enum element element_of(bool is_complex, bool is_double)
{
    return (enum element)(2 * is_complex + is_double);
}

static inline size_t element_size(enum element type)
{
    return (size_t)4 << (element_is_complex(type) + element_is_double(type));
}

static inline double element_epsilon(enum element type)
{
    return element_is_double(type) ? DBL_EPSILON : FLT_EPSILON;
}

/* NumPy's names. */
static inline const char *element_name(enum element type)
{
    static const char *const names[] = {"float32", "float64", "complex64", "complex128"};
    return names[type];
}

#endif
