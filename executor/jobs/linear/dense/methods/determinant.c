#include "jobs/linear/dense/methods/determinant.h"

#include "base/status.h"

#include <complex.h>

double complex determinant_logarithm(const struct dense_shape *shape, struct view diagonal)
{
    double complex sign = 1;
    double sum = 0;
    for (int64_t col = 0; col < diagonal.cols; col++) {
        double complex pivot = view_get(diagonal, 0, col);
        sum += creal(clog(pivot));
        sign *= pivot / cabs(pivot);
    }
    return shape->method->is_hermitian ? 2 * sum : sum + I * carg(sign);
}

int determinant_gather(const struct dense_shape *shape, double complex logarithm,
                       struct ranks *ranks, struct determinant *determinant)
{
    TRY(ranks_sum(ranks, &logarithm, 1, COMPLEX128));
    double complex sign = cexp(I * cimag(logarithm));
    *determinant = (struct determinant){creal(logarithm), shape->adjoint ? conj(sign) : sign,
                                        .has_inertia = shape->method->is_hermitian};
    return STATUS_OK;
}
