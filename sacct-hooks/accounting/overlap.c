#include "accounting/overlap.h"
#include "base/arrays.h"

#include <math.h>
#include <stdlib.h>

struct change {
    double time, sign;
    struct holding holding;
};

void overlap_add(struct overlap *overlap, double start, double end, struct holding holding)
{
    if (isnan(start))
        return;
    /* They come in pairs. */
    struct change *changes =
        array_with_room(overlap->changes, overlap->count / 2, 2 * sizeof *changes);
    if (!changes) {
        overlap->failed = true;
        return;
    }
    overlap->changes = changes;
    /* Times are whole seconds. A step that starts in the second of another's end follows it. */
    end = isnan(end) ? INFINITY : fmax(end, start + 0.5);
    overlap->changes[overlap->count++] = (struct change){start, 1, holding};
    overlap->changes[overlap->count++] = (struct change){end, -1, holding};
}

static int by_time(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return a->time != b->time ? (a->time < b->time ? -1 : 1) : (int)(a->sign - b->sign);
}

void overlap_settle(struct overlap *overlap, struct job_run *run)
{
    if (!run || !overlap->count)
        return;
    struct holding now = {0}, most = {{NAN, NAN, NAN, NAN, NAN}};
    qsort(overlap->changes, overlap->count, sizeof *overlap->changes, by_time);
    for (size_t next = 0; next < overlap->count; next++) {
        const struct change *change = &overlap->changes[next];
        for (int i = 0; i < HOLDINGS; i++)
            if (!isnan(change->holding.of[i]))
                most.of[i] = fmax(most.of[i], now.of[i] += change->sign * change->holding.of[i]);
    }
    overlap->count = 0;
    holding_raise(&run->steps, most);
}

void holding_raise(struct step_usage *usage, struct holding holding)
{
    usage->mem_together = fmax(usage->mem_together, holding.of[HOLDING_MEM]);
    usage->node_mem = fmax(usage->node_mem, holding.of[HOLDING_NODE_MEM]);
    usage->busy_gpus = fmax(usage->busy_gpus, holding.of[HOLDING_BUSY_GPUS]);
    usage->node_mem_asked = fmax(usage->node_mem_asked, holding.of[HOLDING_ASKED]);
    usage->gpu_mem = fmax(usage->gpu_mem, holding.of[HOLDING_GPU_MEM]);
}
