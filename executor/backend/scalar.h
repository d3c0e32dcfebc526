/* A real number as BLAS takes a scalar of any element type: by address. */
#ifndef MATFIT_BACKEND_SCALAR_H
#define MATFIT_BACKEND_SCALAR_H

#include "base/element.h"

union scalar {
    _Alignas(16) double doubles[2];
    float singles[2];
};

static inline union scalar scalar_of(enum element type, double value)
{
    return element_is_double(type) ? (union scalar){.doubles = {value, 0}}
                                   : (union scalar){.singles = {(float)value, 0}};
}

#endif
