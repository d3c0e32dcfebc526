/* Usage: peer_spqr GRID
 * Solves the Poisson problem by SuiteSparseQR, without Q and ordered by METIS. Prints the seconds
 * of analysis and of factoring, and the flops. SPQR is GPL: only this program links it. */
#include "poisson.h"

#include <SuiteSparseQR_C.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    struct csr given = poisson_matrix(argv[argc - 1]);
    cholmod_common common;
    cholmod_l_start(&common);
    cholmod_sparse *matrix = cholmod_l_allocate_sparse(given.rows, given.cols, given.nnz, 1, 1, 0,
                                                       CHOLMOD_REAL, &common);
    for (int64_t row = 0; row <= given.rows; row++)
        ((SuiteSparse_long *)matrix->p)[row] = given.starts[row];
    for (int64_t entry = 0; entry < given.nnz; entry++) {
        ((SuiteSparse_long *)matrix->i)[entry] = given.columns[entry];
        ((double *)matrix->x)[entry] = ((double *)given.values)[entry];
    }
    cholmod_dense *b = cholmod_l_ones(given.rows, 1, CHOLMOD_REAL, &common);
    cholmod_dense *x =
        SuiteSparseQR_C_backslash(SPQR_ORDERING_METIS, SPQR_NO_TOL, matrix, b, &common);
    if (!x)
        return EXIT_FAILURE;
    printf("%g %g %g\n", common.SPQR_analyze_time, common.SPQR_factorize_time,
           common.SPQR_flopcount);
    return EXIT_SUCCESS;
}
