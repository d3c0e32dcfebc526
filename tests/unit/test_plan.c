/* The planner's search, on a toy job whose costs are known. */
#include "base/sizes.h"
#include "base/status.h"
#include "plan/plan.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#undef fail
#include <cmocka.h>

/* It holds as much of its matrix as it has room for, and spills the rest. */
static struct toy {
    uint64_t bytes, least_bytes;
    double serial_seconds, core_seconds;
    double gpu_seconds;  /* on one v100 */
    double feed_seconds; /* on one core, while the GPUs wait */
    double read_bytes;
    double spill_seconds; /* with everything spilled */
    bool streams;         /* what it does not hold, it never needs again */
} toy;

static struct spec spec;
static struct site site;
static struct inputs inputs;
static struct job job;
static struct givens givens;
static struct storage storage;
static struct plan plan;

static void toy_fit(const struct job *unused, const struct budget *budget, struct fit *fit)
{
    (void)unused;
    int64_t share = (int64_t)toy.bytes / budget->nodes;
    int64_t held = max64(min64(share, budget->host_bytes / MIB * MIB), toy.least_bytes);
    double v100s = budget->gpus * budget->rates.gpu_flops / site_gpu_type(&site, "v100").flops;
    double work = budget->gpus ? toy.gpu_seconds / v100s : toy.core_seconds / budget->cpus;
    work += toy.read_bytes / budget->rates.input_read_bytes + toy.feed_seconds / budget->cpus;
    fit->choices[0] = held;
    fit->chunks = divide_up(share, held);
    fit->spilled_bytes = toy.streams ? 0 : max64(share - held, 0);
    fit->disk_seconds = toy.spill_seconds * (double)fit->spilled_bytes / (double)share;
    fit->seconds = toy.serial_seconds + work / budget->nodes + fit->disk_seconds;
}

static void toy_layout(const struct job *unused, const struct fit *fit, struct arena *arena)
{
    (void)unused;
    arena_phase(arena, "work");
    arena_take(arena, IN_HOST, "slab", fit->choices[0]);
    arena_take(arena, IN_SCRATCH, "spill", fit->spilled_bytes);
    arena_take(arena, IN_HOST, "thread buffers", fit->cpus * MIB);
    for (int i = 0; i < fit->gpus; i++)
        arena_take(arena, IN_DEVICE + i, "tiles", 2 * GIB);
}

static struct cuda_overhead toy_cuda_overhead(const struct job *unused)
{
    (void)unused;
    return (struct cuda_overhead){450 * MIB, 900 * MIB};
}

static int set_up(void **state)
{
    (void)state;
    static const struct job_kind kind = {
        .fit = toy_fit, .layout = toy_layout, .cuda_overhead = toy_cuda_overhead};
    toy = (struct toy){.bytes = 8 * GIB, .least_bytes = 64 * MIB, .spill_seconds = 1e6};
    givens = (struct givens){0};
    storage = (struct storage){.scratch = "/scratch", .scratch_disk.free_bytes = 1000 * GIB};
    job = (struct job){&spec, &inputs, &kind, REAL64, 10, 10, .max_gpus = 16, .max_nodes = 1};
    failure_clear();
    return site_load(&site, "/dev/null") ||
           spec_parse(&spec, "/job.yaml",
                      "{job: lu, inputs: {A: {generate: ones, rows: 10, cols: 10}}}", NULL) ||
           inputs_probe(&inputs, &spec);
}

static int tear_down(void **state)
{
    (void)state;
    inputs_close(&inputs);
    spec_free(&spec);
    site_free(&site);
    return 0;
}

static struct planner planner(void)
{
    struct planner made = planner_for(&job, &spec, &site, &givens);
    made.storage = storage;
    return made;
}

static const struct node_type CPU_NODE = {"cpu", 256 * GIB, .cpus = 64, .nodes = 32};
static const struct node_type V100_NODE = {"gpu", 256 * GIB, .cpus = 8, .gpus = 4,
                                           .gpu_type = "v100"};
static const struct node_type A100_NODE = {"gpu", 256 * GIB, .cpus = 8, .gpus = 4,
                                           .gpu_type = "a100"};

static int request_among(const struct node_type *node_types, int count)
{
    struct planner made = planner();
    failure_clear();
    return plan_for_request(&plan, &made, node_types, count);
}

static void request(struct node_type node_type)
{
    assert_int_equal(request_among(&node_type, 1), STATUS_OK);
}

static int fit_into(uint64_t mem, int cpus, int gpus)
{
    struct planner made = planner();
    struct allocation allocation = {.in_slurm = true,
                                    .mem_bytes = mem,
                                    .mem_source = "the job's memory",
                                    .cpus = cpus,
                                    .nodes = 1,
                                    .gpus = gpus};
    failure_clear();
    return plan_for_allocation(&plan, &made, &allocation);
}

