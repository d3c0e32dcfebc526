#include "base/folder.h"
#include "base/meter.h"
#include "base/paths.h"
#include "base/status.h"
#include "store/checkpoint_file.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#undef fail
#include <cmocka.h>

static const struct checkpoint_identity IDENTITY = {11, 22};
static const double WEIGHTS[] = {0.5, -2, 1e300};
static char folder[PATH_MAX], state_path[PATH_MAX];

static int make_folder(void **state)
{
    (void)state;
    strcpy(folder, "/tmp/matfit-checkpoint-XXXXXX"); // NOLINT
    return !mkdtemp(folder) || path_join(state_path, folder, "state");
}

static int remove_folder(void **state)
{
    (void)state;
    unsetenv("MATFIT_FAULT");
    failure_clear();
    return folder_remove(folder);
}

static struct checkpoint *open_as(struct checkpoint_identity identity)
{
    struct checkpoint *checkpoint;
    assert_int_equal(checkpoint_open(&checkpoint, folder, identity, NULL), STATUS_OK);
    return checkpoint;
}

static int save(struct checkpoint *checkpoint, int progress)
{
    struct checkpoint_part parts[] = {{(void *)WEIGHTS, sizeof WEIGHTS}, {"abc", 3}};
    return checkpoint_save(checkpoint, json_pack("{s:i}", "progress", progress), parts, 2);
}

static void save_once(int progress)
{
    struct checkpoint *checkpoint = open_as(IDENTITY);
    assert_int_equal(save(checkpoint, progress), STATUS_OK);
    checkpoint_close(checkpoint);
}

static int64_t resumed_at(struct checkpoint_identity identity)
{
    struct checkpoint *checkpoint = open_as(identity);
    int64_t progress = checkpoint_history(checkpoint).resumed_at;
    checkpoint_close(checkpoint);
    return progress;
}

static void reads_the_first_version(void **state)
{
    (void)state;
    const char *path = "tests/fixtures/checkpoint-1/state", *objection;
    json_t *index;
    assert_int_equal(checkpoint_file_read_index(path, IDENTITY, &index, &objection), STATUS_OK);
    assert_null(objection);
    assert_int_equal(
        json_integer_value(json_object_get(json_object_get(index, "state"), "progress")), 7);
    double weights[3];
    char letters[3];
    struct checkpoint_part parts[] = {{weights, sizeof weights}, {letters, sizeof letters}};
    assert_int_equal(checkpoint_file_read_parts(path, index, parts, 2), STATUS_OK);
    assert_memory_equal(weights, WEIGHTS, sizeof weights);
    assert_memory_equal(letters, "abc", 3);
    json_decref(index);
}

static void loads_what_was_saved(void **state)
{
    (void)state;
    save_once(7);
    struct checkpoint *checkpoint = open_as(IDENTITY);
    double weights[4];
    struct checkpoint_part part = {weights, sizeof WEIGHTS};
    assert_int_equal(checkpoint_load(checkpoint, &part, 1), STATUS_OK);
    assert_memory_equal(weights, WEIGHTS, sizeof WEIGHTS);
    part.bytes = sizeof weights;
    assert_int_equal(checkpoint_load(checkpoint, &part, 1), STATUS_SYSTEM);
    checkpoint_close(checkpoint);
}

static void another_identity_starts_over_with_no_files(void **state)
{
    (void)state;
    char file[PATH_MAX];
    assert_int_equal(path_join(file, folder, "files/panels"), STATUS_OK);
    for (int changed = 0; changed < 2; changed++) {
        save_once(7);
        assert_int_equal(mkdir(file, 0700), 0);
        assert_int_equal(resumed_at((struct checkpoint_identity){11 + changed, 23 - changed}), -1);
        assert_int_not_equal(access(file, F_OK), 0);
    }
}

static bool is_resumable(void)
{
    json_t *index;
    const char *objection;
    assert_int_equal(checkpoint_file_read_index(state_path, IDENTITY, &index, &objection), 0);
    json_decref(index);
    return !objection;
}

static void flip(long offset)
{
    FILE *file = fopen(state_path, "r+");
    fseek(file, offset, SEEK_SET);
    int byte = fgetc(file);
    fseek(file, offset, SEEK_SET);
    fputc(byte ^ 1, file);
    fclose(file);
}

static void damage_is_noticed_anywhere(void **state)
{
    (void)state;
    save_once(7);
    struct stat about;
    assert_int_equal(stat(state_path, &about), 0);
    const long spans[][2] = {{0, 64}, {4096, 4120}, {8192, 8195}, {12288, about.st_size}};
    for (int span = 0; span < 4; span++)
        for (long offset = spans[span][0]; offset < spans[span][1]; offset++) {
            flip(offset);
            assert_false(is_resumable());
            flip(offset);
        }
    assert_true(is_resumable());
    for (long size = about.st_size - 1; size >= 0; size -= 2053) {
        assert_int_equal(truncate(state_path, size), 0);
        assert_false(is_resumable());
    }
}

static void a_failed_save_leaves_the_last_one(void **state)
{
    (void)state;
    save_once(7);
    struct checkpoint *checkpoint = open_as(IDENTITY);
    setenv("MATFIT_FAULT", "disk-full:2+", 1);
    assert_int_equal(save(checkpoint, 8), STATUS_SYSTEM);
    checkpoint_close(checkpoint);
    assert_int_equal(resumed_at(IDENTITY), 7);
}

/* Last, since a stop lasts for the life of the process. */
static void a_short_run_saves_only_ahead_of_its_deadline(void **state)
{
    (void)state;
    struct checkpoint *checkpoint = open_as(IDENTITY);
    assert_false(checkpoint_due(checkpoint, 0));
    checkpoint_set_deadline(meter_now() + 1000);
    assert_false(checkpoint_due(checkpoint, 100));
    assert_true(checkpoint_due(checkpoint, 900));
    assert_int_equal(checkpoint_stop_cause(), STOP_TIME_LIMIT);
    assert_int_equal(save(checkpoint, 3), STATUS_STOPPED);
    checkpoint_close(checkpoint);
    assert_int_equal(resumed_at(IDENTITY), 3);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(reads_the_first_version),
        IN_FOLDER(loads_what_was_saved),
        IN_FOLDER(another_identity_starts_over_with_no_files),
        IN_FOLDER(damage_is_noticed_anywhere),
        IN_FOLDER(a_failed_save_leaves_the_last_one),
        IN_FOLDER(a_short_run_saves_only_ahead_of_its_deadline),
    };
    return cmocka_run_group_tests_name("checkpoint", tests, NULL, NULL);
}
