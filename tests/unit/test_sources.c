/* Sources give the same values however they are cut, and entries sort in any amount of room. */
#include "base/folder.h"
#include "base/random.h"
#include "matrix/formats/result_file.h"
#include "matrix/generators/generators.h"
#include "matrix/ingest/inputs.h"
#include "matrix/staging/sparse/entry_sort.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#undef fail
#include <cmocka.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static _Alignas(FILE_ALIGN) char buffer[RESULT_BUFFER_BYTES];
static char folder[] = "/tmp/matfit-sources-XXXXXX";
static struct arena arena, ingest;

static int set_up(void **state)
{
    (void)state;
    arena_init_real(&arena, NULL, 0);
    arena_init_real(&ingest, NULL, 0);
    return !mkdtemp(folder);
}

static int tear_down(void **state)
{
    (void)state;
    arena_release(&arena);
    return folder_remove(folder);
}

static struct view read_whole(const struct source *source)
{
    const struct matrix_info *info = &source->info;
    struct view whole =
        arena_take_view(&arena, IN_HOST, "whole", info->type, info->rows, info->cols);
    assert_int_equal(source_read_block(source, 0, 0, whole, false, buffer), STATUS_OK);
    return whole;
}

static void expect_blocks_of(const struct source *source, struct view whole)
{
    enum element wide = element_of(element_is_complex(whole.type), true);
    struct view room = arena_take_view(&arena, IN_HOST, "block", wide, whole.rows, whole.cols);
    for (uint64_t trial = 0; trial < 8; trial++) {
        int64_t row = random_bits(trial, 0) % whole.rows, col = random_bits(trial, 1) % whole.cols;
        int64_t rows = 1 + random_bits(trial, 2) % (whole.rows - row);
        int64_t cols = 1 + random_bits(trial, 3) % (whole.cols - col);
        bool turned = trial % 2;
        struct view block = view_of(room.data, wide, turned ? cols : rows, turned ? rows : cols);
        assert_int_equal(source_read_block(source, row, col, block, turned, buffer), STATUS_OK);
        for (int64_t j = 0; j < cols; j++)
            for (int64_t i = 0; i < rows; i++)
                if (view_get(block, turned ? j : i, turned ? i : j) !=
                    view_get(whole, row + i, col + j))
                    fail_msg("trial %d differs at (%d, %d)", (int)trial, (int)i, (int)j);
    }
}

static struct source *generate(const char *dtype, int64_t rows, int64_t cols)
{
    struct input_spec input = {.generate = GENERATE_RANDOM,
                               .rows = rows,
                               .cols = cols,
                               .dtype = dtype,
                               .seed = 5,
                               .diagonal = 3};
    struct source *source;
    assert_int_equal(dense_generator.open(&input, &arena, &source, NULL), STATUS_OK);
    return source;
}

static void generated_values_do_not_depend_on_the_block(void **state)
{
    (void)state;
    for (enum element type = REAL32; type <= COMPLEX128; type++) {
        struct source *source = generate(element_name(type), 1500, 40);
        struct view whole = read_whole(source);
        assert_true(__real__ view_get(whole, 7, 7) > 2 && __real__ view_get(whole, 7, 8) < 1);
        expect_blocks_of(source, whole);
        source_close(&source);
    }
}

static size_t cached_pages(const char *path, size_t bytes)
{
    static unsigned char resident[4096];
    int fd = open(path, O_RDONLY);
    void *map = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
    assert_int_equal(mincore(map, bytes, resident), 0);
    size_t count = 0;
    for (size_t page = 0; page < bytes / sysconf(_SC_PAGESIZE); page++)
        count += resident[page] & 1;
    munmap(map, bytes);
    close(fd);
    return count;
}