static void assert_says(const char *text)
{
    if (!strstr(failure_message(), text))
        fail_msg("no \"%s\" in \"%s\"", text, failure_message());
}

static void doubles_cpus_while_that_saves_a_minute(void **state)
{
    (void)state;
    toy.core_seconds = 100;
    request(CPU_NODE);
    assert_int_equal(plan.cpus, 1);
    toy.core_seconds = 1000; /* 8 to 16 saves 62 s, and 16 to 32 half that */
    request(CPU_NODE);
    assert_int_equal(plan.cpus, 16);
}

static void doubles_cpus_while_that_gains_half_again(void **state)
{
    (void)state;
    toy.core_seconds = 90000;
    toy.serial_seconds = 10000; /* 4 to 8 gains 1.53, and 8 to 16 gains 1.36 */
    request(CPU_NODE);
    assert_int_equal(plan.cpus, 8);
    toy.serial_seconds = 0;
    request((struct node_type){"cpu", 256 * GIB, .cpus = 40});
    assert_int_equal(plan.cpus, 40);
}

static void asks_for_what_it_holds_and_no_more(void **state)
{
    (void)state;
    request(CPU_NODE);
    assert_int_equal(plan.fit.chunks, 1);
    assert_in_range(plan.mem_bytes, toy.bytes, toy.bytes + 64 * MIB);
    toy.streams = true;
    request(CPU_NODE);
    assert_in_range(plan.mem_bytes, toy.least_bytes, plan.min_mem_bytes + MIB);
}

static void gives_up_a_tenth_of_the_speed_for_memory(void **state)
{
    (void)state;
    toy.serial_seconds = 1000;
    toy.spill_seconds = 200;
    request(CPU_NODE);
    assert_in_range(plan.mem_bytes, toy.bytes / 2, toy.bytes / 2 + 96 * MIB);
    assert_true(plan.seconds < 1101);
}

static void does_not_spill_for_little_or_over_the_network(void **state)
{
    (void)state;
    toy.serial_seconds = 1000;
    toy.spill_seconds = 1;
    storage.scratch_disk.shared = true;
    request(CPU_NODE);
    assert_int_equal(plan.scratch_bytes, 0);
    storage.scratch_disk.shared = false;
    request(CPU_NODE);
    assert_true(plan.scratch_bytes > 0);
    toy.bytes = GIB;
    request(CPU_NODE);
    assert_int_equal(plan.scratch_bytes, 0);
}

static void fits_every_cap_down_to_the_minimum(void **state)
{
    (void)state;
    toy.core_seconds = 100;
    assert_int_equal(fit_into(16 * GIB, 16, 0), STATUS_OK);
    uint64_t minimum = plan.min_mem_bytes;
    for (uint64_t cap = minimum; cap < 16 * GIB; cap += cap / 7) {
        assert_int_equal(fit_into(cap, 16, 0), STATUS_OK);
        assert_in_range(plan.mem_bytes, minimum, cap);
    }
    assert_int_equal(fit_into(minimum - 1, 16, 0), STATUS_NO_FIT);
    assert_says("lu of 10 x 10 needs at least");
    assert_says(size_text(minimum).text);
}

static void runs_in_its_request_as_it_planned(void **state)
{
    (void)state;
    toy.serial_seconds = toy.core_seconds = 1000;
    toy.spill_seconds = 400;
    request(CPU_NODE);
    struct plan asked = plan;
    assert_int_equal(fit_into(asked.mem_bytes, asked.cpus, 0), STATUS_OK);
    assert_int_equal(plan.mem_bytes, asked.mem_bytes);
    assert_int_equal(plan.fit.choices[0], asked.fit.choices[0]);
}

static void counts_scratch_on_tmpfs_as_memory(void **state)
{
    (void)state;
    storage.scratch_disk.in_memory = true;
    assert_int_equal(fit_into(4 * GIB, 1, 0), STATUS_NO_FIT);
    assert_true(plan.min_mem_bytes > toy.bytes);
}

static void refuses_what_scratch_cannot_hold(void **state)
{
    (void)state;
    storage.scratch_disk.free_bytes = GIB;
    assert_int_equal(fit_into(2 * GIB, 1, 0), STATUS_NO_FIT);
    assert_says("of scratch, and /scratch has room for 1G");
}

static void leaves_the_reserve_and_headroom_alone(void **state)
{
    (void)state;
    assert_int_equal(fit_into(4 * GIB, 1, 0), STATUS_OK);
    struct plan before = plan;
    spec.resources.reserve_mem = GIB;
    spec.resources.reserve_seconds = 3600;
    site.headroom_bytes = GIB;
    assert_int_equal(fit_into(6 * GIB, 1, 0), STATUS_OK);
    assert_int_equal(plan.arena_limit, before.arena_limit);
    assert_int_equal(plan.limit_seconds - before.limit_seconds, 3600);
}

