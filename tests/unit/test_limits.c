/* What the planner learns of its surroundings: the site file, GPU names, cgroups and Slurm. */
#include "base/file.h"
#include "base/folder.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "plan/allocation.h"
#include "plan/cgroup.h"
#include "plan/processors.h"
#include "plan/storage.h"

#include <libgen.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#undef fail
#include <cmocka.h>

static char folder[PATH_MAX];
static struct site site;

static int set_up(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/matfit-limits-XXXXXX");
    return !mkdtemp(folder) || clearenv();
}

static int tear_down(void **state)
{
    (void)state;
    site_free(&site);
    return folder_remove(folder);
}

/* Each %1$s in the text is the test's folder. */
static const char *put(const char *name, const char *text)
{
    static char path[PATH_MAX];
    char parent[PATH_MAX], filled[2048];
    assert_int_equal(path_join(path, folder, name) || path_join(parent, folder, name), STATUS_OK);
    int length = snprintf(filled, sizeof filled, text, folder);
    assert_int_equal(folder_make(dirname(parent)) || file_replace(path, filled, length), STATUS_OK);
    return path;
}

static int load(const char *text)
{
    site_free(&site);
    failure_clear();
    return site_load(&site, put("site.yaml", text));
}

static void reads_a_site_file(void **state)
{
    (void)state;
    assert_int_equal(
        load("gpus: {a100: 80G, big: {mem: 96G, flops: 3e13}}\n"
             "rates: {scratch_read_bytes: 2e9}\n"
             "partitions:\n"
             "  long: {max_mem: 64G, max_time: 2-0, offer: no, rates: {core_flops: 5e10}}\n"
             "headroom: 32M\nadvise_only: true\nplanning_seconds: 5\n"
             "hooks: [/bin/true, [/bin/echo, a b]]\n"),
        STATUS_OK);
    assert_int_equal(site_gpu_type(&site, "A100").mem_bytes, 80 * GIB);
    assert_true(site_gpu_type(&site, "big").flops == 3e13);
    const struct site_partition *partition = site_partition(&site, "long");
    assert_true(partition->max_mem == 64 * GIB && partition->max_seconds == 48 * 3600);
    assert_true(!partition->offered && partition->calibrated && !site.calibrated);
    assert_true(partition->rates.scratch_read_bytes == 2e9 && partition->rates.core_flops == 5e10);
    assert_true(site.headroom_bytes == 32 * MIB && site.advise_only && site.planning_seconds == 5);
    assert_int_equal(site.hook_count, 2);
    assert_string_equal(site.hooks[1][1], "a b");
}

static void refuses_a_bad_site_file(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"headrom: 1G", "site.yaml:1:1: unknown key 'headrom' (did you mean 'headroom'?)"},
        {"gpus: {odd: {flops: 1e12}}", "gpus.odd needs the card's memory"},
        {"gpus: {a100: 80}", "gpus.a100 needs the card's memory"},
        {"rates: {core_flops: 0}", "rates.core_flops is 0"},
        {"partitions: [cpu]", "partitions must be a mapping"},
        {"hooks: [[]]", "empty entry"},
        {"nodes: {names: n1}", "nodes must be a list"},
        {"nodes: [{names: n1, partitions: p, cpus: 4}]", "needs 'mem'"},
        {"nodes: [{names: n1, partitions: p, cpus: 1, threads: 2, mem: 8G}]", "cpus is 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (load(cases[i][0]) != STATUS_INPUT || !strstr(failure_message(), cases[i][1]))
            fail_msg("no \"%s\" in \"%s\"", cases[i][1], failure_message());
}

