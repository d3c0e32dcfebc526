#include "jobs/linear/dense/panels/panels.h"

#include "base/sizes.h"
#include "base/status.h"

int64_t placement_rounds(const struct dense_shape *shape, const struct placement *placement)
{
    return divide_up(shape->panels, placement->nodes);
}

int placement_devices(const struct placement *placement)
{
    return placement->gpus ? placement->gpus : 1;
}

bool placement_is_in_core(const struct dense_shape *shape, const struct placement *placement)
{
    return placement->slots * placement_devices(placement) >= placement_rounds(shape, placement);
}

bool placement_is_held(const struct dense_shape *shape, const struct placement *placement)
{
    int64_t own = !placement->gpus || placement->on_card ? placement->resident : 0;
    return placement->slots * placement_devices(placement) + own >=
           placement_rounds(shape, placement);
}

int64_t placement_staged(const struct dense_shape *shape, const struct placement *placement)
{
    return placement->streams || shape->method->is_hermitian ? 0 : placement->resident;
}

/* The pieces stay a small part of the panels' memory. */
int placement_pieces(const struct dense_shape *shape, const struct placement *placement)
{
    int64_t held = placement->finished ? RING : placement->slots;
    return (int)max64(1,
                      min64(min64(MOST_PIECES, held), shape_panel_bytes(shape) / PIECE_BYTES / 4));
}

static struct view keep_panels(const struct dense_shape *shape, struct arena *arena, int place,
                               const char *name, int64_t count)
{
    return arena_keep_view(arena, place, name, shape->type, shape->height,
                           min64(count * shape->width, shape->cols));
}

static void lay_device(struct panels *panels, int index, struct arena *arena)
{
    const struct dense_shape *shape = &panels->shape;
    const struct placement *placement = &panels->placement;
    struct device_state *state = &panels->devices[index];
    int place = IN_DEVICE + index;
    bool in_core = placement_is_in_core(shape, placement);
    state->window = keep_panels(shape, arena, place, in_core ? "matrix" : "slab", placement->slots);
    if (!placement_is_held(shape, placement) || panels->device_count > 1 || placement->nodes > 1)
        state->ring = arena_keep_view(arena, place, "panels in passing", shape->type, shape->height,
                                      RING * shape->width);
    int64_t widest = max64(placement->finished ? 0 : state->window.cols, placement->rhs);
    if (shape->method->is_unitary)
        state->products = arena_keep_view(arena, place, "reflector products", shape->type,
                                          2 * shape->width, widest);
}

/* The rows that a packed panel of that round leaves out, on any node. */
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
            ? arena_keep_view(arena, placement->on_card ? IN_DEVICE : IN_PINNED, "panels of L",
                              shape->type, entries_before(panels, placement->resident), 1)
            : keep_panels(shape, arena, IN_PINNED, "panels in host memory", placement->resident);
}

void panels_layout(struct panels *panels, struct dense_shape shape, struct placement placement,
                   struct arena *arena)
{
    *panels = (struct panels){.shape = shape,
                              .placement = placement,
                              .device_count = placement_devices(&placement),
                              .rounds = placement_rounds(&shape, &placement)};
    panels->stays_from = max64(0, panels->rounds - placement.slots * panels->device_count);
    for (int index = 0; index < panels->device_count; index++)
        lay_device(panels, index, arena);
    if (!placement.streams)
        panels_take_resident(panels, arena);
    if (placement.gpus)
        panels->rhs = arena_keep_view(arena, IN_DEVICE, "right-hand sides", shape.type, shape.rows,
                                      placement.rhs);
    if (placement.tensor)
        panels->exact =
            arena_keep_view(arena, IN_DEVICE, "matrix in double", REAL64, shape.rows, shape.cols);
    panels->states =
        arena_keep(arena, IN_HOST, "panel states", shape.panels * sizeof *panels->states);
    uint64_t piece = min64(PIECE_BYTES, panel_file_of(&shape, 0, 0).record_bytes);
    panels->pieces = placement_pieces(&shape, &placement);
    panels->piece_in = arena_keep(arena, IN_PINNED, "read buffer", panels->pieces * piece);
    if (!placement.finished)
        panels->piece_out = arena_keep(arena, IN_PINNED, "write buffer", panels->pieces * piece);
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

bool panels_owns(const struct panels *panels, int64_t panel)
{
    return panel % panels->placement.nodes == panels->rank && panel < panels->shape.panels;
}

static struct view panel_in(const struct panels *panels, struct view run, int64_t index,
                            int64_t panel)
{
    return view_cols(run, index * panels->shape.width, shape_width(&panels->shape, panel));
}

struct place panels_slot(const struct panels *panels, int64_t panel)
{
    int64_t slab = panels->placement.slots * panels->device_count;
    int64_t index = ((panel / panels->placement.nodes - panels->stays_from) % slab + slab) % slab;
    int which = (int)(index % panels->device_count);
    struct view window = panels->devices[which].window;
    return (struct place){panel_in(panels, window, index / panels->device_count, panel), which,
                          NULL};
}

struct place panels_resident(const struct panels *panels, int64_t panel)
{
    int64_t round = panel / panels->placement.nodes;
    if (round >= panels->placement.resident)
        return (struct place){.device = HOST};
    int64_t left_out = rows_left_out(panels, round);
    struct view view = {view_at(panels->resident, entries_before(panels, round) - left_out, 0),
                        panels->shape.height, shape_width(&panels->shape, panel),
                        panels->shape.height - left_out, panels->shape.type};
    return (struct place){view, panels->placement.on_card ? 0 : HOST, NULL};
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
    return panel_in(panels, panels->devices[which].ring, slot, panel);
}

struct device *panels_device(const struct panels *panels, struct place place)
{
    return panels->devices[place.device == HOST ? 0 : place.device].device;
}

struct packer panels_packer(const struct panels *panels, struct device *device, enum lane lane)
{
    return (struct packer){device, lane, lane == LANE_IN ? panels->piece_in : panels->piece_out,
                           panels->pieces - 1};
}
