/* Usage: peer_mumps metis|pord [definite] MATRIX
 * Solves for ones by calling MUMPS directly. Prints what peer_spqr prints. */
#include "poisson.h"

#include "base/meter.h"

#include <dmumps_c.h>
#include <metis.h>
#include <stdio.h>
#include <string.h>

enum { WORLD = -987654, GIVEN_ORDERING = 1, PORD = 4 };

static int *new_ints(int64_t count)
{
    int *ints = calloc(count, sizeof *ints);
    if (!ints)
        exit(EXIT_FAILURE);
    return ints;
}

static int *metis_places(const struct csr *matrix)
{
    int nodes = (int)matrix->rows, *starts = new_ints(nodes + 1), *edges = new_ints(matrix->nnz);
    int *order = new_ints(nodes), *places = new_ints(nodes), count = 0;
    for (int row = 0; row < nodes; starts[++row] = count)
        for (int64_t entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++)
            if (matrix->columns[entry] != row)
                edges[count++] = matrix->columns[entry];
    METIS_NodeND(&nodes, starts, edges, NULL, NULL, order, places);
    for (int row = 0; row < nodes; row++)
        places[row]++;
    free(starts);
    free(edges);
    free(order);
    return places;
}

static double run(DMUMPS_STRUC_C *mumps, int job)
{
    mumps->job = job;
    dmumps_c(mumps);
    if (mumps->infog[0] < 0)
        exit(EXIT_FAILURE);
    return meter_now();
}

int main(int argc, char **argv)
{
    static DMUMPS_STRUC_C mumps = {.par = 1, .comm_fortran = WORLD};
    struct csr matrix = peer_matrix(argv[argc - 1]);
    mumps.sym = argc > 3;
    double began = run(&mumps, -1);
    mumps.icntl[3] = 0;
    mumps.perm_in = strcmp(argv[1], "metis") ? NULL : metis_places(&matrix);
    mumps.icntl[6] = mumps.perm_in ? GIVEN_ORDERING : PORD;
    mumps.n = (int)matrix.rows;
    mumps.irn = new_ints(matrix.nnz);
    mumps.jcn = matrix.columns;
    mumps.a = matrix.values;
    mumps.rhs = (double *)new_ints(2 * matrix.rows);
    for (int row = 0; row < mumps.n; row++) {
        mumps.rhs[row] = 1;
        for (int64_t entry = matrix.starts[row]; entry < matrix.starts[row + 1]; entry++) {
            if (mumps.sym && matrix.columns[entry] > row)
                break;
            mumps.irn[mumps.nnz] = row + 1;
            mumps.jcn[mumps.nnz] = matrix.columns[entry] + 1;
            mumps.a[mumps.nnz++] = mumps.a[entry];
        }
    }
    double analysed = run(&mumps, 1), factored = run(&mumps, 2);
    run(&mumps, 3);
    printf("%g %g %g\n", analysed - began, factored - analysed, mumps.rinfog[2]);
    return EXIT_SUCCESS;
}