/* Long lines make a reader seek over the gaps, and short ones read through them. */
static void a_file_gives_any_block_and_stays_out_of_the_cache(void **state)
{
    (void)state;
    for (int by_rows = 0; by_rows < 2; by_rows++) {
        struct source *made = generate("float64", 30000, 12);
        struct view whole = read_whole(made);
        struct result_file *file;
        struct result_shape shape = {REAL64, whole.rows, whole.cols, .by_rows = by_rows};
        assert_int_equal(result_file_open(&file, folder, "m", RESULT_NPY, shape, buffer),
                         STATUS_OK);
        assert_int_equal(result_file_close(file, result_file_write(file, 0, 0, whole, false)), 0);

        char path[300];
        snprintf(path, sizeof path, "%s/m.npy", folder);
        size_t cached_before = cached_pages(path, made->info.nnz * sizeof(double));
        struct spec spec = {.job = JOB_QR, .matrix = {true, "A", "A", .path = path}};
        struct inputs inputs;
        assert_int_equal(inputs_probe(&inputs, &spec), STATUS_OK);
        assert_int_equal(inputs_open(&inputs, &spec, 1, folder, &ingest), STATUS_OK);
        expect_blocks_of(inputs.matrix.source, whole);
        assert_true(cached_pages(path, made->info.nnz * sizeof(double)) <= cached_before);
        inputs_close(&inputs);
        source_close(&made);
    }
}

struct order_check {
    struct entry last;
    int64_t count;
    double sum;
};

static int check_order(void *context, const struct entry *entry)
{
    struct order_check *check = context;
    assert_true(entry->key > check->last.key ||
                (entry->key == check->last.key && entry->value[0] > check->last.value[0]));
    check->last = *entry;
    check->count++;
    check->sum += entry->value[0];
    return STATUS_OK;
}

static void sorting_is_stable_through_several_merge_passes(void **state)
{
    (void)state;
    enum { COUNT = 50001 };
    struct ingest_workspace workspace = {.scratch_dir = folder, .window_bytes = 48 * KIB};
    workspace.windows = arena_take(&arena, IN_HOST, "windows", 2 * workspace.window_bytes);
    workspace.spool_buffers = arena_take(&arena, IN_HOST, "spools", SPOOLS * SPOOL_BYTES);
    for (int is_complex = 0; is_complex < 2; is_complex++) {
        struct spool *spool;
        size_t size = entry_size(is_complex);
        assert_int_equal(workspace_spool(&workspace, SPOOL_UNSORTED, &spool), STATUS_OK);
        for (int i = 1; i <= COUNT; i++) {
            int64_t row = random_bits(1, i) % 50 * 85899345,
                    col = random_bits(2, i) % 50 * 42949672;
            struct entry entry = {entry_key(row, col, false), {i, 0}};
            assert_int_equal(spool_put(spool, &entry, size), STATUS_OK);
        }
        struct order_check check = {0};
        struct entry_sink sink = {&check, check_order};
        assert_int_equal(entries_sort(&workspace, size, false, sink), STATUS_OK);
        assert_int_equal(check.count, COUNT);
        assert_true(check.sum == COUNT * (COUNT + 1.0) / 2);
        workspace_close_spools(&workspace);
    }
}

/* The places are far enough apart that their checksums leave memory. */
static void damage_to_scratch_is_noticed(void **state)
{
    (void)state;
    struct data_file file;
    char *data;
    assert_int_equal(data_file_create(&file, folder), STATUS_OK);
    for (int place = 0; place < 3; place++) {
        memset(buffer, 1 + place, FILE_ALIGN);
        assert_int_equal(data_file_write(&file, buffer, FILE_ALIGN, place * 64 * MIB), STATUS_OK);
    }
    for (int place = 0; place < 3; place++) {
        assert_int_equal(data_file_read(&file, place * 64 * MIB + 9, 5, buffer, &data), STATUS_OK);
        assert_int_equal(*data, 1 + place);
    }
    assert_int_equal(file_write(&file.file, "x", 1, 64 * MIB + 100), STATUS_OK);
    assert_int_equal(data_file_read(&file, 64 * MIB, 200, buffer, &data), STATUS_SYSTEM);
    assert_non_null(strstr(failure_message(), "damaged"));
    failure_clear();
    data_file_close(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_values_do_not_depend_on_the_block),
        cmocka_unit_test(a_file_gives_any_block_and_stays_out_of_the_cache),
        cmocka_unit_test(sorting_is_stable_through_several_merge_passes),
        cmocka_unit_test(damage_to_scratch_is_noticed),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
