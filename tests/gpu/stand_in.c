/* A stand-in GPU for hosts without one: MATFIT_GPU_MODULE=test/backend-stand-in.so.
 *
 * It does the CPU's arithmetic, but runs a queued operation only when something waits for it, so a
 * missing dependency gives a wrong answer every time. Its memory starts as NaN.
 * MATFIT_LOGICAL_GPUS is how many there are (1), and MATFIT_STAND_IN_MEM their free memory (16G).
 * MATFIT_STAND_IN_MEM_LATER is what another process leaves free by the first allocation.
 * MATFIT_STAND_IN_PEAK names a file that gets the most bytes that one card has had in use.
 */
#include "backend/cpu/operations.h"
#include "base/fault.h"
#include "base/sizes.h"
#include "base/status.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum kind {
    MARK,
    AFTER,
    COPY,
    COPY_ADJOINT,
    ZERO,
    MULTIPLY,
    SOLVE,
    LU_PANEL,
    SWAP,
    CHOLESKY,
    QR_PANEL,
    QR_ABSORB
};

struct operation {
    enum kind kind;
    struct view a, b, c;
    enum transform op_a, op_b;
    enum triangle triangle;
    double alpha, beta;
    struct workspace work;
    struct event event;
    struct operation *next;
};

struct queue {
    struct operation *first, *last;
    int64_t queued, done;
};

struct card {
    struct device device;
    struct queue lanes[LANE_COUNT];
    uint64_t free_bytes, used_bytes;
    bool has_allocated;
    int status;
};

extern const struct backend matfit_backend;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void run_until(struct event event);

static void run(const struct operation *op)
{
    enum lane lane = LANE_COMPUTE;
    if (op->kind == AFTER)
        run_until(op->event);
    else if (op->kind == COPY)
        view_copy(op->a, op->b);
    else if (op->kind == COPY_ADJOINT)
        view_transpose(op->a, op->b), view_conjugate(op->a);
    else if (op->kind == ZERO)
        view_zero(op->a);
    else if (op->kind == MULTIPLY)
        cpu_multiply(NULL, lane, op->alpha, op->op_a, op->a, op->op_b, op->b, op->beta, op->c);
    else if (op->kind == SOLVE)
        cpu_solve_triangle(NULL, lane, op->triangle, op->op_a, op->a, op->b);
    else if (op->kind == LU_PANEL)
        cpu_lu_panel(NULL, lane, op->a, op->b, op->work);
    else if (op->kind == SWAP)
        cpu_swap_rows(NULL, lane, op->op_a, op->a, op->b);
    else if (op->kind == CHOLESKY)
        cpu_cholesky_panel(NULL, lane, op->a, op->b, op->work);
    else if (op->kind == QR_PANEL)
        cpu_qr_panel(NULL, lane, op->a, op->b, op->c, op->work);
    else if (op->kind == QR_ABSORB)
        cpu_qr_absorb(NULL, lane, op->a, op->work);
}

static void run_until(struct event event)
{
    struct card *card = (struct card *)event.device;
    struct queue *queue = event.serial ? &card->lanes[event.lane] : NULL;
    while (queue && queue->first && queue->done < event.serial) {
        struct operation *op = queue->first;
        if (!card->status)
            run(op);
        queue->first = op->next;
        queue->done++;
        free(op);
    }
}

static struct event enqueue(struct device *device, enum lane lane, struct operation operation)
{
    struct card *card = (struct card *)device;
    struct queue *queue = &card->lanes[lane];
    struct operation *op = malloc(sizeof *op);
    if (!op)
        abort();
    *op = operation;
    pthread_mutex_lock(&lock);
    if (fault_due(FAULT_DEVICE_ERROR))
        card->status =
            fail(STATUS_SYSTEM, "GPU (%s) failed: unspecified launch failure", device->name);
    *(queue->first ? &queue->last->next : &queue->first) = op;
    queue->last = op;
    struct event event = {device, lane, ++queue->queued};
    pthread_mutex_unlock(&lock);
    return event;
}

static int wait_for(struct device *device, struct event event)
{
    pthread_mutex_lock(&lock);
    run_until(event);
    int status = ((struct card *)device)->status;
    pthread_mutex_unlock(&lock);
    return status;
}

static struct event record(struct device *device, enum lane lane)
{
    return enqueue(device, lane, (struct operation){.kind = MARK});
}

static bool passed(struct device *device, struct event event)
{
    wait_for(device, event);
    return true;
}

static int finish(struct device *device)
{
    int status = STATUS_OK;
    for (int lane = LANE_COUNT - 1; lane >= 0; lane--)
        status = wait_for(device, record(device, lane));
    return status;
}

static void after(struct device *device, enum lane lane, struct event event)
{
    enqueue(device, lane, (struct operation){AFTER, .event = event});
}

static void copy(struct device *device, enum lane lane, struct view to, struct view from)
{
    bool rounds = to.type == REAL32 && from.type == REAL64;
    if ((to.type != from.type && !rounds) || to.rows != from.rows || to.cols != from.cols)
        abort();
    enqueue(device, lane, (struct operation){COPY, .a = to, .b = from});
}

static void copy_adjoint(struct device *device, enum lane lane, struct view to, struct view from)
{
    enqueue(device, lane, (struct operation){COPY_ADJOINT, .a = to, .b = from});
}

static void zero(struct device *device, enum lane lane, struct view view)
{
    enqueue(device, lane, (struct operation){ZERO, .a = view});
}

