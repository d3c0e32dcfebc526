#include "jobs/linear/dense/panels/factor.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/panels/checkpoint.h"
#include "jobs/linear/dense/panels/feed.h"
#include "jobs/linear/dense/panels/inverse.h"
#include "jobs/linear/dense/panels/pivots.h"

/* A matrix in core goes slab by slab too: a checkpoint then loses little, and the work starts
 * before the input has arrived; for that the CPU's first slabs are narrow. On a card each slab is
 * twice as wide as the last, so that its update outlasts the next panel's factorization. When the
 * card waits for the disk they stay narrow, so that little is left to do once all is read. */
enum { IN_CORE_CPU_COLUMNS = 2048, IN_CORE_GPU_FIRST_ROUNDS = 8 };
/* Tensor cores work faster than the input arrives, so wider slabs would only start later. */
enum { TENSOR_COLUMNS = 16384 };

struct slab {
    struct panels *panels;
    struct loader *loader;
    int64_t first, end, number, count;
    double flops; /* of the whole factorization so far, on all nodes */
};

struct slab_walk factor_walk(const struct dense_shape *shape, const struct placement *placement)
{
    int64_t stays_from = placement_stays_from(shape, placement);
    return (struct slab_walk){shape, placement, !stays_from,
                              .reads_ahead = (placement->streams || shape->method->is_hermitian) &&
                                             placement->resident >= stays_from};
}

/* A slab that takes a third of the window leaves the rest to fill meanwhile. The earlier panels
 * cross the link once for each slab, which must not take as long as reading it. */
static int64_t longest_slab(const struct slab_walk *walk)
{
    int64_t window = walk->placement->slots * placement_devices(walk->placement);
    return walk->reads_ahead
               ? max64(divide_up(window, 3), placement_rounds(walk->shape, walk->placement) / 16)
               : walk->shape->panels;
}

int64_t factor_slab_end(struct slab_walk *walk, int64_t first)
{
    const struct dense_shape *shape = walk->shape;
    const struct placement *placement = walk->placement;
    int64_t devices = placement_devices(placement), round = first / placement->nodes, length;
    if (!walk->in_core)
        length = min64(placement_slab_end(shape, placement, &walk->marks, round) - round,
                       longest_slab(walk));
    else if (placement->tensor)
        length = TENSOR_COLUMNS / shape->width;
    else if (placement->gpus)
        length = max64(IN_CORE_GPU_FIRST_ROUNDS * devices, placement->streams ? 0 : round);
    else
        length = min64(max64(IN_CORE_CPU_COLUMNS, 128 * placement->cpus) / shape->width,
                       placement->streams ? max64(round, 2) : shape->panels);
    return min64((round + length) * placement->nodes, shape->panels);
}

int64_t factor_slab_count(const struct dense_shape *shape, const struct placement *placement)
{
    struct slab_walk walk = factor_walk(shape, placement);
    int64_t count = 0;
    for (int64_t first = 0; first < shape->panels; first = factor_slab_end(&walk, first))
        count++;
    return count;
}

void factor_layout(struct panels *panels, struct arena *arena)
{
    const struct dense_shape *shape = &panels->shape;
    panels_take_resident(panels, arena);
    for (int index = 0; index < panels->placement.gpus; index++)
        panels->devices[index].work =
            backend_take_workspace(arena, index, shape->type, shape->rows, shape->width);
    if (panels->placement.tensor) {
        uint64_t bytes =
            backend_tensor_bytes(shape->rows, min64(shape->cols, TENSOR_COLUMNS), shape->width);
        panels->devices[0].tensor_work = (struct workspace){
            arena_take(arena, IN_DEVICE, "operands in half precision", bytes), bytes};
    }
}

/* Counts a panel's work on the columns of the panels from `first` to the slab's end. */
static void count_work(struct slab *slab, int64_t panel, int64_t first)
{
    const struct dense_shape *shape = &slab->panels->shape;
    double width = (double)shape_width(shape, panel);
    double cols =
        (double)(shape_first_column(shape, slab->end) - shape_first_column(shape, first)) -
        (first == panel ? width / 2 : 0);
    double flops = ((double)(shape->rows - panel * shape->width) - width / 2) * width * cols * 2 *
                   shape->method->flops * (element_is_complex(shape->type) ? 4 : 1);
    slab->flops += flops;
    meter_count(COUNT_FLOPS, flops / slab->panels->placement.nodes);
    meter_progress(slab->flops / shape_flops(shape, shape->cols), slab->number, slab->count);
}

/* Each group's update stops at its own diagonal. The CPU shares several among its team at once. */
static void update_triangle(const struct panels *panels, int which, struct panel panel,
                            int64_t first, int64_t end)
{
    int64_t group = placement_group(&panels->shape, &panels->placement);
    struct gemm products[MOST_GEMMS];
    for (int count = 0; first < end;) {
        int64_t next = min64(first - first % group + group, end);
        struct view columns = panels_columns(panels, which, first, next);
        if (columns.cols)
            products[count++] = cholesky_update(panel, first * panels->shape.width, columns);
        first = next;
        if (count == MOST_GEMMS || first == end) {
            backend_multiply_all(panel.device, LANE_COMPUTE, products, count);
            count = 0;
        }
    }
}

static void apply(struct slab *slab, int which, struct panel panel, int64_t first, int64_t end)
{
    struct view columns = panels_columns(slab->panels, which, first, end);
    if (panel.shape->method->is_hermitian)
        update_triangle(slab->panels, which, panel, first, end);
    else if (slab->panels->placement.tensor)
        lu_apply_on_tensor_cores(panel, columns, slab->panels->devices[which].tensor_work);
    else
        panel_apply_lower(panel, PLAIN, columns, slab->panels->devices[which].products);
}

