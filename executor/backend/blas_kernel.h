/* OpenBLAS falls back to its slowest kernel on a processor newer than itself. */
#ifndef MATFIT_BACKEND_BLAS_KERNEL_H
#define MATFIT_BACKEND_BLAS_KERNEL_H

#include <stdbool.h>

/* Before OpenBLAS loads: names a kernel from the instruction set. One that the user named stands.
 */
void blas_kernel_choose(void);

/* Whether the kernel in the CPU device's name leaves this processor's vector units unused. */
bool blas_kernel_is_behind(const char *name);

#define SERIAL_BLAS_FIX                                                                            \
    "install the threaded OpenBLAS (libopenblas0-pthread, openblas-threads), or build matfit "     \
    "with OPENBLAS_LIBS naming one"

#endif