static void keeps_what_the_user_set(void **state)
{
    (void)state;
    toy.core_seconds = 1e7;
    spec.resources = (struct spec_resources){.mem = 4 * GIB, .cpus = 2};
    givens = (struct givens){.mem_per_cpu = GIB, .cpus = 3, .seconds = 600};
    request(CPU_NODE);
    assert_int_equal(plan.cpus, 3);
    assert_in_range(plan.mem_bytes, 3 * GIB - 2 * MIB, 3 * GIB);
    assert_int_equal(plan.limit_seconds, 600);
    givens.cpus = 65;
    assert_int_equal(request_among(&CPU_NODE, 1), STATUS_NO_FIT);
    assert_says("that many CPUs");
}

static void hurries_for_a_deadline(void **state)
{
    (void)state;
    toy.core_seconds = 100;
    givens.seconds = 60;
    request(CPU_NODE);
    assert_int_equal(plan.cpus, 4);
}

static void respects_partition_limits(void **state)
{
    (void)state;
    struct node_type node_type = CPU_NODE;
    node_type.max_mem_per_cpu = 2 * GIB;
    request(node_type);
    assert_int_equal(plan.cpus, 5);
    toy.spill_seconds = 100;
    site.partitions[0] =
        (struct site_partition){"cpu", .max_mem = GIB, .max_seconds = 120, .rates = site.rates};
    site.partition_count = 1;
    request(CPU_NODE);
    assert_true(plan.mem_bytes <= GIB);
    assert_int_equal(plan.limit_seconds, 120);
}

static void errs_long_until_calibrated(void **state)
{
    (void)state;
    toy.serial_seconds = 3600;
    request(CPU_NODE);
    assert_true(plan.limit_seconds > 4 * 3600);
    site.calibrated = true;
    request(CPU_NODE);
    assert_in_range(plan.limit_seconds, 2 * 3600, 3 * 3600);
}

