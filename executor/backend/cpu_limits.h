#ifndef MATFIT_BACKEND_CPU_LIMITS_H
#define MATFIT_BACKEND_CPU_LIMITS_H

enum {
    /* OpenBLAS's hidden buffers grow with the columns of a call, so wider ones are split. */
    WIDEST_CALL = 2048,
    /* Each of a team's threads has such buffers to itself. */
    WIDEST_TEAM_CALL = 256,
    /* Columns eliminated together when a triangle absorbs rows. */
    ABSORB_NARROW_BLOCK = 16,
    ABSORB_WIDE_BLOCK = 128,
    ABSORB_CACHE_BYTES = 1 << 20,
    /* Up to so many columns of doubles are absorbed without BLAS. */
    ABSORB_THIN_COLS = 64,
    /* trsm runs at a third of gemm's rate, so a larger triangle is halved. */
    LARGEST_TRIANGLE = 32,
};

#endif
