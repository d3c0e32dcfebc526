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
    struct paged_file blocks, r, h;
};

static struct slot slot_at(const struct traversal *traversal, int64_t index,
                           const struct front *first)
{
    const struct qr_factors *factors = traversal->shared.factors;
    const struct qr_sizes *sizes = &factors->analysis->qr;
    uint64_t size = element_size(factors->type);
    char *blocks = traversal->slots + index * traversal->slot_bytes;
    char *r = blocks + sizes->group_waiting * size, *h = r + sizes->group_r_entries * size;
    if (!factors->r.on_disk) {
        r = factors->r.window + first->r_at * size;
        h = factors->has_reflectors ? factors->h.window + first->h_at * size : NULL;
    }
    return (struct slot){paged_in_memory(blocks, BYTES_TOO_MANY),
                         paged_in_memory(r, BYTES_TOO_MANY), paged_in_memory(h, BYTES_TOO_MANY)};
}

static int group_threads(const struct traversal *traversal)
{
    return (int)min64(traversal->workspace.threads, qr_choices(traversal->fit)->slots);
}

static void take_stacks(struct traversal *traversal, struct arena *arena)
{
    const struct qr_factors *factors = traversal->shared.factors;
    const struct qr_sizes *sizes = &factors->analysis->qr;
    uint64_t size = element_size(factors->type);
    int large = traversal->workspace.large_class = (int)qr_choices(traversal->fit)->disk_class;
    uint64_t spilled = bytes_mul(sizes->waiting_on_disk[large], size);
    traversal->small_blocks = paged_take(
        arena, "waiting fronts", false, bytes_mul(sizes->waiting_in_memory[large], size), 0, false);
    traversal->large_blocks = paged_take(arena, "window on waiting fronts", spilled, spilled,
                                         sizes->room.rows * size, false);
    arena_note(arena, IN_SCRATCH, "waiting fronts", spilled, false);
    traversal->workspace.small_blocks = &traversal->small_blocks;
    traversal->workspace.large_blocks = &traversal->large_blocks;
}

void traversal_take(struct traversal *traversal, struct qr_factors *factors, const struct fit *fit,
                    bool keeps, struct arena *arena)
{
    const struct qr_sizes *sizes = &factors->analysis->qr;
    struct front_workspace *workspace = &traversal->workspace;
    int64_t carried = factors->has_reflectors ? 0 : factors->by_rows.cols;
    *traversal = (struct traversal){
        {factors, .carried = view_cols(factors->by_rows, 0, carried)},
        {qr_threads(factors->analysis, fit->cpus), .r = &factors->r, .h = &factors->h},
        .fit = fit};
    qr_checkpoint_keep(&traversal->checkpoint, factors, keeps, arena);
    if (factors->r.on_disk && !traversal->checkpoint.holds_live_files)
        arena_note(arena, IN_SCRATCH, "factors",
                   bytes_add(qr_r_bytes(factors->analysis),
                             factors->has_reflectors ? qr_h_bytes(factors->analysis) : 0),
                   true);
    take_stacks(traversal, arena);
    traversal->shared.row_positions =
        arena_take(arena, IN_HOST, "row positions", bytes_mul(sizes->rows, sizeof(int32_t)));

    /* Threads carve their fronts out of the largest, which is idle meanwhile. */
    uint64_t carved =
        group_threads(traversal) * workspace_front_bytes(sizes->group_room, factors->type, carried);
    workspace->front =
        arena_take(arena, IN_PINNED, "largest front",
                   max64(workspace_front_bytes(sizes->room, factors->type, carried), carved));
    workspace->work_bytes = workspace_work_bytes(sizes->room, factors->type, carried);
    workspace->update_work =
        arena_take(arena, IN_HOST, "update workspace", workspace->threads * workspace->work_bytes);
    int64_t slot_entries = sizes->group_waiting +
                           (factors->r.on_disk ? sizes->group_r_entries : 0) +
                           (factors->h.on_disk ? sizes->group_h_entries : 0);
    traversal->slot_bytes = slot_entries * element_size(factors->type);
    traversal->slots =
        arena_take(arena, IN_HOST, "subtrees done ahead",
                   qr_choices(fit)->slots * traversal->slot_bytes + !!qr_choices(fit)->slots);
    if (fit->gpus) {
        workspace->gpu =
            front_gpu_take(arena, factors->analysis, carried, qr_choices(fit)->slab_entries);
        workspace->gpu.least_class = (int)qr_choices(fit)->gpu_class;
    }
}

