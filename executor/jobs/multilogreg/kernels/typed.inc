/* The kernels for one precision: REAL, with WHOLE the integer of its size. */
#define LANES ((int64_t)(VECTOR_BYTES / sizeof(REAL)))
#define VECTOR TYPED(vector)
#define BITS TYPED(bits)
typedef REAL VECTOR __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef WHOLE BITS __attribute__((vector_size(VECTOR_BYTES)));

#include "jobs/multilogreg/kernels/products.inc"
#include "jobs/multilogreg/kernels/residuals.inc"

#undef BITS
#undef VECTOR
#undef LANES
#undef TYPED
#undef WHOLE
#undef REAL
