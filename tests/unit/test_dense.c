/* The dense engine's files, arithmetic and geometry. */
#include "base/folder.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/panels/factor.h"
#include "jobs/linear/dense/panels/panel_file.h"

#include <complex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

struct bench {
    char folder[32], path[PATH_MAX];
    struct arena arena;
    struct packer packer;
};

static int set_up(void **state)
{
    static struct bench bench;
    bench = (struct bench){.folder = "/tmp/matfit-test-XXXXXX"};
    *state = &bench;
    failure_clear();
    arena_init_real(&bench.arena, NULL, 0);
    bench.packer.piece = arena_take(&bench.arena, IN_HOST, "pieces", 3 * PIECE_BYTES);
    return !mkdtemp(bench.folder) || path_join(bench.path, bench.folder, "panels") ||
           backend_open_cpu(3, &bench.packer.device);
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    arena_release(&bench->arena);
    return folder_remove(bench->folder);
}

static struct view random_view(struct bench *bench, enum element type, int64_t rows, int64_t cols,
                               uint64_t seed)
{
    struct view view = arena_take_view(&bench->arena, IN_HOST, "view", type, rows, cols);
    for (int64_t at = 0; at < rows * cols; at++)
        view_set(view, at % rows, at / rows,
                 random_unit(seed, at) - 0.5 + I * (random_unit(~seed, at) - 0.5));
    return view;
}

static double distance(struct view a, struct view b)
{
    double most = 0;
    for (int64_t at = 0; at < a.rows * a.cols; at++) {
        double gap =
            cabs(view_get(a, at % a.rows, at / a.rows) - view_get(b, at % a.rows, at / a.rows));
        most = gap <= most ? most : gap;
    }
    return most;
}

/* 32767 rows and the pivots fill a piece exactly, so the checksum gets a piece of its own. A
 * panel is written with another number of pieces in flight than it is read with. */
static void panels_round_trip_across_pieces(void **state)
{
    struct bench *bench = *state;
    const int64_t heights[] = {20, 32767, 40001, 140001};
    for (size_t trial = 0; trial < 2 * COUNT_OF(heights); trial++) {
        struct dense_shape shape =
            shape_cut(trial % 2 ? &panel_qr : &panel_lu, REAL64, heights[trial / 2], 19, 8);
        struct panel_file file = panel_file_of(&shape, 7, 0);
        assert_int_equal(panel_file_open(&file, bench->path, FILE_CREATE), STATUS_OK);
        for (int64_t panel = 0; panel < shape.panels; panel++) {
            struct view written =
                random_view(bench, REAL64, shape.height, shape_width(&shape, panel), panel);
            struct view read = random_view(bench, REAL64, shape.height, written.cols, 99);
            bench->packer.more = (int)(panel + 1) % 3;
            assert_int_equal(panel_file_write(&file, &bench->packer, panel, written), STATUS_OK);
            bench->packer.more = (int)(panel + 2) % 3;
            assert_int_equal(panel_file_read(&file, &bench->packer, panel, PART_LOWER, 0, read),
                             STATUS_OK);
            assert_int_equal(panel_file_read(&file, &bench->packer, panel, PART_UPPER, 0, read),
                             STATUS_OK);
            for (int index = 0; index < SEGMENT_COUNT; index++) {
                struct segment segment = shape_segment(&shape, panel, index);
                assert_true(distance(view_rows(written, segment.row, segment.rows),
                                     view_rows(read, segment.row, segment.rows)) == 0);
            }
        }
        file.identity++;
        assert_int_equal(panel_file_read(&file, &bench->packer, 0, PART_LOWER, 0,
                                         random_view(bench, REAL64, shape.height, 8, 0)),
                         STATUS_SYSTEM);
        file_close(&file.file);
    }
}

static void steps_invert_a_matrix_of_every_type(void **state)
{
    struct bench *bench = *state;
    struct device *cpu = bench->packer.device;
    for (int trial = 0; trial < 8; trial++) {
        enum element type = (enum element)(trial / 2);
        struct dense_shape shape = shape_cut(trial % 2 ? &panel_qr : &panel_lu, type, 45, 45, 20);
        struct view all = random_view(bench, type, shape.height, 47, 1),
                    rhs = view_block(all, 0, 45, 45, 2);
        struct view a = random_view(bench, type, 45, 45, 2), x = random_view(bench, type, 45, 2, 3);
        struct view products = random_view(bench, type, 40, 47, 4);
        struct panel panels[3];
        view_copy(view_block(all, 0, 0, 45, 45), a);
        cpu->ops->multiply(cpu, LANE_COMPUTE, 1, PLAIN, a, PLAIN, x, 0, rhs);
        for (int64_t index = 0; index < 3; index++) {
            int64_t end = shape_first_column(&shape, index + 1);
            panels[index] =
                (struct panel){&shape, index, view_cols(all, 20 * index, end - 20 * index), cpu};
            shape.method->factor(panels[index], LANE_COMPUTE, (struct workspace){0});
            panel_apply_lower(panels[index], PLAIN, view_cols(all, end, 47 - end), products);
        }
        for (int index = 2; index >= 0; index--)
            panel_apply_upper(panels[index], PLAIN, rhs);
        assert_true(distance(rhs, x) < 1e4 * element_epsilon(type));
    }
}

