#include "base/sizes.h"
#include "base/status.h"
#include "matrix/generators/generators.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <xxhash.h>

#undef fail
#include <cmocka.h>

enum { ROWS = 1001, COLS = 300, CLASSES = 20 };

static struct arena arena;
static struct source *matrix, *target;
static double dense[ROWS][COLS], values[ROWS * COLS];
static int32_t columns[ROWS * COLS], labels[ROWS];
static int64_t starts[ROWS + 1];

static void open_with(double density)
{
    struct input_spec input = {
        .key = "X", .rows = ROWS, .cols = COLS, .classes = CLASSES, .density = density, .seed = 7};
    arena_init_real(&arena, NULL, 0);
    assert_int_equal(classes_generator.open(&input, &arena, &matrix, &target), STATUS_OK);
    assert_int_equal(
        source_read_block(matrix, 0, 0, view_of(dense, REAL64, COLS, ROWS), true, NULL), 0);
    assert_int_equal(source_read_labels(target, 0, ROWS, labels, NULL), STATUS_OK);
}

static void close_both(void)
{
    source_close(&matrix);
    source_close(&target);
    arena_release(&arena);
}

static void any_chunks_give_the_described_matrix(void **state)
{
    (void)state;
    static const double densities[] = {0.001, 0.0333, 0.5, 0.999};
    for (size_t each = 0; each < COUNT_OF(densities); each++) {
        open_with(densities[each]);
        struct sparse_rows part = {37,    2 * matrix->info.max_row_nnz, REAL64, 0, starts, columns,
                                   values};
        int64_t nnz = 0;
        for (int64_t first = 0; first < ROWS; first += part.rows) {
            assert_int_equal(source_read_sparse(matrix, first, &part, NULL), STATUS_OK);
            for (int64_t row = 0; row < part.rows; row++) {
                int32_t label;
                source_read_labels(target, first + row, 1, &label, NULL);
                assert_int_equal(label, labels[first + row]);
                assert_in_range(label, 0, CLASSES - 1);
                assert_in_range(starts[row + 1] - starts[row], 0, matrix->info.max_row_nnz);
                for (int64_t at = starts[row]; at < starts[row + 1]; at++, nnz++) {
                    assert_in_range(columns[at], at > starts[row] ? columns[at - 1] + 1 : 0,
                                    COLS - 1);
                    assert_true(values[at] > 1 && values[at] < 5);
                    assert_true(values[at] == dense[first + row][columns[at]]);
                }
            }
        }
        assert_int_equal(nnz, matrix->info.nnz);
        assert_true(fabs((double)nnz - densities[each] * ROWS * COLS) <= 1);
        close_both();
    }
}

/* Specs name seeds, so these must hold in every version and on every processor. */
static void a_seed_always_gives_the_same_data(void **state)
{
    (void)state;
    open_with(0.05);
    assert_int_equal(XXH3_64bits(dense, sizeof dense), 0xc6e52542a3c957e6);
    assert_int_equal(XXH3_64bits(labels, sizeof labels), 0x7e3cb7e6558c63fc);
    close_both();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_chunks_give_the_described_matrix),
        cmocka_unit_test(a_seed_always_gives_the_same_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