int traversal_open(struct traversal *traversal)
{
    struct qr_factors *factors = traversal->shared.factors;
    const struct run *run = traversal->run;
    const char *folder =
        traversal->checkpoint.holds_live_files ? checkpoint_dir(run->checkpoint) : run->scratch_dir;
    enum file_mode mode =
        traversal->next_front && traversal->checkpoint.holds_live_files ? FILE_UPDATE : FILE_CREATE;
    TRY(paged_open(&factors->r, folder, "r", mode, 0));
    TRY(paged_open(&factors->h, folder, "h", mode, 0));
    TRY(paged_open(&traversal->small_blocks, NULL, NULL, FILE_CREATE, 0));
    return paged_open(&traversal->large_blocks, run->scratch_dir, "waiting", FILE_CREATE, 0);
}

void traversal_close(struct traversal *traversal)
{
    if (traversal->large_blocks.file.path)
        remove(traversal->large_blocks.file.path);
    paged_close(&traversal->large_blocks);
}

static void eliminate_group(struct traversal *traversal, int64_t slot_index, int64_t first)
{
    const struct qr_factors *factors = traversal->shared.factors;
    const struct front *fronts = factors->tables.fronts;
    int thread = omp_get_thread_num();
    uint64_t front_bytes = workspace_front_bytes(factors->analysis->qr.group_room, factors->type,
                                                 traversal->shared.carried.cols);
    struct slot slot = slot_at(traversal, slot_index, &fronts[first]);
    struct paged_file none = {0};
    struct front_workspace workspace = {
        .threads = 1,
        .front = (char *)traversal->workspace.front + thread * front_bytes,
        .update_work = traversal->workspace.update_work + thread * traversal->workspace.work_bytes,
        .r = &slot.r,
        .h = &slot.h,
        .small_blocks = &slot.blocks,
        .large_blocks = &none,
        .large_class = SIZE_CLASSES,
        .weakest.size = INFINITY};
    /* In memory and on the CPU, nothing can fail. */
    for (int64_t index = first; index < fronts[first].group_end; index++)
        front_eliminate(&traversal->shared, &workspace, index);
#pragma omp critical(weakest_pivot)
    {
        struct front_workspace *all = &traversal->workspace;
        if (workspace.weakest.size < all->weakest.size)
            all->weakest = workspace.weakest;
        all->log_abs_det += workspace.log_abs_det;
        all->det_angle = remainder(all->det_angle + workspace.det_angle, 2 * M_PI);
    }
}

/* No checkpoint can be made while groups are ahead, so they reach past little other work. */
static void eliminate_groups_ahead(struct traversal *traversal, double most_flops_between)
{
    const struct qr_tables *tables = &traversal->shared.factors->tables;
    int64_t firsts[MAX_SLOTS], count = 0, index = traversal->next_front;
    for (double between = 0; index < traversal->shared.factors->analysis->qr.fronts &&
                             count < qr_choices(traversal->fit)->slots &&
                             between <= most_flops_between;) {
        const struct front *front = &tables->fronts[index];
        if (front->group_end)
            firsts[count++] = index;
        else
            between += front_flops(tables, front);
        index = front->group_end ? front->group_end : index + 1;
    }
#pragma omp parallel for schedule(dynamic) num_threads(group_threads(traversal))
    for (int64_t slot = 0; slot < count; slot++)
        eliminate_group(traversal, slot, firsts[slot]);
    traversal->groups_ahead = count;
    traversal->next_slot = 0;
}

