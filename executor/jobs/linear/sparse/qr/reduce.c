/* Householder QR of a staircase: each panel touches only the rows that reach it. */
#include "jobs/linear/sparse/qr/front.h"

#include "base/status.h"
#include "jobs/linear/sparse/qr/blocks.h"
#include "jobs/linear/sparse/qr/panel.h"

#include <omp.h>

enum { SHARED_UPDATE_FLOPS = 1 << 21 };

/* `columns` are the front's from `first` on. */
static struct view panel_in(struct view columns, int64_t first, struct front_panel panel)
{
    return view_block(columns, panel.start, panel.start - first, panel.height, panel.width);
}

static void *own_work(const struct front_workspace *workspace)
{
    return workspace->update_work + omp_get_thread_num() * workspace->work_bytes;
}

static void factor_on_cpu(struct device *cpu, const struct dense_front *dense,
                          struct front_panel panel, void *work)
{
    panel_factor(cpu, panel_in(dense->matrix, 0, panel), panel_square(dense->t, panel),
                 panel_square(dense->r, panel), work);
}

/* Threads share out the columns. The one that updates the next panel goes on to factor it. */
static void update_on_cpu(struct device *cpu, const struct front_workspace *workspace,
                          const struct dense_front *dense, struct front_panel panel,
                          struct front_panel next)
{
    int64_t start = panel.start + panel.width, cols = dense->matrix.cols - start;
    int threads =
        4 * panel.height * panel.width * cols < SHARED_UPDATE_FLOPS ? 1 : workspace->threads;
    int64_t step = update_cols(cols, threads), lead = threads > 1 ? next.width : min64(cols, step);
    int64_t pieces = 1 + divide_up(cols - lead, step);
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int64_t piece = 0; piece < pieces; piece++) {
        int64_t col = piece ? lead + (piece - 1) * step : 0;
        int64_t count = piece ? min64(step, cols - col) : lead;
        if (count)
            reflect(cpu, ADJOINT, panel_in(dense->matrix, 0, panel), panel_square(dense->t, panel),
                    view_block(dense->matrix, panel.start, start + col, panel.height, count),
                    own_work(workspace));
        if (!piece && next.width)
            factor_on_cpu(cpu, dense, next, own_work(workspace));
    }
}

int front_reduce_on_cpu(const struct qr_factors *factors, const struct front_workspace *workspace,
                        const struct dense_front *dense)
{
    int64_t panels = front_panels(dense->front);
    struct front_panel panel = front_panel(&factors->tables, dense->front, 0), next;
    factor_on_cpu(factors->cpu, dense, panel, workspace->update_work);
    for (int64_t index = 1; index <= panels; index++, panel = next) {
        if (panel.width == WIDEST_PANEL && checkpoint_stopping(workspace->checkpoint))
            return STATUS_MUST_STOP;
        next = index < panels ? front_panel(&factors->tables, dense->front, index)
                              : (struct front_panel){0};
        update_on_cpu(factors->cpu, workspace, dense, panel, next);
    }
    return STATUS_OK;
}

struct front_gpu front_gpu_take(struct arena *arena, const struct analysis *analysis,
                                int64_t carried, int64_t slab_entries)
{
    struct front_room room = analysis->qr.room;
    enum element type = analysis->type;
    uint64_t width_bytes = room_width(room) * element_size(type);
    bool whole = slab_entries >= room.entries + room.rows * carried;
    return (struct front_gpu){
        .slab_entries = slab_entries,
        .slab = arena_take(arena, IN_DEVICE, whole ? "largest front" : "slab of a front",
                           bytes_mul(slab_entries, element_size(type))),
        .squares = arena_take(arena, IN_DEVICE, "panels' triangles",
                              2 * min64(room.rows, room.cols) * width_bytes),
        .earlier_panel =
            arena_take(arena, IN_DEVICE, "earlier panel", whole ? 0 : room.rows * width_bytes),
        .update_work = arena_take(arena, IN_DEVICE, "update workspace",
                                  2 * min64(GPU_UPDATE_COLS, room.cols + carried) * width_bytes),
        .panel_work = backend_take_workspace(arena, 0, type, room.rows, room_width(room))};
}

/* Left-looking: the slab meets the panels of earlier slabs, and then makes its own. */
static void reduce_slab(const struct qr_factors *factors, const struct front_gpu *gpu,
                        const struct dense_front *dense, struct view slab, int64_t first)
{
    struct device *device = gpu->device;
    struct view t = view_of(gpu->squares, slab.type, dense->t.rows, dense->t.cols);
    struct view r = view_cols(t, t.cols, t.cols);
    for (int64_t index = 0; index < front_panels(dense->front); index++) {
        struct front_panel panel = front_panel(&factors->tables, dense->front, index);
        struct view v = view_of(gpu->earlier_panel, slab.type, panel.height, panel.width);
        if (panel.start >= first + slab.cols)
            break;
        if (panel.start < first) {
            device->ops->copy(device, LANE_COMPUTE, v, panel_in(dense->matrix, 0, panel));
        } else {
            v = panel_in(slab, first, panel);
            device->ops->qr_panel(device, LANE_COMPUTE, v, panel_square(t, panel),
                                  panel_square(r, panel), gpu->panel_work);
        }
        for (int64_t col = max64(panel.start + panel.width - first, 0); col < slab.cols;
             col += GPU_UPDATE_COLS)
            reflect(device, ADJOINT, v, panel_square(t, panel),
                    view_block(slab, panel.start, col, panel.height,
                               min64(GPU_UPDATE_COLS, slab.cols - col)),
                    gpu->update_work);
    }
}

int front_reduce_on_gpu(const struct qr_factors *factors, const struct front_workspace *workspace,
                        const struct dense_front *dense)
{
    struct device *device = workspace->gpu.device;
    struct view matrix = dense->matrix, squares = view_cols(dense->t, 0, 2 * dense->t.cols);
    int64_t step = workspace->gpu.slab_entries / matrix.rows;
    if (step < matrix.cols)
        step -= step % front_width(dense->front);
    for (int64_t first = 0; first < matrix.cols; first += step) {
        struct view columns = view_cols(matrix, first, min64(step, matrix.cols - first));
        struct view slab = view_of(workspace->gpu.slab, matrix.type, columns.rows, columns.cols);
        if (checkpoint_stopping(workspace->checkpoint))
            return STATUS_MUST_STOP;
        device->ops->copy(device, LANE_COMPUTE, slab, columns);
        reduce_slab(factors, &workspace->gpu, dense, slab, first);
        device->ops->copy(device, LANE_COMPUTE, columns, slab);
        if (first + step >= matrix.cols)
            device->ops->copy(
                device, LANE_COMPUTE, squares,
                view_of(workspace->gpu.squares, matrix.type, squares.rows, squares.cols));
        TRY(device->ops->wait(device, device->ops->record(device, LANE_COMPUTE)));
    }
    return STATUS_OK;
}
