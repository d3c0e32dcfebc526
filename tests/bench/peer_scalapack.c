/* peer_scalapack ORDER BLOCK: prints the seconds that pdgetrf takes on a row of ranks. */
#include "base/random.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int cols);
int numroc_(int *count, int *block, int *place, int *first_place, int *places);
void pdgetrf_(int *rows, int *cols, double *a, int *row, int *col, int *descriptor, int *pivots,
              int *info);

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int order = (int)strtol(argv[1], NULL, 10), block = (int)strtol(argv[2], NULL, 10);
    int rank, ranks, context, info, first = 1;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    Cblacs_get(-1, 0, &context);
    Cblacs_gridinit(&context, "Row", 1, ranks);

    size_t entries = (size_t)order * numroc_(&order, &block, &rank, &(int){0}, &ranks);
    double *matrix = malloc(entries * sizeof *matrix);
    int *pivots = malloc((order + block) * sizeof *pivots);
    if (!matrix || !pivots)
        abort();
    for (size_t i = 0; i < entries; i++)
        matrix[i] = 2 * random_unit(rank, i) - 1;

    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    pdgetrf_(&order, &order, matrix, &first, &first,
             (int[]){1, context, order, order, block, block, 0, 0, order}, pivots, &info);
    if (!rank)
        printf("%f\n", MPI_Wtime() - began);
    free(matrix);
    free(pivots);
    MPI_Finalize();
    return info != 0;
}
