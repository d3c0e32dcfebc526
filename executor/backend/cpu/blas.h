/* OpenBLAS's Fortran entry points, as tables indexed by element type. They take every scalar by
 * address, so one signature serves all four types. */
#ifndef MATFIT_BACKEND_CPU_BLAS_H
#define MATFIT_BACKEND_CPU_BLAS_H

#include "base/view.h"

#define BLAS_TABLE(name, ...)                                                                      \
    typedef void name##_routine(__VA_ARGS__);                                                      \
    extern name##_routine s##name##_, d##name##_, c##name##_, z##name##_;                          \
    static name##_routine *const blas_##name[]                                                     \
        __attribute__((unused)) = {s##name##_, d##name##_, c##name##_, z##name##_}

typedef const int *count_in;
typedef const char *letter_in;

BLAS_TABLE(gemm, letter_in, letter_in, count_in, count_in, count_in, const void *, const void *,
           count_in, const void *, count_in, const void *, void *, count_in);
BLAS_TABLE(gemv, letter_in, count_in, count_in, const void *, const void *, count_in, const void *,
           count_in, const void *, void *, count_in);
BLAS_TABLE(trsm, letter_in, letter_in, letter_in, letter_in, count_in, count_in, const void *,
           const void *, count_in, void *, count_in);
BLAS_TABLE(trsv, letter_in, letter_in, letter_in, count_in, const void *, count_in, void *,
           count_in);
BLAS_TABLE(laswp, count_in, void *, count_in, count_in, count_in, const int *, count_in);
BLAS_TABLE(potrf, letter_in, count_in, void *, count_in, int *);
BLAS_TABLE(geqrt3, count_in, count_in, void *, count_in, void *, count_in, int *);
BLAS_TABLE(tpqrt, count_in, count_in, count_in, count_in, void *, count_in, void *, count_in,
           void *, count_in, void *, int *);

BLAS_TABLE(larfg, count_in, void *, void *, count_in, void *);
BLAS_TABLE(axpy, count_in, const void *, const void *, count_in, void *, count_in);
BLAS_TABLE(scal, count_in, const void *, void *, count_in);
typedef int iamax_routine(count_in, const void *, count_in);
extern iamax_routine isamax_, idamax_, icamax_, izamax_;
static iamax_routine *const blas_iamax[]
    __attribute__((unused)) = {isamax_, idamax_, icamax_, izamax_};
double ddot_(count_in, const void *, count_in, const void *, count_in);
float sdot_(count_in, const void *, count_in, const void *, count_in);

void openblas_set_num_threads(int threads);
char *openblas_get_corename(void);
char *openblas_get_config(void);
int openblas_get_parallel(void);

#define COUNT(value) (&(int){(int)(value)})
#define MATRIX(view) (view).data, COUNT((view).stride)

#endif
