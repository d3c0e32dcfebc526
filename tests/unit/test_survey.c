/* The fill that a survey extrapolates from a part of a graph, beside what it counts on all of it.
 */
#include "base/sizes.h"
#include "jobs/linear/sparse/analysis.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { MOST_ROW_ENTRIES = 9 };

/* Cubes of the 7-point stencil, and then a chain that hangs from the last. */
struct cubes {
    struct source source;
    int64_t side, count, chain;
    bool is_periodic;
};

static int ascending(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

static int64_t list_row(const struct cubes *self, int64_t row, int32_t *columns)
{
    int64_t side = self->side, solid = self->count * side * side * side, count = 0;
    int64_t strides[] = {1, side, side * side};
    columns[count++] = (int32_t)row;
    if (row >= solid)
        columns[count++] = (int32_t)(row - 1);
    if (row >= solid - 1 && row + 1 < solid + self->chain)
        columns[count++] = (int32_t)(row + 1);
    for (int axis = 0; row < solid && axis < 3; axis++) {
        int64_t at = row / strides[axis] % side;
        for (int64_t to = at - 1; to <= at + 1; to += 2)
            if (self->is_periodic || (to >= 0 && to < side))
                columns[count++] = (int32_t)(row + ((to + side) % side - at) * strides[axis]);
    }
    qsort(columns, count, sizeof *columns, ascending);
    return count;
}

static int read_rows(const struct source *source, int64_t row, struct sparse_rows *to, void *buffer)
{
    (void)buffer;
    int64_t nnz = to->starts[0] = 0;
    for (to->rows = 0; to->rows < min64(to->max_rows, source->info.rows - row) &&
                       nnz + MOST_ROW_ENTRIES <= to->max_nnz;
         to->starts[++to->rows] = nnz)
        nnz += list_row((const struct cubes *)source, row + to->rows, to->columns + nnz);
    for (int64_t entry = 0; entry < nnz; entry++)
        ((double *)to->values)[entry] = 1;
    return 0;
}

static struct analysis survey(struct cubes cubes, uint64_t bytes)
{
    static const struct source_ops ops = {.read_sparse = read_rows};
    int64_t rows = cubes.count * cubes.side * cubes.side * cubes.side + cubes.chain, nnz = 0;
    for (int64_t row = 0; row < rows; row++)
        nnz += list_row(&cubes, row, (int32_t[MOST_ROW_ENTRIES]){0});
    cubes.source = (struct source){
        &ops, {rows, rows, nnz, MOST_ROW_ENTRIES, .type = REAL64, .sparse = true}, .name = "cubes"};
    struct spec spec = {.job = JOB_LU};
    struct inputs inputs = {.matrix = {.source = &cubes.source, .info = cubes.source.info}};
    struct job job = {&spec, &inputs, .type = REAL64, rows, rows};
    struct sparse_model model;
    assert_int_equal(analysis_survey(&model, &job, "/tmp", bytes), 0);
    return model.analysis;
}

static void expect_near(struct analysis part, struct analysis whole)
{
    assert_int_not_equal(part.factor_entries, whole.factor_entries);
    assert_in_range(100 * part.factor_entries / whole.factor_entries, 67, 150);
    assert_in_range(100 * part.front_cols / whole.front_cols, 75, 150);
}

static void fill_grows_only_within_a_component(void **state)
{
    (void)state;
    struct cubes cubes = {.side = 24, .count = 6};
    expect_near(survey(cubes, 3 * MIB), survey(cubes, 100 * MIB));
}

static void a_solid_is_found_among_wires(void **state)
{
    (void)state;
    struct cubes solid = {.side = 36, .count = 1}, wired = solid;
    wired.chain = 60000;
    expect_near(survey(wired, 3 * MIB), survey(solid, 100 * MIB));
}

static void a_periodic_mesh_gets_its_second_cut(void **state)
{
    (void)state;
    struct cubes torus = {.side = 34, .count = 1, .is_periodic = true};
    expect_near(survey(torus, 3 * MIB), survey(torus, 100 * MIB));
}

static void what_peeling_leaves_is_counted_whole(void **state)
{
    (void)state;
    struct cubes wired = {.side = 14, .count = 1, .chain = 100000};
    struct analysis peeled = survey(wired, 3 * MIB), whole = survey(wired, 100 * MIB);
    assert_in_range(100 * peeled.factor_entries / whole.factor_entries, 95, 105);
    assert_in_range(100 * peeled.front_cols / whole.front_cols, 90, 110);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fill_grows_only_within_a_component),
        cmocka_unit_test(a_solid_is_found_among_wires),
        cmocka_unit_test(a_periodic_mesh_gets_its_second_cut),
        cmocka_unit_test(what_peeling_leaves_is_counted_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
