#include "jobs/linear/dense/panels/panels.h"

#include "base/sizes.h"
#include "base/status.h"

static void lay_device(struct panels *panels, int index, struct arena *arena)
{
    const struct dense_shape *shape = &panels->shape;
    const struct placement *placement = &panels->placement;
    struct device_state *state = &panels->devices[index];
    int place = IN_DEVICE + index;
    bool in_core = !panels->stays_from;
    int64_t cols =
        divide_up(bytes_mul(placement_window_rows(shape, placement), shape->width), shape->height);
    state->window =
        arena_keep_view(arena, place, in_core ? "matrix" : "slab", shape->type, shape->height,
                        shape->method->is_hermitian ? cols : min64(cols, shape->cols));
    if (!in_core || panels->device_count > 1 || placement->nodes > 1)
        state->ring = arena_keep_view(arena, place, "panels in passing", shape->type, shape->height,
                                      RING * shape->width);
    int64_t widest = max64(placement->finished ? 0 : state->window.cols, placement->rhs);
    if (shape->method->is_unitary)
        state->products = arena_keep_view(arena, place, "reflector products", shape->type,
                                          2 * shape->width, widest);
}

/* In host memory each of Cholesky's panels is a group of its own. */
static int64_t rows_left_out(const struct panels *panels, int64_t round)
{
    const struct dense_shape *shape = &panels->shape;
    return shape->method->is_hermitian ? round * panels->placement.nodes * shape->width : 0;
}

static int64_t entries_before(const struct panels *panels, int64_t round)
{
    return (2 * panels->shape.height - rows_left_out(panels, round - 1)) * panels->shape.width *
           round / 2;
}

void panels_take_resident(struct panels *panels, struct arena *arena)
{
    const struct dense_shape *shape = &panels->shape;
    const struct placement *placement = &panels->placement;
    if (panels->resident.cols)
        return;
    panels->resident =
        shape->method->is_hermitian
            ? arena_keep_view(arena, IN_PINNED, "panels in host memory", shape->type,
                              entries_before(panels, placement->resident), 1)
            : arena_keep_view(arena, IN_PINNED, "panels in host memory", shape->type, shape->height,
                              min64(placement->resident * shape->width, shape->cols));
}

static int64_t slot_rows(const struct panels *panels, int64_t panel)
{
    return panels->shape.height -
           placement_left_out(&panels->shape, &panels->placement, panel / panels->placement.nodes);
}

static bool slots_overlap(const struct panels *panels, int64_t one, int64_t other)
{
    return panels->states[one].at < panels->states[other].at + slot_rows(panels, other) &&
           panels->states[other].at < panels->states[one].at + slot_rows(panels, one);
}

/* Each slab lies at the end of the windows. */
static void assign_slots(struct panels *panels)
{
    const struct dense_shape *shape = &panels->shape;
    int64_t nodes = panels->placement.nodes, turn = nodes * panels->device_count;
    int64_t room = placement_window_rows(shape, &panels->placement);
    for (int64_t end = panels->rounds, start;
         (start = placement_slab_start(shape, &panels->placement, end)) < end; end = start) {
        int64_t last = min64(end * nodes, shape->panels) - 1;
        for (int64_t panel = last; panel >= start * nodes; panel--)
            panels->states[panel].at =
                (panel + turn > last ? room : panels->states[panel + turn].at) -
                slot_rows(panels, panel);
    }
    for (int64_t panel = 0; panel < shape->panels; panel++) {
        int64_t previous = panels->stays_from && room ? panel - turn : -1;
        while (previous >= 0 && !slots_overlap(panels, panel, previous))
            previous -= turn;
        panels->states[panel].previous = max64(previous, -1);
    }
}

void panels_layout(struct panels *panels, struct dense_shape shape, struct placement placement,
                   struct arena *arena)
{
    *panels = (struct panels){.shape = shape,
                              .placement = placement,
                              .device_count = placement_devices(&placement),
                              .rounds = placement_rounds(&shape, &placement),
                              .stays_from = placement_stays_from(&shape, &placement)};
    for (int index = 0; index < panels->device_count; index++)
        lay_device(panels, index, arena);
    if (!placement.streams)
        panels_take_resident(panels, arena);
    if (placement.gpus)
        panels->rhs = arena_keep_view(arena, IN_DEVICE, "right-hand sides", shape.type, shape.rows,
                                      placement.rhs);
    if (placement.carries)
        panels->carried = arena_keep_view(arena, IN_PINNED, "right-hand sides, carried", shape.type,
                                          shape.rows, placement.rhs);
    if (placement.tensor)
        panels->exact =
            arena_keep_view(arena, IN_DEVICE, "matrix in double", REAL64, shape.rows, shape.cols);
    panels->states =
        arena_keep(arena, IN_HOST, "panel states", shape.panels * sizeof *panels->states);
    if (panels->states)
        assign_slots(panels);
    uint64_t piece = min64(PIECE_BYTES, panel_file_of(&shape, 0, 0).record_bytes);
    panels->pieces_out = placement_pieces(&shape, &placement);
    /* The CPU reads LU's finished panels straight into its ring. */
    bool unbuffered = shape.method == &panel_lu && placement.streams && !placement.gpus;
    panels->pieces_in = unbuffered ? 1 : panels->pieces_out;
    panels->piece_in = arena_keep(arena, IN_PINNED, "read buffer", panels->pieces_in * piece);
    if (!placement.finished)
        panels->piece_out =
            arena_keep(arena, IN_PINNED, "write buffer", panels->pieces_out * piece);
    if (placement.nodes > 1)
        panels->piece_wire = arena_keep(arena, IN_PINNED, "broadcast buffer", piece);
}

