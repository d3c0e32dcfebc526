#include "jobs/linear/dense/slabs/kept.h"

#include "backend/blas_memory.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/panels/feed.h"
#include "jobs/linear/factors.h"
#include "matrix/formats/result_file.h"

#include <stdlib.h>
#include <string.h>

static void lay_out(struct loaded_factors *held, struct placement placement, struct arena *arena)
{
    const struct shape *shape = &held->kept.shape;
    uint64_t order_bytes = shape->is_qr ? 0 : shape->rows * sizeof *held->order;
    panels_layout(&held->panels, *shape, placement, arena);
    held->block = arena_keep_view(arena, IN_PINNED, "right-hand sides", shape->type, shape->rows,
                                  placement.rhs);
    held->order = arena_keep(arena, IN_HOST, "row order", order_bytes);
    held->positions = arena_keep(arena, IN_HOST, "row positions", order_bytes);
    held->result_buffer = arena_keep(arena, IN_HOST, "output buffer", RESULT_BUFFER_BYTES);
    blas_note_memory(arena, (struct blas_calls){shape->type, shape->rows, placement.rhs,
                                                shape->rows, placement.cpus, false});
}

/* Leaves the layout's bytes in `needed`. */
static bool fits(struct loaded_factors *held, struct placement placement,
                 const struct budget *budget, struct budget *needed)
{
    struct arena arena;
    arena_init_counting(&arena, placement.gpus > 0);
    lay_out(held, placement, &arena);
    needed->host_bytes = arena.peak[SPACE_HOST];
    needed->device_bytes = arena.peak[SPACE_DEVICE];
    return needed->host_bytes <= budget->host_bytes && needed->device_bytes <= budget->device_bytes;
}

/* As many panels as fit stay on the device, and then in host memory. */
static int choose(struct loaded_factors *held, struct budget *budget, struct placement *placement)
{
    const struct shape *shape = &held->kept.shape;
    struct budget needed = *budget;
    *placement = (struct placement){
        budget->cpus,    budget->gpus > 0, 1, shape->panels, .rhs = shape->is_qr ? shape->width : 1,
        .finished = true};
    while (!fits(held, *placement, budget, &needed))
        if (--placement->slots < 0) {
            *budget = needed;
            return STATUS_NO_FIT;
        }
    placement->resident = placement->gpus ? shape->panels - placement->slots : 0;
    while (!fits(held, *placement, budget, &needed))
        placement->resident--;
    return STATUS_OK;
}

void swap_order(int64_t *order, struct view pivots)
{
    for (int64_t row = 0; row < pivots.cols; row++) {
        int64_t other = *(const int32_t *)view_at(pivots, 0, row), moved = order[row];
        order[row] = order[other];
        order[other] = moved;
    }
}

static int swap_earlier(void *context, int which, struct panel panel)
{
    struct loaded_factors *held = context;
    struct device *device = panel.device;
    int64_t top = panel.index * panel.shape->width;
    struct view window = held->panels.devices[which].window;
    struct view pivots = view_of(held->block.data, panel.shape->type, 1, panel.view.cols);
    device->ops->swap_rows(device, LANE_COMPUTE, PLAIN, step_tail(panel),
                           view_block(window, top, 0, panel.shape->rows - top, top));
    device->ops->copy(device, LANE_COMPUTE, pivots, step_tail(panel));
    TRY(device->ops->finish(device));
    swap_order(held->order + top, pivots);
    return STATUS_OK;
}

/* On a card one vector is bound by launches, so the panels become LAPACK's L and U: two trsv. */
static int assemble(struct loaded_factors *held)
{
    const struct shape *shape = &held->kept.shape;
    for (int64_t row = 0; row < shape->rows; row++)
        held->order[row] = row;
    held->assembled = true;
    return feed_sweep(&held->panels,
                      (struct sweep){PART_LOWER, shape->panels, false, 1, swap_earlier, held});
}

static int open_held(const char *output_dir, struct budget *budget, struct run *run, void **opaque)
{
    struct loaded_factors *held = *opaque = calloc(1, sizeof *held);
    struct placement placement;
    if (!held)
        return fail_errno(STATUS_SYSTEM, "%s: cannot open", output_dir);
    TRY(kept_describe(output_dir, &held->kept));
    TRY(choose(held, budget, &placement));
    lay_out(held, placement, run->arena);
    TRY(panels_start(&held->panels, run));
    TRY(kept_open(&held->panels, output_dir, &held->kept));
    bool on_card = placement.gpus && placement_is_held(&held->kept.shape, &placement);
    return on_card && !held->kept.shape.is_qr ? assemble(held) : STATUS_OK;
}

static int solve_assembled(struct loaded_factors *held, struct view b, struct view vector)
{
    struct device_state *state = &held->panels.devices[0];
    struct device *device = state->device;
    size_t size = element_size(b.type);
    for (int64_t row = 0; row < b.rows; row++)
        memcpy(view_at(vector, row, 0), view_at(b, held->order[row], 0), size);
    device->ops->copy(device, LANE_COMPUTE, held->panels.rhs, vector);
    device->ops->solve_triangle(device, LANE_COMPUTE, UNIT_LOWER, PLAIN, state->window,
                                held->panels.rhs);
    device->ops->solve_triangle(device, LANE_COMPUTE, UPPER, PLAIN, state->window,
                                held->panels.rhs);
    device->ops->copy(device, LANE_COMPUTE, vector, held->panels.rhs);
    return device->ops->finish(device);
}

static int solve_vector(void *opaque, struct view b, struct view x)
{
    struct loaded_factors *held = opaque;
    struct inverse inverse = inverse_of_panels(&held->panels);
    struct view vector = view_cols(held->block, 0, 1);
    if (held->assembled) {
        TRY(solve_assembled(held, b, vector));
    } else {
        view_copy(view_rows(vector, 0, b.rows), b);
        TRY(inverse.apply(inverse.context, PART_WHOLE, inverse.shape->adjoint ? ADJOINT : PLAIN,
                          vector));
    }
    view_copy(x, view_rows(vector, 0, x.rows));
    return STATUS_OK;
}

static void close_held(void *opaque)
{
    struct loaded_factors *held = opaque;
    if (held)
        panels_close(&held->panels);
    free(held);
}

const struct factors_kind dense_factors = {open_held, solve_vector, dense_export, close_held};
