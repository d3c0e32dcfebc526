#include "base/environment.h"
#include "base/folder.h"
#include "base/sizes.h"
#include "report/nodes.h"
#include "report/progress.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static char folder[] = "/tmp/matfit-report.XXXXXX";

static int enter_folder(void **state)
{
    (void)state;
    return !mkdtemp(folder) || chdir(folder);
}

static int remove_folder(void **state)
{
    (void)state;
    return folder_remove(folder);
}

static void write_file(const char *path, const char *text)
{
    char parent[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void the_timeline_stays_bounded_and_keeps_its_peak(void **state)
{
    (void)state;
    static struct timeline timeline;
    for (int second = 1; second <= 1000000; second++)
        timeline_add(&timeline, (struct timeline_point){.seconds = second,
                                                        .mem_bytes = second == 31337 ? 9 : 1});
    assert_in_range(timeline.count, TIMELINE_POINTS / 3, TIMELINE_POINTS);
    assert_true(timeline.points[timeline.count - 1].seconds == 1000000);
    int peaks = 0;
    for (int i = 1; i < timeline.count; i++) {
        peaks += timeline.points[i].mem_bytes == 9;
        assert_in_range(timeline.points[i].seconds - timeline.points[i - 1].seconds, 1, 20000);
    }
    assert_int_equal(peaks, 1);
}

static void *touch(size_t bytes)
{
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
                0);
}

static void the_peak_counts_children_and_spikes_between_samples(void **state)
{
    (void)state;
    struct tree tree;
    tree_start(&tree, false);
    tree_sample(&tree);
    double base = tree.peak;
    munmap(touch(40 * MIB), 40 * MIB);
    tree_sample(&tree);
    assert_in_range(tree.peak - base, 38 * MIB, 50 * MIB);

    pid_t child = fork();
    if (!child) {
        touch(80 * MIB);
        raise(SIGSTOP);
    }
    waitpid(child, NULL, WUNTRACED);
    tree_sample(&tree);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_true(tree.peak >= base + 78 * MIB);
    tree_free(&tree);
}

static void energy_survives_the_counter_wrapping(void **state)
{
    (void)state;
    write_file("rapl/intel-rapl:0/name", "package-0\n");
    write_file("rapl/intel-rapl:0/max_energy_range_uj", "10000000\n");
    write_file("rapl/intel-rapl:0/energy_uj", "9000000\n");
    write_file("rapl/intel-rapl:1/name", "psys\n");
    struct rapl rapl, absent;
    rapl_start(&rapl, "rapl");
    write_file("rapl/intel-rapl:0/energy_uj", "2000000\n");
    rapl_sample(&rapl);
    assert_float_equal(rapl.joules, 3, 1e-6);
    rapl_start(&absent, "nowhere");
    rapl_sample(&absent);
    assert_true(isnan(absent.joules));
}

static double page_cache_with(const char *membership)
{
    struct page_cache cache;
    write_file("membership", membership);
    page_cache_start(&cache, "membership", "cgroup");
    page_cache_sample(&cache);
    return cache.peak;
}

static void page_cache_is_the_jobs_own_or_unknown(void **state)
{
    (void)state;
    write_file("cgroup/job_7/memory.stat", "anon 1\nfile 4096\nfile_mapped 5\n");
    write_file("cgroup/memory/job_7/memory.stat", "cache 0\ntotal_cache 8192\n");
    assert_true(page_cache_with("0::/job_7/step_batch/user/task_0\n") == 4096);
    assert_true(page_cache_with("5:cpu:/\n4:memory:/job_7/step_0\n0::/\n") == 8192);
    assert_true(isnan(page_cache_with("0::/user.slice\n")));
}

static void without_nvml_gpu_use_comes_from_stream_timing(void **state)
{
    (void)state;
    static struct measured measured = {.gpu_count = 2, .meter.seconds = 100};
    assert_true(isnan(measured_gpu_utilization(&measured)));
    measured.meter.counts[COUNT_GPU_BUSY_SECONDS] = 150;
    assert_true(measured_gpu_utilization(&measured) == 0.75);
    measured.gpus =
        (struct gpus){.cards = {{.busy_seconds = 40}, {.busy_seconds = 60}}, .count = 2};
    assert_true(measured_gpu_utilization(&measured) == 0.5);
}

static void a_log_gets_ever_rarer_lines_with_an_eta(void **state)
{
    (void)state;
    FILE *log = tmpfile();
    struct progress_bar progress;
    progress_start(&progress, log);
    struct meter_reading meter = {
        .phase = "factor", .fraction = 0.25, .chunk = 3, .chunks = 12, .seconds_left = 660};
    for (int second = 1; second <= 3600; second++) {
        meter.seconds = second;
        progress_show(&progress, &meter, 0);
    }
    rewind(log);
    char line[200];
    assert_non_null(fgets(line, sizeof line, log));
    assert_string_equal(line, "matfit: factor 25%, chunk 3 of 12, 10 s so far, ETA 11 min\n");
    int lines = 1;
    while (fgets(line, sizeof line, log))
        lines++;
    assert_in_range(lines, 12, 24);
    fclose(log);
}

static void nodes_are_summed_and_their_imbalance_found(void **state)
{
    (void)state;
    json_t *measured = json_object();
    json_t *nodes = json_loads(
        "[{\"seconds\": 10, \"time\": {\"communication\": 0}, \"flops\": 1, \"mem_peak_bytes\": 5},"
        " {\"seconds\": 10, \"time\": {\"communication\": 5}, \"flops\": 2, \"mem_peak_bytes\": 7,"
        "  \"cpu_seconds\": 3}]",
        0, NULL);
    nodes_merge(measured, nodes);
    assert_int_equal(json_integer_value(json_object_get(measured, "flops")), 3);
    assert_int_equal(json_integer_value(json_object_get(measured, "mem_peak_bytes")), 7);
    assert_true(json_real_value(json_object_get(measured, "imbalance")) == 0.25);
    assert_true(json_is_null(json_object_get(measured, "cpu_seconds")));
    json_decref(nodes);
    json_decref(measured);
}

/* The sampler and the watchdog read it while a job sets OpenBLAS's variables. */
static void the_environment_outlasts_new_variables(void **state)
{
    (void)state;
    setenv("MATFIT_TEST_FIRST", "1", true);
    char **being_read = environ, *first = environ[0];
    for (char name[] = "MATFIT_TEST_A"; name[12] <= 'P'; name[12]++) {
        environment_set(name, "new", false);
        environment_set(name, "ignored", false);
        assert_string_equal(getenv(name), "new");
    }
    environment_set("MATFIT_TEST_A", "replaced", true);
    assert_string_equal(getenv("MATFIT_TEST_A"), "replaced");
    assert_string_equal(getenv("MATFIT_TEST_B"), "new");
    assert_ptr_equal(being_read[0], first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_peak_counts_children_and_spikes_between_samples),
        cmocka_unit_test(the_timeline_stays_bounded_and_keeps_its_peak),
        cmocka_unit_test(energy_survives_the_counter_wrapping),
        cmocka_unit_test(page_cache_is_the_jobs_own_or_unknown),
        cmocka_unit_test(without_nvml_gpu_use_comes_from_stream_timing),
        cmocka_unit_test(a_log_gets_ever_rarer_lines_with_an_eta),
        cmocka_unit_test(nodes_are_summed_and_their_imbalance_found),
        cmocka_unit_test(the_environment_outlasts_new_variables),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