static void takes_the_smallest_gpus_that_pay(void **state)
{
    (void)state;
    const struct node_type node_types[] = {CPU_NODE, A100_NODE, V100_NODE};
    const struct {
        double core_seconds, gpu_seconds;
        int gpus, node_type;
    } cases[] = {{50, 1, 0, 0}, {1e5, 50, 1, 2}, {1e5, 200, 2, 2}, {1e7, 1e5, 4, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        toy.core_seconds = cases[i].core_seconds;
        toy.gpu_seconds = cases[i].gpu_seconds;
        assert_int_equal(request_among(node_types, COUNT_OF(node_types)), STATUS_OK);
        assert_int_equal(plan.gpus, cases[i].gpus);
        assert_int_equal(plan.node_type_index, cases[i].node_type);
    }
}

static void asks_for_the_cores_that_feed_a_card(void **state)
{
    (void)state;
    struct node_type node_type = V100_NODE;
    node_type.cpus = 64;
    givens.device = DEVICE_GPU;
    toy.bytes = toy.least_bytes;
    toy.gpu_seconds = 3;
    request(node_type);
    assert_int_equal(plan.cpus, 1);
    toy.feed_seconds = 4; /* 4 to 8 cores gains 1.10 for 1.11 the price; 8 to 16, 1.05 for 1.2 */
    request(node_type);
    assert_int_equal(plan.cpus, 8);
    node_type.billing = (struct billing){true, .weights = {[TRES_CPU] = 1, [TRES_GPU] = 2}};
    request(node_type);
    assert_int_equal(plan.cpus, 2);
    node_type.billing.weights[TRES_GPU] = 16;
    node_type.billing.largest_only = true;
    request(node_type);
    assert_int_equal(plan.cpus, 16);
}

static void starves_no_card_for_a_disk_that_was_never_measured(void **state)
{
    (void)state;
    givens.device = DEVICE_GPU;
    toy.read_bytes = 3e10;
    toy.feed_seconds = 2;
    request(V100_NODE);
    assert_int_equal(plan.cpus, 4);
    assert_true(plan.seconds > 60);
    site.calibrated = true;
    request(V100_NODE);
    assert_int_equal(plan.cpus, 1);
}

static void keeps_no_card_waiting_to_save_cheap_memory(void **state)
{
    (void)state;
    givens = (struct givens){.gpus = 1};
    toy.gpu_seconds = 1000;
    toy.spill_seconds = 200;
    request(V100_NODE);
    assert_true(plan.seconds < 1025);
}

static void takes_no_card_that_would_mostly_wait(void **state)
{
    (void)state;
    toy.serial_seconds = 1000;
    toy.core_seconds = 1000; /* a card halves the time, at twelve times the price */
    request(V100_NODE);
    assert_int_equal(plan.gpus, 0);
    struct node_type cheap = V100_NODE;
    cheap.billing = (struct billing){true, .weights = {[TRES_CPU] = 1, [TRES_GPU] = 2}};
    request(cheap);
    assert_int_equal(plan.gpus, 1);
}

static void leaves_the_other_cards_usable(void **state)
{
    (void)state;
    struct node_type node_type = {"gpu",     256 * GIB,          .cpus = 64,
                                  .gpus = 4, .gpu_type = "v100", .whole = {64, 4, 256 * GIB}};
    toy.bytes = 240 * GIB;
    toy.feed_seconds = 1e7;
    givens.gpus = 2;
    request(node_type);
    assert_int_equal(plan.cpus, 32);
    assert_in_range(plan.mem_bytes, 64 * GIB, 128 * GIB);
    toy.least_bytes = 200 * GIB;
    request(node_type);
    assert_true(plan.mem_bytes > 200 * GIB);
    givens.cpus = 60;
    request(node_type);
    assert_int_equal(plan.cpus, 60);
}

static void never_asks_for_an_idle_gpu(void **state)
{
    (void)state;
    toy.core_seconds = 1e7;
    toy.gpu_seconds = 1e4;
    struct node_type slices = V100_NODE;
    snprintf(slices.gpu_type, NAME_BYTES, "a100_3g.20gb");
    request(slices);
    assert_int_equal(plan.gpus, 1);
    job.max_gpus = 3;
    request(V100_NODE);
    assert_int_equal(plan.gpus, 3);
    job.max_gpus = 0;
    request(V100_NODE);
    assert_int_equal(plan.gpus, 0);
}

static void uses_the_gpus_granted_if_they_fit(void **state)
{
    (void)state;
    assert_int_equal(fit_into(16 * GIB, 4, 2), STATUS_OK);
    assert_int_equal(plan.gpus, 2);
    givens.gpu_mem = 2 * GIB;
    assert_int_equal(fit_into(16 * GIB, 4, 2), STATUS_OK);
    assert_int_equal(plan.gpus, 0);
    givens.device = DEVICE_GPU;
    assert_int_equal(fit_into(16 * GIB, 4, 2), STATUS_NO_FIT);
    assert_says("on a GPU, and --gpu-mem is 2G");
}

static void takes_the_nodes_that_hold_the_matrix(void **state)
{
    (void)state;
    toy.bytes = 2000 * GIB;
    toy.serial_seconds = 1000;
    request(CPU_NODE);
    assert_int_equal(plan.nodes, 1);
    job.max_nodes = 1000;
    site.multi_node = false;
    request(CPU_NODE);
    assert_int_equal(plan.nodes, 1);
    site.multi_node = true;
    request(CPU_NODE);
    assert_int_equal(plan.nodes, 8);
    assert_int_equal(plan.fit.spilled_bytes, 0);
    assert_non_null(strstr(plan.nodes_reason, "out of core"));
    givens.nodes = 3;
    request(CPU_NODE);
    assert_int_equal(plan.nodes, 3);
}

static void answers_what_more_memory_would_do(void **state)
{
    (void)state;
    assert_int_equal(fit_into(GIB, 1, 0), STATUS_OK);
    struct plan other;
    assert_true(plan_what_if(&other, &plan, &(struct givens){0}));
    assert_true(plan.fit.spilled_bytes && !other.fit.spilled_bytes);
    assert_false(plan_what_if(&other, &plan, &(struct givens){.mem = MIB}));
    assert_string_equal(failure_message(), "");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(doubles_cpus_while_that_saves_a_minute),
        TEST(doubles_cpus_while_that_gains_half_again),
        TEST(asks_for_what_it_holds_and_no_more),
        TEST(gives_up_a_tenth_of_the_speed_for_memory),
        TEST(does_not_spill_for_little_or_over_the_network),
        TEST(fits_every_cap_down_to_the_minimum),
        TEST(runs_in_its_request_as_it_planned),
        TEST(counts_scratch_on_tmpfs_as_memory),
        TEST(refuses_what_scratch_cannot_hold),
        TEST(leaves_the_reserve_and_headroom_alone),
        TEST(keeps_what_the_user_set),
        TEST(hurries_for_a_deadline),
        TEST(respects_partition_limits),
        TEST(errs_long_until_calibrated),
        TEST(takes_the_smallest_gpus_that_pay),
        TEST(asks_for_the_cores_that_feed_a_card),
        TEST(starves_no_card_for_a_disk_that_was_never_measured),
        TEST(keeps_no_card_waiting_to_save_cheap_memory),
        TEST(takes_no_card_that_would_mostly_wait),
        TEST(leaves_the_other_cards_usable),
        TEST(never_asks_for_an_idle_gpu),
        TEST(uses_the_gpus_granted_if_they_fit),
        TEST(takes_the_nodes_that_hold_the_matrix),
        TEST(answers_what_more_memory_would_do),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