/* Stamps a panel's slot, and checks that whatever it overwrites has been waited for. */
static void occupy_slot(const struct panels *panels, int64_t panel, int64_t slab_first)
{
    struct place slot = panels_slot(panels, panel);
    struct view window = panels->devices[slot.device].window, view = slot.view;
    int64_t top = view.rows - view.stride, previous = panels->states[panel].previous;
    assert_true(top <= panel * panels->shape.width && previous < slab_first);
    assert_true(view_at(view, top, 0) >= window.data &&
                view_at(view, top, view.cols) <= view_at(window, 0, window.cols));
    for (int64_t col = 0; col < view.cols; col++)
        for (int64_t row = top; row < view.rows; row++) {
            assert_true(creal(view_get(view, row, col)) <= (double)previous + 1);
            view_set(view, row, col, (double)panel + 1);
        }
}

/* On any count of cards and nodes, packed or not. */
static void every_slab_fits_the_windows(void **state)
{
    struct bench *bench = *state;
    for (int trial = 0; trial < 2 * 4 * 3 * 7; trial++) {
        struct dense_shape shape =
            shape_cut(trial % 2 ? &panel_cholesky : &panel_lu, REAL32, 190, 190, 8);
        struct placement placement = {1, 1 + trial / 2 % 4, 1 + trial / 8 % 3, 1 + trial / 24,
                                      .rhs = 1};
        struct panels panels;
        placement.slots =
            min64(placement.slots, divide_up(placement_rounds(&shape, &placement), placement.gpus));
        panels_layout(&panels, shape, placement, &bench->arena);
        panels.rank = placement.nodes - 1;
        struct slab_walk walk = factor_walk(&shape, &placement);
        for (int64_t first = 0, end; first < shape.panels; first = end) {
            end = factor_slab_end(&walk, first);
            for (int64_t panel = first; panel < end; panel++)
                if (panels_owns(&panels, panel))
                    occupy_slot(&panels, panel, first);
        }
        arena_release(&bench->arena);
        arena_init_real(&bench->arena, NULL, 0);
    }
}

static void a_team_covers_each_product_once(void **state)
{
    static const int64_t sides[][2] = {{700, 1100}, {49, 513}, {0, 5},
                                       {3001, 9},   {1, 1},    {97, 2100}};
    struct bench *bench = *state;
    struct device *cpu = bench->packer.device;
    for (int team = 2; team < 20; team += 5) {
        struct gemm products[COUNT_OF(sides)];
        for (size_t at = 0; at < COUNT_OF(sides); at++) {
            int64_t rows = sides[at][0], cols = sides[at][1];
            products[at] = (struct gemm){1,
                                         1,
                                         PLAIN,
                                         ADJOINT,
                                         random_view(bench, REAL64, rows, 40, 1),
                                         random_view(bench, REAL64, cols, 40, 2),
                                         random_view(bench, REAL64, rows, cols, 3)};
        }
        cpu->ops->set_team(cpu, team);
        backend_multiply_all(cpu, LANE_COMPUTE, products, COUNT_OF(sides));
        cpu->ops->set_threads(cpu, 1);
        for (const struct gemm *each = products; each < products + COUNT_OF(sides); each++) {
            cpu->ops->multiply(cpu, LANE_COMPUTE, -1, PLAIN, each->a, ADJOINT, each->b, 1, each->c);
            assert_true(distance(each->c, random_view(bench, REAL64, each->c.rows, each->c.cols,
                                                      3)) < 1e-13);
        }
        arena_release(&bench->arena);
        arena_init_real(&bench->arena, NULL, 0);
    }
}

/* Factors the first 100 columns, and applies them to the rest both ways. */
static struct view eliminated(struct bench *bench, enum element type, int team)
{
    struct device *cpu = bench->packer.device;
    struct dense_shape shape = shape_cut(&panel_lu, type, 1700, 1700, 100);
    struct view all = random_view(bench, type, shape.height, 100 + 270, 7);
    struct panel panel = {&shape, 0, view_cols(all, 0, 100), cpu};
    cpu->ops->set_team(cpu, team);
    panel_lu.factor(panel, LANE_COMPUTE, (struct workspace){0});
    panel_apply_lower(panel, PLAIN, view_cols(all, 100, 140), (struct view){0});
    panel_apply_lower(panel, ADJOINT, view_cols(all, 240, 130), (struct view){0});
    cpu->ops->set_threads(cpu, 1);
    return view_rows(all, 0, shape.rows);
}

static void a_team_eliminates_as_one_thread_does(void **state)
{
    static const enum element types[] = {REAL32, REAL64, COMPLEX64, COMPLEX128};
    for (size_t at = 0; at < COUNT_OF(types); at++)
        assert_true(distance(eliminated(*state, types[at], 3), eliminated(*state, types[at], 1)) <
                    1e5 * element_epsilon(types[at]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(panels_round_trip_across_pieces, set_up, tear_down),
        cmocka_unit_test_setup_teardown(steps_invert_a_matrix_of_every_type, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_team_eliminates_as_one_thread_does, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_team_covers_each_product_once, set_up, tear_down),
        cmocka_unit_test_setup_teardown(every_slab_fits_the_windows, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
