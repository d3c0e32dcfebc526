#include "jobs/linear/sparse/qr/traversal.h"

#include "base/meter.h"
#include "base/status.h"

#include <math.h>
#include <omp.h>

/* Checkpoints can be made this often: in parts of the whole, and in flops. */
#define LEAST_BOUNDARIES 32
#define BOUNDARY_FLOPS 1e10

/* A slot holds a group's waiting blocks, and its factors too when those cannot go straight to
 * their place in memory. */
struct slot {
    struct tape blocks, r, h;
};

static uint64_t slot_part_bytes(const struct qr_factors *factors, const struct tape *tape,
                                int64_t entries)
{
    return !tape || tape->on_disk ? entries * element_size(factors->type) : 0;
}

static struct slot slot_at(const struct walk *walk, int64_t index, const struct front *first)
{
    const struct qr_factors *factors = walk->shared.factors;
    const struct qr_sizes *sizes = &factors->analysis->qr;
    uint64_t size = element_size(factors->type);
    char *blocks = walk->slots + index * walk->slot_bytes;
    char *r = blocks + sizes->group_waiting * size, *h = r + sizes->group_r_entries * size;
    if (!factors->r.on_disk) {
        r = factors->r.window + first->r_at * size;
        h = factors->has_reflectors ? factors->h.window + first->h_at * size : NULL;
    }
    return (struct slot){tape_in_memory(blocks, BYTES_TOO_MANY), tape_in_memory(r, BYTES_TOO_MANY),
                         tape_in_memory(h, BYTES_TOO_MANY)};
}

static int group_threads(const struct walk *walk)
{
    return (int)min64(walk->bench.threads, walk->fit->choices[QR_SLOTS]);
}

static void take_stacks(struct walk *walk, struct arena *arena)
{
    const struct qr_factors *factors = walk->shared.factors;
    const struct qr_sizes *sizes = &factors->analysis->qr;
    uint64_t size = element_size(factors->type);
    int large = walk->bench.large_class = (int)walk->fit->choices[QR_DISK_CLASS];
    uint64_t spilled = bytes_mul(sizes->waiting_on_disk[large], size);
    walk->small_blocks = tape_take(arena, "waiting fronts", false,
                                   bytes_mul(sizes->waiting_in_memory[large], size), 0, false);
    walk->large_blocks = tape_take(arena, "window on waiting fronts", spilled, spilled,
                                   sizes->room.rows * size, false);
    arena_note(arena, IN_SCRATCH, "waiting fronts", spilled, false);
    walk->bench.small_blocks = &walk->small_blocks;
    walk->bench.large_blocks = &walk->large_blocks;
}

void walk_take(struct walk *walk, struct qr_factors *factors, const struct fit *fit, bool keeps,
               struct arena *arena)
{
    const struct qr_sizes *sizes = &factors->analysis->qr;
    struct bench *bench = &walk->bench;
    int64_t carried = factors->has_reflectors ? 0 : factors->by_rows.cols;
    *walk = (struct walk){
        {factors, .carried = view_cols(factors->by_rows, 0, carried)},
        {qr_threads(factors->analysis, fit->cpus), .r = &factors->r, .h = &factors->h},
        .fit = fit};
    shelf_keep(&walk->shelf, factors, keeps, arena);
    if (factors->r.on_disk && !walk->shelf.holds_live_tapes)
        arena_note(arena, IN_SCRATCH, "factors",
                   bytes_add(qr_r_bytes(factors->analysis),
                             factors->has_reflectors ? qr_h_bytes(factors->analysis) : 0),
                   true);
    take_stacks(walk, arena);
    walk->shared.row_positions =
        arena_take(arena, IN_HOST, "row positions", bytes_mul(sizes->rows, sizeof(int32_t)));

