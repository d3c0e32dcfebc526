/* The sparse generators: symmetric matrices whose rows follow one stencil. */
#include "matrix/generators/generators.h"

#include "base/arrays.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"

#include <stdlib.h>

enum { MAX_STENCIL = 2 * MAX_OFFSETS + 1, MAX_GRID = 1290, SHUFFLE_ROUNDS = 4 };

struct stencil {
    struct source source;
    struct input_spec input;
    int half_bits; /* of the shuffle's domain */
};

struct entry {
    int64_t col; /* first, for compare_int64 */
    double value;
};

/* A Feistel network, walked until it lands in range: a permutation that needs no table. */
static int64_t shuffle(const struct stencil *stencil, int64_t index, bool inverse)
{
    if (!stencil->input.permute)
        return index;
    uint64_t mask = ((uint64_t)1 << stencil->half_bits) - 1;
    do {
        uint64_t half[2] = {index & mask, index >> stencil->half_bits};
        for (int step = 0; step < SHUFFLE_ROUNDS; step++) {
            int round = inverse ? SHUFFLE_ROUNDS - 1 - step : step;
            uint64_t key = random_bits(stencil->input.seed, round);
            half[round & 1] ^= random_bits(key, half[~round & 1]) & mask;
        }
        index = (int64_t)(half[1] << stencil->half_bits | half[0]);
    } while (index >= stencil->source.info.rows);
    return index;
}

static int diagonals_neighbours(const struct input_spec *input, int64_t row, struct entry *entries)
{
    int count = 0;
    for (int i = 0; i < input->offset_count; i++) {
        if (input->offsets[i] <= row)
            entries[count++] = (struct entry){row - input->offsets[i], 1};
        if (input->offsets[i] < input->rows - row)
            entries[count++] = (struct entry){row + input->offsets[i], 1};
    }
    return count;
}

static int poisson_neighbours(const struct input_spec *input, int64_t row, struct entry *entries)
{
    int count = 0;
    int64_t step = 1;
    for (int axis = 0; axis < 3; axis++, step *= input->grid) {
        int64_t place = row / step % input->grid;
        if (place > 0)
            entries[count++] = (struct entry){row - step, -1};
        if (place < input->grid - 1)
            entries[count++] = (struct entry){row + step, -1};
    }
    return count;
}

static double diagonal_value(const struct input_spec *input)
{
    return input->has_diagonal ? input->diagonal : input->generate == GENERATE_POISSON ? 6 : 1;
}

static int row_entries(const struct stencil *stencil, int64_t row, struct entry *entries)
{
    const struct input_spec *input = &stencil->input;
    int64_t natural = shuffle(stencil, row, true);
    int count = input->generate == GENERATE_POISSON ? poisson_neighbours(input, natural, entries)
                                                    : diagonals_neighbours(input, natural, entries);
    for (int i = 0; i < count; i++)
        entries[i].col = shuffle(stencil, entries[i].col, false);
    entries[count++] = (struct entry){row, diagonal_value(input)};
    qsort(entries, count, sizeof *entries, compare_int64);
    return count;
}

static int read_sparse(const struct source *source, int64_t row, struct sparse_rows *to,
                       void *buffer)
{
    (void)buffer;
    struct view values = view_of(to->values, to->type, to->max_nnz, 1);
    int64_t nnz = to->starts[0] = 0;
    for (to->rows = 0; to->rows < min64(to->max_rows, source->info.rows - row);) {
        struct entry entries[MAX_STENCIL];
        int count = row_entries((const struct stencil *)source, row + to->rows, entries);
        if (nnz + count > to->max_nnz)
            break;
        for (int i = 0; i < count; i++, nnz++) {
            to->columns[nnz] = (int32_t)entries[i].col;
            view_set(values, nnz, 0, entries[i].value);
        }
        to->starts[++to->rows] = nnz;
    }
    return STATUS_OK;
}

/* The matrix is symmetric, so each column of `to` is part of one row either way. */
static int read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    (void)buffer;
    int64_t first_line = transposed ? row : col, first_entry = transposed ? col : row;
    view_zero(to);
    for (int64_t line = 0; line < to.cols; line++) {
        struct entry entries[MAX_STENCIL];
        int count = row_entries((const struct stencil *)source, first_line + line, entries);
        for (int i = 0; i < count; i++)
            if (entries[i].col >= first_entry && entries[i].col < first_entry + to.rows)
                view_set(to, entries[i].col - first_entry, line, entries[i].value);
    }
    return STATUS_OK;
}

static struct matrix_info square_info(int64_t order, int64_t nnz, int64_t stencil_size)
{
    return (struct matrix_info){.rows = order,
                                .cols = order,
                                .nnz = nnz,
                                .max_row_nnz = min64(stencil_size, order),
                                .type = REAL64,
                                .order = BY_ROWS,
                                .sparse = true,
                                .generated = true,
                                .read_cpu_seconds = 3e-8 * (double)nnz};
}

static int describe_diagonals(const struct input_spec *input, struct matrix_info *info)
{
    if (input->rows < 1 || input->rows > INT32_MAX)
        return fail(STATUS_INPUT, "%s: the diagonals generator needs %s.rows, from 1 to %d",
                    input->place, input->key, INT32_MAX);
    if (input->cols && input->cols != input->rows)
        return fail(STATUS_INPUT, "%s: the diagonals generator is square; remove %s.cols",
                    input->place, input->key);
    int64_t nnz = input->rows;
    for (int i = 0; i < input->offset_count; i++) {
        bool repeated = false;
        for (int earlier = 0; earlier < i; earlier++)
            repeated |= input->offsets[earlier] == input->offsets[i];
        if (repeated || input->offsets[i] < 1)
            return fail(STATUS_INPUT, "%s: %s.offsets must be positive and distinct, unlike %jd",
                        input->place, input->key, (intmax_t)input->offsets[i]);
        nnz += 2 * max64(input->rows - input->offsets[i], 0);
    }
    *info = square_info(input->rows, nnz, 2 * input->offset_count + 1);
    return STATUS_OK;
}

static int describe_poisson(const struct input_spec *input, struct matrix_info *info)
{
    int64_t grid = input->grid;
    if (grid < 1 || grid > MAX_GRID)
        return fail(STATUS_INPUT, "%s: the poisson generator needs %s.grid, from 1 to %d",
                    input->place, input->key, MAX_GRID);
    *info = square_info(grid * grid * grid, grid * grid * (7 * grid - 6), 7);
    return STATUS_OK;
}

static int describe(const struct input_spec *input, struct matrix_info *info)
{
    return (input->generate == GENERATE_POISSON ? describe_poisson : describe_diagonals)(input,
                                                                                         info);
}

static int open_stencil(const struct input_spec *input, struct arena *arena, struct source **matrix,
                        struct source **target)
{
    static const struct source_ops ops = {.read_block = read_block, .read_sparse = read_sparse};
    (void)target;
    struct stencil made = {{.ops = &ops, .name = input->key}, *input, 1};
    TRY(describe(input, &made.source.info));
    while ((int64_t)1 << 2 * made.half_bits < made.source.info.rows)
        made.half_bits++;
    return arena->counting ? STATUS_OK : source_create(matrix, &made, sizeof made);
}

const struct generator stencil_generator = {describe, open_stencil};