static void sizes_a_gpu_from_its_name(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint64_t least_gib, most_gib;
        bool is_slice;
    } cards[] = {
        {"a100", 40, 40, false},
        {"a100_80gb", 80, 80, false},
        {"NVIDIA A100-SXM4-80GB", 80, 80, false},
        {"v100", 16, 16, false},
        {"v100-32", 32, 32, false},
        {"tesla_v100s", 16, 32, false},
        {"a10", 22, 24, false},
        {"l40s", 45, 48, false},
        {"l4", 22, 24, false},
        {"NVIDIA H200", 139, 141, false},
        {"gh200_480gb", 90, 96, false},
        {"NVIDIA GH200 120GB", 90, 96, false},
        {"a4000", 8, 16, false},
        {"nvidia_h100_nvl", 79, 94, false},
        {"1g.5gb", 4, 4, true},
        {"a100_3g.40gb", 36, 39, true},
        {"1c.3g.20gb", 18, 19, true},
        {"NVIDIA A100-SXM4-40GB MIG 2g.10gb", 9, 9, true},
        {"h100_1g.10gb+me", 9, 9, true},
        {"", 8, 12, false},
    };
    assert_int_equal(load("gpus: ~"), STATUS_OK);
    for (size_t i = 0; i < COUNT_OF(cards); i++) {
        struct gpu_type type = site_gpu_type(&site, cards[i].name);
        uint64_t gib = type.mem_bytes / GIB;
        if (gib < cards[i].least_gib || gib > cards[i].most_gib ||
            type.is_slice != cards[i].is_slice)
            fail_msg("'%s' has %s", cards[i].name, size_text(type.mem_bytes).text);
    }
}

static void keeps_a_slice_a_slice_when_the_site_sizes_it(void **state)
{
    (void)state;
    assert_int_equal(load("gpus: {a100: 80G, 2g.20gb: 19G}"), STATUS_OK);
    assert_true(site_gpu_type(&site, "2g.20gb").is_slice);
    assert_true(site_gpu_type(&site, "a100_1g.10gb").mem_bytes < 10 * GIB);
    assert_int_equal(site_gpu_type(&site, "a100_40gb").mem_bytes, 40 * GIB);
}

static void rates_workstation_and_unknown_cards_as_slow_in_double(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        double least, most; /* TF/s; the upper one is the maker's peak */
    } cards[] = {{"NVIDIA RTX 6000 Ada Generation", 1, 1.43},
                 {"rtx6000ada", 1, 1.43},
                 {"quadro_rtx_6000", 0.3, 0.51},
                 {"rtx_a6000", 0.4, 0.61},
                 {"nvidia_rtx_a4000", 0.2, 0.3},
                 {"geforce_gtx_1080_ti", 0.2, 0.36},
                 {"nvidia_h20", 0.5, 1},
                 {"titan_v", 5, 7.5},
                 {"1g.10gb", 1, 1.5},
                 {"zeta", 0.1, 0.25},
                 {"", 0.1, 0.25}};
    assert_int_equal(load("gpus: ~"), STATUS_OK);
    for (size_t i = 0; i < COUNT_OF(cards); i++) {
        double rate = site_gpu_type(&site, cards[i].name).flops / 1e12;
        if (rate < cards[i].least || rate > cards[i].most)
            fail_msg("'%s' reaches %g TF/s", cards[i].name, rate);
    }
}

static void knows_which_cards_a_build_can_use(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        bool with_cuda_12, with_cuda_13, without;
    } cards[] = {{"tesla_v100", true, false, false}, {"t4", true, true, false},
                 {"k80", false, false, false},       {"a100_amd", true, true, false},
                 {"mi250x", false, false, false},    {"amd_instinct", false, false, false},
                 {"1g.5gb", true, true, false},      {"zeta", true, true, false},
                 {"h100_nvl", true, true, true},     {"odd", false, false, false}};
    assert_int_equal(load("gpus: {h100: {usable: true}, odd: {usable: false}}"), STATUS_OK);
    for (size_t i = 0; i < COUNT_OF(cards); i++) {
        struct gpu_type type = site_gpu_type(&site, cards[i].name);
        if (gpu_type_is_usable(type, 70) != cards[i].with_cuda_12 ||
            gpu_type_is_usable(type, 75) != cards[i].with_cuda_13 ||
            gpu_type_is_usable(type, INT_MAX) != cards[i].without)
            fail_msg("'%s' is misjudged", cards[i].name);
    }
}

