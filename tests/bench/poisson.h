/* The Poisson matrix for the sparse peers, from matfit's own generator. It is symmetric, so its
 * rows are its columns too. */
#ifndef MATFIT_TESTS_BENCH_POISSON_H
#define MATFIT_TESTS_BENCH_POISSON_H

#include "jobs/linear/sparse/csr.h"
#include "matrix/generators/generators.h"

#include <stdlib.h>

static inline struct csr poisson_matrix(const char *grid)
{
    static struct arena arena;
    struct input_spec input = {.generate = GENERATE_POISSON, .grid = strtol(grid, NULL, 10)};
    struct source *source;
    arena_init_real(&arena, NULL, 0);
    if (poisson_generator.open(&input, &arena, &source, NULL))
        exit(EXIT_FAILURE);
    const struct matrix_info *info = &source->info;
    struct csr matrix =
        csr_take(&arena, "A", REAL64, info->rows, info->cols, info->nnz, info->max_row_nnz, true);
    if (arena.status || csr_read(&matrix, source, NULL))
        exit(EXIT_FAILURE);
    return matrix;
}

#endif
