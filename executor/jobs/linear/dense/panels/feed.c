#include "jobs/linear/dense/panels/feed.h"

#include "base/sizes.h"
#include "base/status.h"

#include <unistd.h>

static int broadcast_view(struct panels *panels, const struct packer *packer, int owner,
                          struct view view)
{
    uint64_t bytes = packed_bytes(view);
    for (uint64_t at = 0; at < bytes; at += PIECE_BYTES) {
        uint64_t count = min64(PIECE_BYTES, bytes - at);
        if (owner == panels->rank)
            TRY(pack(packer, view, at, count));
        TRY(ranks_broadcast(panels->run->ranks, packer->piece, count, owner));
        if (owner != panels->rank)
            TRY(unpack(packer, view, at, count));
    }
    return STATUS_OK;
}

/* Another node's panel arrives in the first device's ring, which becomes `from`. */
static int broadcast(struct panels *panels, int64_t panel, enum part part, int64_t top,
                     int64_t slot, struct place *from)
{
    int owner = (int)(panel % panels->placement.nodes);
    struct event ready = panels->states[panel].factored;
    if (owner != panels->rank) {
        *from = (struct place){panels_ring(panels, 0, slot, panel), 0, NULL};
        ready = panels->devices[0].ring_used[slot];
    }
    struct packer packer = {panels_device(panels, *from), LANE_OUT, panels->piece_wire, 0};
    packer.device->ops->after(packer.device, packer.lane, ready);
    for (int index = 0; index < SEGMENT_COUNT; index++) {
        struct segment segment = segment_from(shape_segment(&panels->shape, panel, index), top);
        if (segment.part & part)
            TRY(broadcast_view(panels, &packer, owner,
                               view_rows(from->view, segment.row, segment.rows)));
    }
    return STATUS_OK;
}

static void copy_part(struct panel to, enum part part, int64_t top, struct view from)
{
    for (int index = 0; index < SEGMENT_COUNT; index++) {
        struct segment segment = segment_from(shape_segment(to.shape, to.index, index), top);
        if (segment.part & part)
            to.device->ops->copy(to.device, LANE_IN, view_rows(to.view, segment.row, segment.rows),
                                 view_rows(from, segment.row, segment.rows));
    }
}

int feed_deliver(struct panels *panels, int64_t panel, enum part part, int64_t top,
                 struct place from, int devices, struct delivery *delivery)
{
    int64_t slot = panels->shared++ % RING;
    /* Queue at most a ring of panels ahead of the card, so that the progress shown is the card's,
     * and a stop does not wait for a long queue. */
    struct device *first = panels->devices[0].device;
    TRY(first->ops->wait(first, panels->devices[0].ring_used[slot]));
    if (panels->placement.nodes > 1)
        TRY(broadcast(panels, panel, part, top, slot, &from));

    *delivery = (struct delivery){devices, from.device, slot, {{0}}, {{0}}};
    for (int index = 0; index < devices; index++) {
        struct device_state *state = &panels->devices[index];
        struct device *device = state->device;
        struct event ready = panels->states[panel].factored;
        struct panel *copy = &delivery->copies[index];
        *copy = (struct panel){&panels->shape, panel, from.view, device};
        if (from.device != index && !device->is_host) {
            copy->view = panels_ring(panels, index, slot, panel);
            device->ops->after(device, LANE_IN, ready);
            device->ops->after(device, LANE_IN, state->ring_used[slot]);
            copy_part(*copy, part, top, from.view);
            ready = delivery->arrived[index] = device->ops->record(device, LANE_IN);
        }
        device->ops->after(device, LANE_COMPUTE, ready);
    }
    return STATUS_OK;
}

struct event feed_release(struct panels *panels, const struct delivery *delivery)
{
    struct event used = {0};
    for (int index = 0; index < delivery->devices; index++) {
        struct device_state *state = &panels->devices[index];
        struct device *device = state->device;
        for (int other = 0; index == delivery->source && other < delivery->devices; other++)
            device->ops->after(device, LANE_COMPUTE, delivery->arrived[other]);
        state->ring_used[delivery->slot] = device->ops->record(device, LANE_COMPUTE);
        if (index == delivery->source)
            used = state->ring_used[delivery->slot];
    }
    return used;
}

int feed_wait(struct panels *panels, int64_t ticket)
{
    struct device_state *state = &panels->devices[0];
    struct event last = state->ring_used[(panels->shared + RING - 1) % RING];
    while (!worker_done(&panels->in, ticket) && !state->device->ops->passed(state->device, last))
        usleep(100);
    return worker_wait(&panels->in, ticket);
}

struct fetching {
    struct panels *panels;
    enum part part;
    int64_t top;
};

/* Returns whether the panel lies there as it is stored, which spares the CPU a copy. */
static bool place_in_ring(const struct fetching *fetching, int64_t slot, int64_t panel,
                          struct view *view)
{
    const struct panels *panels = fetching->panels;
    *view = panels_ring(panels, 0, slot, panel);
    return panels->devices[0].device->is_host &&
           panel_file_as_stored(&panels->shape, panel, fetching->part, view);
}

static int fetch(void *context, int64_t panel, int64_t slot)
{
    const struct fetching *fetching = context;
    struct panels *panels = fetching->panels;
    struct device_state *state = &panels->devices[0];
    struct packer packer = panels_packer(panels, state->device, LANE_IN);
    struct view to;
    bool as_stored = place_in_ring(fetching, slot, panel, &to);
    TRY(state->device->ops->wait(state->device, state->ring_used[slot]));
    return panel_file_read(panels_home(panels, panel).file, as_stored ? NULL : &packer, panel,
                           fetching->part, fetching->top, to);
}

static int64_t panel_at(struct sweep sweep, int64_t step)
{
    return sweep.backward ? sweep.count - 1 - step : step;
}

/* Starts reading the panel of that step, which is `ahead` deliveries away, if it is on disk. */
static int64_t request(struct fetching *fetching, struct sweep sweep, int64_t step, int64_t ahead)
{
    struct panels *panels = fetching->panels;
    if (step >= sweep.count || !panels_home(panels, panel_at(sweep, step)).file)
        return 0;
    return worker_submit(&panels->in, (struct worker_task){fetch, fetching, panel_at(sweep, step),
                                                           (panels->shared + ahead) % RING});
}

static int sweep_panels(struct fetching *fetching, struct sweep sweep)
{
    struct panels *panels = fetching->panels;
    int64_t next = request(fetching, sweep, 0, 0);
    for (int64_t step = 0; step < sweep.count; step++) {
        int64_t panel = panel_at(sweep, step), ticket = next;
        if (checkpoint_stopping(panels->run->checkpoint))
            return STATUS_MUST_STOP;
        next = request(fetching, sweep, step + 1, 1);
        struct place from = panels_home(panels, panel);
        if (from.file) {
            TRY(feed_wait(panels, ticket));
            from = (struct place){.device = 0};
            place_in_ring(fetching, panels->shared % RING, panel, &from.view);
        }
        struct delivery delivery;
        TRY(feed_deliver(panels, panel, sweep.part, sweep.top, from, sweep.devices, &delivery));
        for (int which = 0; which < sweep.devices; which++)
            TRY(sweep.visit(sweep.context, which, delivery.copies[which]));
        feed_release(panels, &delivery);
    }
    return STATUS_OK;
}

int feed_sweep(struct panels *panels, struct sweep sweep)
{
    struct fetching fetching = {panels, sweep.part, sweep.top};
    int status = sweep_panels(&fetching, sweep);
    /* A fetch that is still queued points at this frame. */
    if (status)
        worker_wait_all(&panels->in);
    return status;
}
