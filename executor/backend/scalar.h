/* A number as BLAS takes a scalar of any element type: by address. */
#ifndef MATFIT_BACKEND_SCALAR_H
#define MATFIT_BACKEND_SCALAR_H

#include "base/element.h"

#include <complex.h>

union scalar {
    _Alignas(16) double doubles[2];
    float singles[2];
};

static inline union scalar scalar_of(enum element type, double complex value)
{
    return element_is_double(type)
               ? (union scalar){.doubles = {creal(value), cimag(value)}}
               : (union scalar){.singles = {(float)creal(value), (float)cimag(value)}};
}

#endif
