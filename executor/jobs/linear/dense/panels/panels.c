#include "jobs/linear/dense/panels/panels.h"

#include "base/sizes.h"
#include "base/status.h"

int64_t holding_rounds(const struct shape *shape, const struct holding *holding)
{
    return divide_up(shape->panels, holding->nodes);
}

int holding_stations(const struct holding *holding)
{
    return holding->gpus ? holding->gpus : 1;
}

bool holding_is_held(const struct shape *shape, const struct holding *holding)
{
    return holding->slots * holding_stations(holding) >= holding_rounds(shape, holding);
}

static struct view keep_panels(const struct shape *shape, struct arena *arena, int place,
                               const char *name, int64_t count)
{
    return arena_keep_view(arena, place, name, shape->type, shape->height,
                           min64(count * shape->width, shape->cols));
}

static void lay_station(struct panels *panels, int index, struct arena *arena)
{
    const struct shape *shape = &panels->shape;
    const struct holding *holding = &panels->holding;
    struct station *station = &panels->stations[index];
    int place = IN_DEVICE + index;
    bool held = holding_is_held(shape, holding);
    station->window = keep_panels(shape, arena, place, held ? "matrix" : "slab", holding->slots);
    if (!held || panels->station_count > 1 || holding->nodes > 1)
        station->ring = arena_keep_view(arena, place, "panels in passing", shape->type,
                                        shape->height, RING * shape->width);
    int64_t widest = max64(holding->finished ? 0 : station->window.cols, holding->sides);
    if (shape->is_qr)
        station->products = arena_keep_view(arena, place, "reflector products", shape->type,
                                            2 * shape->width, widest);
}

void panels_layout(struct panels *panels, struct shape shape, struct holding holding,
                   struct arena *arena)
{
    *panels = (struct panels){.shape = shape,
                              .holding = holding,
                              .station_count = holding_stations(&holding),
                              .rounds = holding_rounds(&shape, &holding)};
    panels->stays_from = max64(0, panels->rounds - holding.slots * panels->station_count);
    for (int index = 0; index < panels->station_count; index++)
        lay_station(panels, index, arena);
    panels->resident =
        keep_panels(&shape, arena, IN_PINNED, "panels in host memory", holding.resident);
    if (holding.gpus)
        panels->sides = arena_keep_view(arena, IN_DEVICE, "right-hand sides", shape.type,
                                        shape.rows, holding.sides);
    if (holding.tensor)
        panels->exact =
            arena_keep_view(arena, IN_DEVICE, "matrix in double", REAL64, shape.rows, shape.cols);
    panels->states =
        arena_keep(arena, IN_HOST, "panel states", shape.panels * sizeof *panels->states);
    uint64_t piece = min64(PIECE_BYTES, panel_file_of(&shape, 0, 0).record_bytes);
    panels->piece_in = arena_keep(arena, IN_PINNED, "read buffer", piece);
    if (!holding.finished)
        panels->piece_out = arena_keep(arena, IN_PINNED, "write buffer", piece);
    if (holding.nodes > 1)
        panels->piece_wire = arena_keep(arena, IN_PINNED, "broadcast buffer", piece);
}

int panels_start(struct panels *panels, struct run *run)
{
    TRY(run->arena->status);
    panels->run = run;
    panels->rank = ranks_rank(run->ranks);
    for (int index = 0; index < panels->station_count; index++)
        panels->stations[index].device = run->devices[index];
    TRY(worker_start(&panels->in));
    return worker_start(&panels->out);
}

int panels_finish(struct panels *panels)
{
    int status = STATUS_OK;
    for (int index = 0; index < panels->station_count; index++) {
        struct device *device = panels->stations[index].device;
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
    return panel % panels->holding.nodes == panels->rank && panel < panels->shape.panels;
}

static struct view panel_in(const struct panels *panels, struct view run, int64_t index,
                            int64_t panel)
{
    return view_cols(run, index * panels->shape.width, shape_width(&panels->shape, panel));
}

struct place panels_slot(const struct panels *panels, int64_t panel)
{
    int64_t slab = panels->holding.slots * panels->station_count;
    int64_t index = ((panel / panels->holding.nodes - panels->stays_from) % slab + slab) % slab;
    int station = (int)(index % panels->station_count);
    struct view window = panels->stations[station].window;
    return (struct place){panel_in(panels, window, index / panels->station_count, panel), station,
                          NULL};
}

struct place panels_resident(const struct panels *panels, int64_t panel)
{
    int64_t round = panel / panels->holding.nodes;
    struct place place = {.station = HOST};
    if (round < panels->holding.resident)
        place.view = panel_in(panels, panels->resident, round, panel);
    return place;
}

struct place panels_home(const struct panels *panels, int64_t panel)
{
    if (!panels_owns(panels, panel))
        return (struct place){.station = HOST};
    if (panel / panels->holding.nodes >= panels->stays_from)
        return panels_slot(panels, panel);
    struct place place = panels_resident(panels, panel);
    if (!place.view.data)
        place.file =
            panels->holding.durable || panel < panels->saved ? &panels->durable : &panels->scratch;
    return place;
}

struct view panels_columns(const struct panels *panels, int station, int64_t first, int64_t end)
{
    struct view columns = {0};
    for (int64_t panel = first; panel < end; panel++) {
        if (!panels_owns(panels, panel))
            continue;
        struct place slot = panels_slot(panels, panel);
        if (slot.station == station && columns.cols)
            columns.cols += slot.view.cols;
        else if (slot.station == station)
            columns = slot.view;
    }
    return columns;
}

struct view panels_ring(const struct panels *panels, int station, int64_t slot, int64_t panel)
{
    return panel_in(panels, panels->stations[station].ring, slot, panel);
}

struct device *panels_device(const struct panels *panels, struct place place)
{
    return panels->stations[place.station == HOST ? 0 : place.station].device;
}
