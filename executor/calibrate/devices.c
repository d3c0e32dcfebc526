/* The rates of processors and their memory. */
#include "base/meter.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "calibrate/calibrate.h"

#include <math.h>
#include <string.h>

enum { CPU_ORDER = 2048, GPU_ORDER = 8192, ORDER_STEP = 64 };

struct trial {
    struct device *device;
    struct view to, from;
    int threads;
};

/* Equal numbers draw less power, and so run at a higher clock than real data. These are ordinary
 * in both precisions, and have no zero byte. */
static void fill(struct view view)
{
    uint64_t *words = view.data;
#pragma omp parallel for
    for (int64_t i = 0; i < view.rows * view.cols; i++)
        words[i] = (random_bits(1, i) & 0x807fffff807fffff) | 0x3f0101013f010101;
}

/* The mean over as many repeats as fit in `seconds`, after one to warm up. */
static double rate_of(void (*operation)(const struct trial *), struct trial trial, double amount,
                      double seconds)
{
    double start = 0;
    int repeats = -1;
    for (; repeats < 1 || meter_now() < start + seconds; repeats++) {
        if (!repeats)
            start = meter_now();
        operation(&trial);
        if (trial.device->ops->finish(trial.device))
            return 0;
    }
    return amount * repeats / (meter_now() - start);
}

static void multiply(const struct trial *trial)
{
    trial->device->ops->multiply(trial->device, LANE_COMPUTE, -1, PLAIN, trial->from, PLAIN,
                                 trial->from, 1, trial->to);
}

static void copy(const struct trial *trial)
{
    trial->device->ops->copy(trial->device, LANE_COMPUTE, trial->to, trial->from);
}

/* The C library's search reads as fast as this processor can. */
static void scan(const struct trial *trial)
{
    struct view from = trial->from;
    /* Through a pointer, or the compiler would drop a search whose result nobody uses. */
    void *(*volatile search)(const void *, int, size_t) = memchr;
#pragma omp parallel for num_threads(trial->threads)
    for (int64_t col = 0; col < from.cols; col++)
        search(view_at(from, 0, col), 0, from.rows * sizeof(double));
}

static double gemm_rate(struct trial trial, enum element type, int64_t order, double seconds)
{
    trial.to = view_of(trial.to.data, type, order, order);
    trial.from = view_of(trial.from.data, type, order, order);
    return rate_of(multiply, trial, 2 * pow((double)order, 3), seconds);
}

/* Of a square of doubles within `bytes`. */
static int64_t order_within(uint64_t bytes)
{
    return max64((int64_t)sqrt((double)bytes / sizeof(double)) / ORDER_STEP, 1) * ORDER_STEP;
}

int calibrate_cpu(struct rates *rates, struct effort effort, struct device *cpu)
{
    struct arena arena;
    arena_init_real(&arena, NULL, 0);
    int64_t order = order_within(effort.bytes / 2);
    struct view both = arena_take_view(&arena, IN_HOST, "operands", REAL64, order, 2 * order);
    TRY(arena.status);
    double bytes = 2.0 * (double)(order * order * sizeof(double));
    fill(both);
    struct trial trial = {cpu, .from = both, .threads = 1};
    rates->core_memory_bytes = rate_of(scan, trial, bytes, effort.seconds / 4);
    trial.threads = effort.cpus;
    /* One stall can spoil a short trial. */
    rates->node_memory_bytes =
        fmax(rates->core_memory_bytes, fmax(rate_of(scan, trial, bytes, effort.seconds / 8),
                                            rate_of(scan, trial, bytes, effort.seconds / 8)));
    trial.to = view_cols(both, order, order);
    order = min64(order, round_up((int64_t)(CPU_ORDER * cbrt(effort.cpus)), ORDER_STEP));
    /* As in most jobs, each thread makes its own calls, so that a slow core holds up no other. */
    cpu->ops->set_team(cpu, effort.cpus);
    rates->core_flops = gemm_rate(trial, REAL64, order, effort.seconds) / effort.cpus;
    cpu->ops->set_threads(cpu, effort.cpus);
    arena_release(&arena);
    return STATUS_OK;
}

static int measure_gpu(struct rates *rates, struct effort effort, struct device *gpu,
                       struct arena *arena)
{
    uint64_t free_bytes;
    TRY(gpu->ops->free_memory(gpu, &free_bytes));
    int64_t order = min64(order_within(min64(effort.bytes, free_bytes / 4)), GPU_ORDER);
    double bytes = (double)(order * order * sizeof(double)), start = meter_now();
    struct view host = arena_take_view(arena, IN_PINNED, "pinned operand", REAL64, order, order);
    rates->pin_bytes = bytes / (meter_now() - start);
    struct trial on_card = {
        gpu, .to = arena_take_view(arena, IN_DEVICE, "product", REAL64, order, order),
        .from = arena_take_view(arena, IN_DEVICE, "operand", REAL64, order, order)};
    TRY(arena->status);
    fill(host);
    struct trial inward = {gpu, .to = on_card.from, .from = host};
    rates->link_bytes = rate_of(copy, inward, bytes, effort.seconds / 4);
    rates->gpu_memory_bytes = rate_of(copy, on_card, 2 * bytes, effort.seconds / 4);
    rates->gpu_flops = gemm_rate(on_card, REAL64, order, effort.seconds / 2);
    copy(&on_card);
    rates->gpu_single_flops = gemm_rate(on_card, REAL32, order, effort.seconds / 2);
    return gpu->ops->finish(gpu);
}

int calibrate_gpu(struct rates *rates, struct effort effort, struct device *gpu)
{
    struct arena arena;
    struct arena_devices devices = backend_arena_devices(&gpu);
    arena_init_real(&arena, &devices, 0);
    int status = measure_gpu(rates, effort, gpu, &arena);
    arena_release(&arena);
    return status;
}
