/* Loops over one column, real or complex. panel.c includes this once for each REAL. */

/* x^H y */
VECTORIZED static double complex TYPED(dot)(struct view column, const void *other)
{
    const REAL *x = column.data, *y = other;
    REAL real = 0, imaginary = 0;
    if (!element_is_complex(column.type)) {
#pragma omp simd reduction(+ : real) simdlen(16)
        for (int64_t i = 0; i < column.rows; i++)
            real += x[i] * y[i];
        return real;
    }
#pragma omp simd reduction(+ : real, imaginary)
    for (int64_t i = 0; i < column.rows; i++) {
        real += x[2 * i] * y[2 * i] + x[2 * i + 1] * y[2 * i + 1];
        imaginary += x[2 * i] * y[2 * i + 1] - x[2 * i + 1] * y[2 * i];
    }
    return real + I * imaginary;
}

/* y = a y + b x */
VECTORIZED static void TYPED(combine)(struct view column, double complex a, double complex b,
                                      const void *other)
{
    REAL *y = column.data, a_real = creal(a), a_imaginary = cimag(a);
    const REAL *x = other, b_real = creal(b), b_imaginary = cimag(b);
    if (!element_is_complex(column.type)) {
#pragma omp simd
        for (int64_t i = 0; i < column.rows; i++)
            y[i] = a_real * y[i] + b_real * x[i];
        return;
    }
#pragma omp simd
    for (int64_t i = 0; i < column.rows; i++) {
        REAL real = a_real * y[2 * i] - a_imaginary * y[2 * i + 1] + b_real * x[2 * i] -
                    b_imaginary * x[2 * i + 1];
        y[2 * i + 1] = a_real * y[2 * i + 1] + a_imaginary * y[2 * i] + b_real * x[2 * i + 1] +
                       b_imaginary * x[2 * i];
        y[2 * i] = real;
    }
}