    /* Threads carve their fronts out of the largest, which is idle meanwhile. */
    uint64_t carved =
        group_threads(walk) * bench_front_bytes(sizes->group_room, factors->type, carried);
    bench->front =
        arena_take(arena, IN_PINNED, "largest front",
                   max64(bench_front_bytes(sizes->room, factors->type, carried), carved));
    bench->work_bytes = bench_work_bytes(sizes->room, factors->type, carried);
    bench->update_work =
        arena_take(arena, IN_HOST, "update workspace", bench->threads * bench->work_bytes);
    walk->slot_bytes = slot_part_bytes(factors, NULL, sizes->group_waiting) +
                       slot_part_bytes(factors, &factors->r, sizes->group_r_entries) +
                       slot_part_bytes(factors, &factors->h, sizes->group_h_entries);
    walk->slots = arena_take(arena, IN_HOST, "subtrees done ahead",
                             fit->choices[QR_SLOTS] * walk->slot_bytes + !!fit->choices[QR_SLOTS]);
    if (fit->gpus) {
        bench->gpu =
            front_gpu_take(arena, factors->analysis, carried, fit->choices[QR_SLAB_ENTRIES]);
        bench->gpu.least_class = (int)fit->choices[QR_GPU_CLASS];
    }
}

int walk_open(struct walk *walk)
{
    struct qr_factors *factors = walk->shared.factors;
    const struct run *run = walk->run;
    const char *folder =
        walk->shelf.holds_live_tapes ? checkpoint_dir(run->checkpoint) : run->scratch_dir;
    enum file_mode mode =
        walk->next_front && walk->shelf.holds_live_tapes ? FILE_UPDATE : FILE_CREATE;
    TRY(tape_open(&factors->r, folder, "r", mode, 0));
    TRY(tape_open(&factors->h, folder, "h", mode, 0));
    TRY(tape_open(&walk->small_blocks, NULL, NULL, FILE_CREATE, 0));
    return tape_open(&walk->large_blocks, run->scratch_dir, "waiting", FILE_CREATE, 0);
}

void walk_close(struct walk *walk)
{
    if (walk->large_blocks.file.path)
        remove(walk->large_blocks.file.path);
    tape_close(&walk->large_blocks);
}

static void eliminate_group(struct walk *walk, int64_t slot_index, int64_t first)
{
    const struct qr_factors *factors = walk->shared.factors;
    const struct front *fronts = factors->tables.fronts;
    int thread = omp_get_thread_num();
    uint64_t front_bytes = bench_front_bytes(factors->analysis->qr.group_room, factors->type,
                                             walk->shared.carried.cols);
    struct slot slot = slot_at(walk, slot_index, &fronts[first]);
    struct tape none = {0};
    struct bench bench = {.threads = 1,
                          .front = (char *)walk->bench.front + thread * front_bytes,
                          .update_work = walk->bench.update_work + thread * walk->bench.work_bytes,
                          .r = &slot.r,
                          .h = &slot.h,
                          .small_blocks = &slot.blocks,
                          .large_blocks = &none,
                          .large_class = SIZE_CLASSES,
                          .weakest.size = INFINITY};
    /* In memory and on the CPU, nothing can fail. */
    for (int64_t index = first; index < fronts[first].group_end; index++)
        front_eliminate(&walk->shared, &bench, index);
#pragma omp critical(weakest_pivot)
    if (bench.weakest.size < walk->bench.weakest.size)
        walk->bench.weakest = bench.weakest;
}

/* No checkpoint can be made while groups are ahead, so they reach past little other work. */
static void eliminate_groups_ahead(struct walk *walk, double most_flops_between)
{
    const struct qr_tables *tables = &walk->shared.factors->tables;
    int64_t firsts[MAX_SLOTS], count = 0, index = walk->next_front;
    for (double between = 0; index < walk->shared.factors->analysis->qr.fronts &&
                             count < walk->fit->choices[QR_SLOTS] &&
                             between <= most_flops_between;) {
        const struct front *front = &tables->fronts[index];
        if (front->group_end)
            firsts[count++] = index;
        else
            between += front_flops(tables, front);
        index = front->group_end ? front->group_end : index + 1;
    }
#pragma omp parallel for schedule(dynamic) num_threads(group_threads(walk))
    for (int64_t slot = 0; slot < count; slot++)
        eliminate_group(walk, slot, firsts[slot]);
    walk->groups_ahead = count;
    walk->next_slot = 0;
}

