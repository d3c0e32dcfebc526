/* Usage: peer_cholmod MATRIX
 * Solves for ones by CHOLMOD, with its own choice of ordering. Prints what peer_spqr prints.
 * Its supernodal method is GPL: only this program links it. */
#include "poisson.h"

#include "base/meter.h"

#include <cholmod.h>

int main(int argc, char **argv)
{
    struct csr given = peer_matrix(argv[argc - 1]);
    int *starts = calloc(given.rows + 1, sizeof *starts);
    for (int64_t row = 0; starts && row <= given.rows; row++)
        starts[row] = (int)given.starts[row];
    cholmod_sparse matrix = {given.rows,    given.cols,        given.nnz,   starts,
                             given.columns, .x = given.values, .stype = 1,  CHOLMOD_INT,
                             CHOLMOD_REAL,  CHOLMOD_DOUBLE,    .sorted = 1, .packed = 1};
    cholmod_common common;
    cholmod_start(&common);
    double began = meter_now();
    cholmod_factor *factor = cholmod_analyze(&matrix, &common);
    double analysed = meter_now();
    cholmod_factorize(&matrix, factor, &common);
    double factored = meter_now();
    cholmod_dense *b = cholmod_ones(given.rows, 1, CHOLMOD_REAL, &common);
    bool solved = cholmod_solve(CHOLMOD_A, factor, b, &common);
    printf("%g %g %g\n", analysed - began, factored - analysed, common.fl);
    free(starts);
    return solved ? EXIT_SUCCESS : EXIT_FAILURE;
}