static void multiply(struct device *device, enum lane lane, double alpha, enum transform op_a,
                     struct view a, enum transform op_b, struct view b, double beta, struct view c)
{
    enqueue(device, lane,
            (struct operation){MULTIPLY, a, b, c, op_a, op_b, .alpha = alpha, .beta = beta});
}

static void subtract_product(struct device *device, enum lane lane, struct view a, struct view b,
                             struct view c, struct workspace work)
{
    if (a.cols % 8 || work.bytes < backend_tensor_bytes(c.rows, c.cols, a.cols))
        abort();
    multiply(device, lane, -1, PLAIN, a, PLAIN, b, 1, c);
}

static void solve_triangle(struct device *device, enum lane lane, enum triangle triangle,
                           enum transform op, struct view a, struct view b)
{
    enqueue(device, lane, (struct operation){SOLVE, a, b, .op_a = op, .triangle = triangle});
}

static void lu_panel(struct device *device, enum lane lane, struct view panel, struct view pivots,
                     struct workspace work)
{
    enqueue(device, lane, (struct operation){LU_PANEL, panel, pivots, .work = work});
}

static void swap_rows(struct device *device, enum lane lane, enum transform op, struct view pivots,
                      struct view view)
{
    enqueue(device, lane, (struct operation){SWAP, pivots, view, .op_a = op});
}

static void cholesky_panel(struct device *device, enum lane lane, struct view panel,
                           struct view failure, struct workspace work)
{
    enqueue(device, lane, (struct operation){CHOLESKY, panel, failure, .work = work});
}

static void qr_panel(struct device *device, enum lane lane, struct view panel, struct view t,
                     struct view r, struct workspace work)
{
    enqueue(device, lane, (struct operation){QR_PANEL, panel, t, r, .work = work});
}

static void qr_absorb(struct device *device, enum lane lane, struct view stack,
                      struct workspace work)
{
    enqueue(device, lane, (struct operation){QR_ABSORB, stack, .work = work});
}

static int open_card(int index, struct device **device)
{
    const char *count = getenv("MATFIT_LOGICAL_GPUS"), *memory = getenv("MATFIT_STAND_IN_MEM");
    if (index >= (count ? strtol(count, NULL, 10) : 1))
        return fail(STATUS_SYSTEM, "cannot use %d GPUs: this process sees %d", index + 1, index);
    struct card *card = calloc(1, sizeof *card);
    if (!card || !size_parse(memory ? memory : "16G", &card->free_bytes))
        abort();
    card->device = (struct device){.ops = &matfit_backend, .name = "stand-in"};
    *device = &card->device;
    return STATUS_OK;
}

static void close_card(struct device *device)
{
    finish(device);
    free(device);
}

static int free_memory(struct device *device, uint64_t *bytes)
{
    *bytes = ((struct card *)device)->free_bytes;
    return STATUS_OK;
}

enum { SIZE_PREFIX = 256 };

static void record_peak(uint64_t used_bytes)
{
    static uint64_t peak;
    const char *path = getenv("MATFIT_STAND_IN_PEAK");
    if (!path || used_bytes <= peak)
        return;
    FILE *file = fopen(path, "w");
    if (!file || fprintf(file, "%ju\n", (uintmax_t)(peak = used_bytes)) < 0 || fclose(file))
        abort();
}

static int allocate(struct device *device, uint64_t bytes, void **data)
{
    struct card *card = (struct card *)device;
    const char *later = getenv("MATFIT_STAND_IN_MEM_LATER");
    if (later && !card->has_allocated && !size_parse(later, &card->free_bytes))
        abort();
    card->has_allocated = true;
    uint64_t *block =
        bytes > card->free_bytes ? NULL : aligned_alloc(SIZE_PREFIX, bytes + SIZE_PREFIX);
    if (!block)
        return fail(STATUS_SYSTEM, "GPU (%s) cannot allocate %s", device->name,
                    size_text(bytes).text);
    card->free_bytes -= *block = bytes;
    record_peak(card->used_bytes += bytes);
    *data = memset((char *)block + SIZE_PREFIX, 0xff, bytes);
    return STATUS_OK;
}

/* As cudaFree does, it lets queued work end first. */
static void release(struct device *device, void *data)
{
    uint64_t *block = (uint64_t *)((char *)data - SIZE_PREFIX);
    finish(device);
    ((struct card *)device)->free_bytes += *block;
    ((struct card *)device)->used_bytes -= *block;
    free(block);
}

static int pin(struct device *device, void *data, uint64_t bytes)
{
    (void)device, (void)data, (void)bytes;
    return STATUS_OK;
}

static void unpin(struct device *device, void *data)
{
    (void)data;
    finish(device);
}

const struct backend matfit_backend = {
    .open = open_card,
    .close = close_card,
    .free_memory = free_memory,
    .allocate = allocate,
    .release = release,
    .pin = pin,
    .unpin = unpin,
    .record = record,
    .after = after,
    .wait = wait_for,
    .passed = passed,
    .finish = finish,
    .copy = copy,
    .copy_adjoint = copy_adjoint,
    .zero = zero,
    .multiply = multiply,
    .subtract_product = subtract_product,
    .solve_triangle = solve_triangle,
    .lu_panel = lu_panel,
    .swap_rows = swap_rows,
    .cholesky_panel = cholesky_panel,
    .qr_panel = qr_panel,
    .qr_absorb = qr_absorb,
};