static int adopt(struct paged_file *paged, struct paged_file *from, uint64_t bytes)
{
    void *in_place;
    return paged->on_disk ? paged_copy(paged, from, 0, bytes)
                          : paged_extend(paged, bytes, &in_place);
}

static int adopt_group(struct traversal *traversal)
{
    struct qr_factors *factors = traversal->shared.factors;
    uint64_t size = element_size(factors->type);
    const struct front *first = &factors->tables.fronts[traversal->next_front];
    const struct front *root = &factors->tables.fronts[first->group_end - 1];
    struct slot slot = slot_at(traversal, traversal->next_slot++, first);
    traversal->groups_ahead--;
    traversal->next_front = first->group_end;
    TRY(adopt(&factors->r, &slot.r, (root[1].r_at - first->r_at) * size));
    if (factors->has_reflectors)
        TRY(adopt(&factors->h, &slot.h, (root[1].h_at - first->h_at) * size));
    return paged_copy(workspace_stack(&traversal->workspace, root), &slot.blocks, 0,
                      waiting_entries(root) * size);
}

static int step(struct traversal *traversal)
{
    const struct front *front = &traversal->shared.factors->tables.fronts[traversal->next_front];
    if (front->group_end && qr_choices(traversal->fit)->slots) {
        if (!traversal->groups_ahead)
            eliminate_groups_ahead(traversal, BOUNDARY_FLOPS * traversal->workspace.threads);
        return adopt_group(traversal);
    }
    traversal->workspace.checkpoint = traversal->groups_ahead ? NULL : traversal->run->checkpoint;
    int status = front_eliminate(&traversal->shared, &traversal->workspace, traversal->next_front);
    if (status == STATUS_MUST_STOP)
        return qr_checkpoint_save(traversal);
    traversal->next_front++;
    return status;
}

static double flops_between(const struct qr_factors *factors, int64_t first, int64_t end)
{
    double flops = 0;
    for (int64_t index = first; index < end; index++)
        flops += front_flops(&factors->tables, &factors->tables.fronts[index]);
    return element_is_complex(factors->type) ? 4 * flops : flops;
}

static void touch_rest(const struct traversal *traversal, const struct paged_file *paged)
{
    if (paged->on_disk)
        return;
#pragma omp parallel for num_threads(traversal->workspace.threads)
    for (uint64_t at = paged->length; at < paged->window_bytes; at += FILE_ALIGN)
        paged->window[at] = 0;
}

/* Pages first touched a strip at a time would fault while the other threads wait. */
static void touch_buffers(const struct traversal *traversal)
{
    const struct qr_factors *factors = traversal->shared.factors;
    struct paged_file front =
        paged_in_memory(traversal->workspace.front,
                        workspace_front_bytes(factors->analysis->qr.room, factors->type, 0));
    const struct paged_file buffers[] = {factors->r, factors->h, traversal->small_blocks, front};
    for (size_t i = 0; i < COUNT_OF(buffers) && traversal->workspace.threads > 1; i++)
        touch_rest(traversal, &buffers[i]);
}

int traversal_run(struct traversal *traversal)
{
    const struct qr_factors *factors = traversal->shared.factors;
    const struct analysis *analysis = factors->analysis;
    double spacing = fmin(analysis->flops / LEAST_BOUNDARIES, BOUNDARY_FLOPS);
    double done = flops_between(factors, 0, traversal->next_front), last_boundary = done;
    touch_buffers(traversal);
    while (traversal->next_front < analysis->qr.fronts) {
        int64_t before = traversal->next_front;
        TRY(step(traversal));
        double flops = flops_between(factors, before, traversal->next_front);
        meter_count(COUNT_FLOPS, flops);
        done += flops;
        if (traversal->groups_ahead || done - last_boundary < spacing)
            continue;
        last_boundary = done;
        meter_progress(done / analysis->flops, traversal->next_front, analysis->qr.fronts);
        if (checkpoint_due(traversal->run->checkpoint, qr_checkpoint_save_seconds(traversal)))
            TRY(qr_checkpoint_save(traversal));
    }
    return STATUS_OK;
}