static int adopt(struct tape *tape, struct tape *from, uint64_t bytes)
{
    void *in_place;
    return tape->on_disk ? tape_copy(tape, from, 0, bytes) : tape_extend(tape, bytes, &in_place);
}

static int adopt_group(struct walk *walk)
{
    struct qr_factors *factors = walk->shared.factors;
    uint64_t size = element_size(factors->type);
    const struct front *first = &factors->tables.fronts[walk->next_front];
    const struct front *root = &factors->tables.fronts[first->group_end - 1];
    struct slot slot = slot_at(walk, walk->next_slot++, first);
    walk->groups_ahead--;
    walk->next_front = first->group_end;
    TRY(adopt(&factors->r, &slot.r, (root[1].r_at - first->r_at) * size));
    if (factors->has_reflectors)
        TRY(adopt(&factors->h, &slot.h, (root[1].h_at - first->h_at) * size));
    return tape_copy(bench_stack(&walk->bench, root), &slot.blocks, 0,
                     waiting_entries(root) * size);
}

static int step(struct walk *walk)
{
    const struct front *front = &walk->shared.factors->tables.fronts[walk->next_front];
    if (front->group_end && walk->fit->choices[QR_SLOTS]) {
        if (!walk->groups_ahead)
            eliminate_groups_ahead(walk, BOUNDARY_FLOPS * walk->bench.threads);
        return adopt_group(walk);
    }
    walk->bench.checkpoint = walk->groups_ahead ? NULL : walk->run->checkpoint;
    int status = front_eliminate(&walk->shared, &walk->bench, walk->next_front);
    if (status == STATUS_STOPPED)
        return shelf_save(walk);
    walk->next_front++;
    return status;
}

static double flops_between(const struct qr_factors *factors, int64_t first, int64_t end)
{
    double flops = 0;
    for (int64_t index = first; index < end; index++)
        flops += front_flops(&factors->tables, &factors->tables.fronts[index]);
    return element_is_complex(factors->type) ? 4 * flops : flops;
}

static void touch_rest(const struct walk *walk, const struct tape *tape)
{
    if (tape->on_disk)
        return;
#pragma omp parallel for num_threads(walk->bench.threads)
    for (uint64_t at = tape->length; at < tape->window_bytes; at += FILE_ALIGN)
        tape->window[at] = 0;
}

/* Pages first touched a strip at a time would fault while the other threads wait. */
static void touch_buffers(const struct walk *walk)
{
    const struct qr_factors *factors = walk->shared.factors;
    struct tape front = tape_in_memory(
        walk->bench.front, bench_front_bytes(factors->analysis->qr.room, factors->type, 0));
    const struct tape buffers[] = {factors->r, factors->h, walk->small_blocks, front};
    for (size_t i = 0; i < COUNT_OF(buffers) && walk->bench.threads > 1; i++)
        touch_rest(walk, &buffers[i]);
}

int walk_run(struct walk *walk)
{
    const struct qr_factors *factors = walk->shared.factors;
    const struct analysis *analysis = factors->analysis;
    double spacing = fmin(analysis->flops / LEAST_BOUNDARIES, BOUNDARY_FLOPS);
    double done = flops_between(factors, 0, walk->next_front), last_boundary = done;
    touch_buffers(walk);
    while (walk->next_front < analysis->qr.fronts) {
        int64_t before = walk->next_front;
        TRY(step(walk));
        double flops = flops_between(factors, before, walk->next_front);
        meter_count(COUNT_FLOPS, flops);
        done += flops;
        if (walk->groups_ahead || done - last_boundary < spacing)
            continue;
        last_boundary = done;
        meter_progress(done / analysis->flops, walk->next_front, analysis->qr.fronts);
        if (checkpoint_due(walk->run->checkpoint, shelf_save_seconds(walk)))
            TRY(shelf_save(walk));
    }
    return STATUS_OK;
}