static int apply_earlier(void *context, int which, struct panel panel)
{
    struct slab *slab = context;
    apply(slab, which, panel, slab->first, slab->end);
    if (!which)
        count_work(slab, panel.index, slab->first);
    return STATUS_OK;
}

static int store(void *context, int64_t panel, int64_t unused)
{
    (void)unused;
    struct panels *panels = context;
    struct place slot = panels_slot(panels, panel), home = panels_home(panels, panel);
    struct device *device = panels_device(panels, slot);
    struct packer packer = panels_packer(panels, device, LANE_OUT);
    TRY(device->ops->wait(device, panels->states[panel].factored));
    TRY(pivots_note(panels, &packer, panel, slot.view));
    if (panels->placement.durable || home.file)
        TRY(panel_file_write(home.file ? home.file : &panels->durable, &packer, panel, slot.view));
    if (home.file || home.view.data == slot.view.data)
        return STATUS_OK;
    struct segment rows = panels->shape.method->is_hermitian
                              ? shape_segment(&panels->shape, panel, 0)
                              : (struct segment){PART_WHOLE, 0, slot.view.rows};
    device->ops->copy(device, LANE_OUT, view_rows(home.view, rows.row, rows.rows),
                      view_rows(slot.view, rows.row, rows.rows));
    return device->ops->wait(device, device->ops->record(device, LANE_OUT));
}

/* Factors a panel once `updated` has passed, ahead of the other work, and has it stored. */
static void factor_panel(struct panels *panels, int64_t panel, struct event updated)
{
    struct place slot = panels_slot(panels, panel);
    struct device_state *state = &panels->devices[slot.device];
    struct device *device = state->device;
    device->ops->after(device, LANE_URGENT, updated);
    panels->shape.method->factor((struct panel){&panels->shape, panel, slot.view, device},
                                 LANE_URGENT, state->work);
    panels->states[panel].factored = device->ops->record(device, LANE_URGENT);
    panels->states[panel].stored =
        worker_submit(&panels->out, (struct worker_task){store, panels, panel, 0});
}

static struct event mark_updated(struct panels *panels, int64_t panel)
{
    struct device *device = panels_device(panels, panels_slot(panels, panel));
    return device->ops->record(device, LANE_COMPUTE);
}

/* Applies a finished panel to the rest of the slab, and factors the next one. A card updates that
 * one first, so that it is factored while the others are updated. */
static int advance(struct slab *slab, int64_t panel)
{
    struct panels *panels = slab->panels;
    int64_t next = panel + 1, rest = next;
    bool factors = next < slab->end && panels_owns(panels, next);
    struct event updated = {0};
    struct delivery delivery;
    struct place from = panels_owns(panels, panel) ? panels_slot(panels, panel) : (struct place){0};
    TRY(feed_deliver(panels, panel, PART_LOWER, 0, from, panels->device_count, &delivery));
    if (factors && panels->placement.gpus) {
        int which = panels_slot(panels, next).device;
        apply(slab, which, delivery.copies[which], next, ++rest);
        updated = mark_updated(panels, next);
    }
    for (int which = 0; which < panels->device_count; which++)
        apply(slab, which, delivery.copies[which], rest, slab->end);
    inverse_carry(panels, delivery.copies[0]);
    panels->states[panel].used = feed_release(panels, &delivery);
    count_work(slab, panel, panel);

    loader_request(slab->loader, next);
    if (factors)
        factor_panel(panels, next, updated);
    return STATUS_OK;
}

static int factor_slab(struct slab *slab, int64_t *finished)
{
    struct panels *panels = slab->panels;
    for (int64_t panel = slab->first; panel < slab->end; panel++)
        TRY(feed_wait(panels, panels->states[panel].loaded));
    TRY(loader_review(slab->loader, shape_first_column(&panels->shape, slab->end)));
    /* Loads wait for the stores before them, but the last round may have no panel here. */
    if (panels->stays_from)
        TRY(worker_wait_all(&panels->out));
    TRY(pivots_review(panels));
    int64_t top = panels->shape.method->is_hermitian ? slab->first * panels->shape.width : 0;
    TRY(feed_sweep(panels, (struct sweep){PART_LOWER, slab->first, false, panels->device_count,
                                          apply_earlier, slab, top}));
    if (panels_owns(panels, slab->first))
        factor_panel(panels, slab->first, mark_updated(panels, slab->first));
    for (int64_t panel = slab->first; panel < slab->end; panel++) {
        TRY(advance(slab, panel));
        *finished = panel + 1;
        TRY(panels_boundary(panels, *finished));
    }
    return STATUS_OK;
}

int factor_panels(struct panels *panels, struct loader *loader, int64_t *finished)
{
    const struct dense_shape *shape = &panels->shape;
    const struct placement *placement = &panels->placement;
    int64_t start = *finished = panels->saved;
    struct slab slab = {panels, loader, .end = start, .count = factor_slab_count(shape, placement),
                        .flops = shape_flops(shape, shape_first_column(shape, start))};
    struct slab_walk walk = factor_walk(shape, placement);
    for (int64_t end = 0; end < start && (end = factor_slab_end(&walk, end)) <= start;)
        slab.number++;
    while (slab.end < shape->panels) {
        slab.first = slab.end;
        slab.end = factor_slab_end(&walk, slab.first);
        slab.number = min64(slab.number + 1, slab.count);
        TRY(factor_slab(&slab, finished));
    }
    TRY(panels_finish(panels));
    TRY(worker_wait_all(&panels->out));
    return pivots_review(panels);
}
