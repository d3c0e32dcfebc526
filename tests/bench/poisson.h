/* The sparse peers' matrix: the Poisson one from matfit's own generator, or a file's. */
#ifndef MATFIT_TESTS_BENCH_POISSON_H
#define MATFIT_TESTS_BENCH_POISSON_H

#include "jobs/linear/sparse/share.h"
#include "matrix/generators/generators.h"

#include <stdio.h>
#include <stdlib.h>

static inline struct csr poisson_matrix(const char *grid)
{
    static struct arena arena;
    struct input_spec input = {.generate = GENERATE_POISSON, .grid = strtol(grid, NULL, 10)};
    struct source *source;
    arena_init_real(&arena, NULL, 0);
    if (stencil_generator.open(&input, &arena, &source, NULL))
        exit(EXIT_FAILURE);
    const struct matrix_info *info = &source->info;
    struct csr matrix =
        csr_take(&arena, "A", REAL64, info->rows, info->cols, info->nnz, info->max_row_nnz, true);
    if (arena.status || share_read(&matrix, source, NULL, NULL, &(uint64_t){0}))
        exit(EXIT_FAILURE);
    return matrix;
}

/* A grid's side, or a file of the order, the number of entries, and the three arrays. */
static inline struct csr peer_matrix(const char *name)
{
    static struct arena arena;
    int64_t sizes[2];
    FILE *file = fopen(name, "r");
    if (!file || fread(sizes, sizeof sizes, 1, file) < 1)
        return poisson_matrix(name);
    arena_init_real(&arena, NULL, 0);
    struct csr matrix = csr_take(&arena, "A", REAL64, sizes[0], sizes[0], sizes[1], 0, true);
    if (arena.status || !fread(matrix.starts, (matrix.rows + 1) * sizeof(int64_t), 1, file) ||
        !fread(matrix.columns, matrix.nnz * sizeof(int32_t), 1, file) ||
        !fread(matrix.values, matrix.nnz * sizeof(double), 1, file))
        exit(EXIT_FAILURE);
    fclose(file);
    return matrix;
}

#endif