static void counts_a_core_once_whichever_of_its_threads_are_allowed(void **state)
{
    (void)state;
    put("cpu0/topology/thread_siblings_list", "0,4\n");
    put("cpu4/topology/thread_siblings_list", "0,4\n");
    put("cpu5/topology/thread_siblings_list", "1,5\n");
    put("cpu2/topology/thread_siblings_list", "2-3\n");
    put("cpu3/topology/thread_siblings_list", "2-3\n");
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const int *cpu = (const int[]){0, 2, 3, 4, 5, 9, -1}; *cpu >= 0; cpu++)
        CPU_SET(*cpu, &set);
    struct processors found = processors_in(&set, sizeof set, folder);
    assert_int_equal(found.threads, 6);
    assert_int_equal(found.cores, 4);
}

static void takes_the_first_usable_scratch_folder(void **state)
{
    (void)state;
    setenv("FAST", folder, 1);
    assert_int_equal(load("scratch: [/no/such/folder, $UNSET/tmp, '/$(echo tmp)', $FAST, /tmp]"),
                     STATUS_OK);
    struct storage storage;
    storage_choose(&storage, &(struct spec){0}, &site);
    assert_string_equal(storage.scratch, folder);
}

static void takes_the_least_limit_of_cgroup_v2_ancestors(void **state)
{
    (void)state;
    put("cgroup", "0::/slurm/job/step\n");
    put("mountinfo", "30 24 0:26 / %1$s/v2 rw shared:4 - cgroup2 cgroup2 rw\n");
    put("v2/slurm/memory.max", "8589934592\n");
    put("v2/slurm/cpu.max", "250000 100000\n");
    put("v2/slurm/job/memory.max", "2147483648\n");
    put("v2/slurm/job/memory.stat", "anon 1073741824\nfile 5\n");
    put("v2/slurm/job/step/memory.max", "max\n");
    put("v2/slurm/job/step/cpu.max", "max 100000\n");
    struct cgroup_limits limits = cgroup_limits(folder);
    assert_int_equal(limits.mem_bytes, 2 * GIB);
    assert_int_equal(limits.unclaimed_bytes, GIB);
    assert_int_equal(limits.cpus, 3);
}

static void reads_cgroup_v1_from_inside_a_container(void **state)
{
    (void)state;
    put("cgroup", "5:cpu,cpuacct:/box\n4:memory:/box/job\n1:name=systemd:/\n");
    put("mountinfo", "31 24 0:27 /box %1$s/memory rw - cgroup cgroup rw,memory\n"
                     "32 24 0:28 /box %1$s/cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
    put("memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("memory/job/memory.limit_in_bytes", "536870912\n");
    put("cpu/cpu.cfs_quota_us", "200000\n");
    put("cpu/cpu.cfs_period_us", "100000\n");
    struct cgroup_limits limits = cgroup_limits(folder);
    assert_int_equal(limits.mem_bytes, 512 * MIB);
    assert_int_equal(limits.cpus, 2);
}

static void reads_what_slurm_granted(void **state)
{
    (void)state;
    struct allocation allocation;
    setenv("SLURM_JOB_ID", "12", 1);
    setenv("SLURM_CPUS_ON_NODE", "4", 1);
    setenv("SLURM_MEM_PER_CPU", "25", 1);
    setenv("SLURM_JOB_GPUS", "2,3", 1);
    allocation_read(&allocation);
    assert_true(allocation.in_slurm && allocation.cpus == 4 && allocation.gpus == 2);
    assert_int_equal(allocation.mem_bytes, 100 * MIB);
    setenv("SLURM_MEM_PER_NODE", "64", 1);
    setenv("CUDA_VISIBLE_DEVICES", "NoDevFiles", 1);
    allocation_read(&allocation);
    assert_true(allocation.mem_bytes == 64 * MIB && !allocation.gpus);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(reads_a_site_file),
        TEST(refuses_a_bad_site_file),
        TEST(sizes_a_gpu_from_its_name),
        TEST(keeps_a_slice_a_slice_when_the_site_sizes_it),
        TEST(rates_workstation_and_unknown_cards_as_slow_in_double),
        TEST(knows_which_cards_a_build_can_use),
        TEST(counts_a_core_once_whichever_of_its_threads_are_allowed),
        TEST(takes_the_first_usable_scratch_folder),
        TEST(takes_the_least_limit_of_cgroup_v2_ancestors),
        TEST(reads_cgroup_v1_from_inside_a_container),
        TEST(reads_what_slurm_granted),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
