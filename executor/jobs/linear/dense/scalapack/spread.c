#include "jobs/linear/dense/scalapack/spread.h"

#include "base/sizes.h"

struct grid grid_squarest(int ranks, int rank)
{
    int rows = 1;
    for (int divisor = 2; divisor <= ranks / divisor; divisor++)
        if (ranks % divisor == 0)
            rows = divisor;
    int cols = ranks / rows;
    return (struct grid){.rows = rows, .cols = cols, .row = rank / cols, .col = rank % cols};
}

int64_t most_dealt(int64_t count, int64_t block, int places)
{
    int64_t round = block * places;
    return count / round * block + min64(count % round, block);
}

static void exchange(struct spread spread, struct view whole, bool takes)
{
    const struct grid *grid = spread.grid;
    int64_t height = spread.block_rows, width = spread.block_cols;
    for (int64_t j = grid->col; j * width < spread.cols; j += grid->cols)
        for (int64_t i = grid->row; i * height < spread.rows; i += grid->rows) {
            int64_t rows = min64(height, spread.rows - i * height);
            int64_t cols = min64(width, spread.cols - j * width);
            struct view there = view_block(whole, i * height, j * width, rows, cols);
            struct view here = view_block(spread.local, i / grid->rows * height,
                                          j / grid->cols * width, rows, cols);
            view_copy(takes ? here : there, takes ? there : here);
        }
}

void spread_take(struct spread to, struct view whole)
{
    exchange(to, whole, true);
}

void spread_put(struct view whole, struct spread from)
{
    exchange(from, whole, false);
}

bool spread_find_diagonal(struct spread spread, int64_t index, int64_t *row, int64_t *col)
{
    const struct grid *grid = spread.grid;
    int64_t size = spread.block_rows, block = index / size;
    *row = block / grid->rows * size + index % size;
    *col = block / grid->cols * size + index % size;
    return block % grid->rows == grid->row && block % grid->cols == grid->col;
}