int panels_start(struct panels *panels, struct run *run)
{
    TRY(run->arena->status);
    panels->run = run;
    panels->rank = ranks_rank(run->ranks);
    for (int index = 0; index < panels->device_count; index++)
        panels->devices[index].device = run->devices[index];
    TRY(worker_start(&panels->in));
    return worker_start(&panels->out);
}

int panels_finish(struct panels *panels)
{
    int status = STATUS_OK;
    for (int index = 0; index < panels->device_count; index++) {
        struct device *device = panels->devices[index].device;
        int finished = device ? device->ops->finish(device) : STATUS_OK;
        status = status ? status : finished;
    }
    return status;
}

void panels_close(struct panels *panels)
{
    /* A load may be waiting for a store, and ends when that is dropped. */
    worker_stop(&panels->out);
    worker_stop(&panels->in);
    panels_finish(panels);
    file_close(&panels->scratch.file);
    file_close(&panels->durable.file);
}

bool panels_are_together(const struct panels *panels)
{
    return !panels->stays_from && panels->device_count == 1 && panels->placement.nodes == 1;
}

void panels_assemble(struct panels *panels, bool assembled)
{
    const struct dense_shape *shape = &panels->shape;
    struct device_state *state = &panels->devices[0];
    for (int64_t step = 1; assembled != panels->is_assembled && step < shape->panels; step++) {
        int64_t index = assembled ? step : shape->panels - step;
        struct panel panel = {shape, index, panels_slot(panels, index).view, state->device};
        state->device->ops->swap_rows(
            state->device, LANE_COMPUTE, assembled ? PLAIN : ADJOINT, panel_tail(panel),
            panel_from_diagonal(panel, view_cols(state->window, 0, index * shape->width)));
    }
    panels->is_assembled = assembled;
}

bool panels_owns(const struct panels *panels, int64_t panel)
{
    return panel % panels->placement.nodes == panels->rank && panel < panels->shape.panels;
}

/* A panel whose rows from `left_out` on start `at` entries into a buffer. */
static struct view panel_in(const struct panels *panels, struct view buffer, int64_t at,
                            int64_t left_out, int64_t panel)
{
    const struct dense_shape *shape = &panels->shape;
    return (struct view){view_at(buffer, at - left_out, 0), shape->height,
                         shape_width(shape, panel), shape->height - left_out, shape->type};
}

struct place panels_slot(const struct panels *panels, int64_t panel)
{
    int which = (int)(panel / panels->placement.nodes % panels->device_count);
    return (struct place){panel_in(panels, panels->devices[which].window,
                                   panels->states[panel].at * panels->shape.width,
                                   panels->shape.height - slot_rows(panels, panel), panel),
                          which, NULL};
}

struct place panels_resident(const struct panels *panels, int64_t panel)
{
    int64_t round = panel / panels->placement.nodes;
    if (round >= panels->placement.resident)
        return (struct place){.device = HOST};
    return (struct place){panel_in(panels, panels->resident, entries_before(panels, round),
                                   rows_left_out(panels, round), panel),
                          HOST, NULL};
}

struct place panels_home(const struct panels *panels, int64_t panel)
{
    if (!panels_owns(panels, panel))
        return (struct place){.device = HOST};
    if (panel / panels->placement.nodes >= panels->stays_from)
        return panels_slot(panels, panel);
    struct place place = panels_resident(panels, panel);
    if (!place.view.data)
        place.file = panels->placement.durable || panel < panels->saved ? &panels->durable
                                                                        : &panels->scratch;
    return place;
}

struct view panels_columns(const struct panels *panels, int which, int64_t first, int64_t end)
{
    struct view columns = {0};
    for (int64_t panel = first; panel < end; panel++) {
        if (!panels_owns(panels, panel))
            continue;
        struct place slot = panels_slot(panels, panel);
        if (slot.device == which && columns.cols)
            columns.cols += slot.view.cols;
        else if (slot.device == which)
            columns = slot.view;
    }
    return columns;
}

struct view panels_ring(const struct panels *panels, int which, int64_t slot, int64_t panel)
{
    return view_cols(panels->devices[which].ring, slot * panels->shape.width,
                     shape_width(&panels->shape, panel));
}

struct device *panels_device(const struct panels *panels, struct place place)
{
    return panels->devices[place.device == HOST ? 0 : place.device].device;
}

struct packer panels_packer(const struct panels *panels, struct device *device, enum lane lane)
{
    return lane == LANE_IN
               ? (struct packer){device, lane, panels->piece_in, panels->pieces_in - 1}
               : (struct packer){device, lane, panels->piece_out, panels->pieces_out - 1};
}
