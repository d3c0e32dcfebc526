/* TSQR's pass that reduces [A B] to a triangle. */
#include "base/json.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/panels/packing.h"
#include "jobs/linear/dense/tsqr/cards.h"
#include "jobs/linear/dense/tsqr/row_set.h"

#include <string.h>

#define METHOD "rows"

struct reduction {
    struct tsqr *tsqr;
    struct view stacks; /* side by side: one for each thread, or with GPUs one to merge in */
    struct workspace work;
    struct fit_sketch sketch;
    struct cards cards;
};

static void lay_out(struct reduction *reduction, struct arena *arena)
{
    const struct tsqr *tsqr = reduction->tsqr;
    enum element type = tsqr->job->type;
    int64_t width = tsqr->width, count = tsqr->fit->gpus ? 1 : tsqr->system.reader.threads;
    /* An odd multiple of the cache line keeps the columns out of each other's cache sets. */
    int64_t height = round_up(width + (tsqr->fit->gpus ? width : tsqr->chunk_rows), 32) +
                     64 / (int64_t)element_size(type);
    reduction->stacks =
        arena_take_view(arena, IN_HOST, "chunks of rows", type, height, count * width);
    reduction->work = backend_take_host_workspace(arena, type, width, (int)count);
    reduction->sketch = fit_sketch_take(arena, IN_HOST, type, tsqr->job->cols, width,
                                        tsqr->fit->gpus ? 0 : tsqr->chunk_rows, (int)count);
    cards_layout(&reduction->cards, tsqr, arena);
}

static struct view stack_of(const struct reduction *reduction, int thread)
{
    return view_cols(reduction->stacks, thread * reduction->tsqr->width, reduction->tsqr->width);
}

static struct view top_of(struct view stack)
{
    return view_rows(stack, 0, stack.cols);
}

static struct view below_triangle(void *context, int thread)
{
    struct view stack = stack_of(context, thread);
    return view_rows(stack, stack.cols, stack.rows - stack.cols);
}

static int absorb_on_cpu(void *context, int thread, struct view rows)
{
    const struct reduction *reduction = context;
    struct device *cpu = reduction->tsqr->run->cpu;
    struct workspace work = reduction->work;
    work.data = (char *)work.data + thread * work.bytes;
    cpu->ops->qr_absorb(cpu, LANE_COMPUTE,
                        view_rows(stack_of(reduction, thread), 0, rows.cols + rows.rows), work);
    return STATUS_OK;
}

static int sketch_and_absorb(void *context, int thread, struct view rows)
{
    const struct reduction *reduction = context;
    fit_sketch_add(&reduction->sketch, reduction->tsqr->run->cpu, thread, rows);
    return absorb_on_cpu(context, thread, rows);
}

static void collect_sketch(const struct reduction *reduction)
{
    fit_sketch_collect(reduction->tsqr->sketch, reduction->sketch.sums);
    view_zero(reduction->sketch.sums);
}

/* Merges every triangle into the first thread's on the first node, and leaves the others zero. */
static int merge(struct reduction *reduction)
{
    struct tsqr *tsqr = reduction->tsqr;
    struct ranks *ranks = tsqr->run->ranks;
    struct view own = top_of(stack_of(reduction, 0)),
                incoming = top_of(below_triangle(reduction, 0));
    tsqr->run->cpu->ops->set_threads(tsqr->run->cpu, tsqr->fit->cpus);
    for (int gpu = 0; gpu < tsqr->fit->gpus; gpu++) {
        TRY(cards_collect(&reduction->cards, gpu, incoming, reduction->sketch.sums));
        collect_sketch(reduction);
        absorb_on_cpu(reduction, 0, incoming);
    }
    for (int thread = 1; thread < tsqr->system.reader.threads && !tsqr->fit->gpus; thread++) {
        view_copy(incoming, top_of(stack_of(reduction, thread)));
        view_zero(top_of(stack_of(reduction, thread)));
        absorb_on_cpu(reduction, 0, incoming);
    }
    uint64_t bytes = packed_bytes(tsqr->triangle);
    for (int rank = ranks_rank(ranks), step = 1; step < ranks_size(ranks); step *= 2) {
        if (rank % (2 * step) == step) {
            view_copy(tsqr->triangle, own);
            view_zero(own);
            TRY(ranks_send(ranks, tsqr->triangle.data, bytes, rank - step));
        } else if (rank % (2 * step) == 0 && rank + step < ranks_size(ranks)) {
            TRY(ranks_receive(ranks, tsqr->triangle.data, bytes, rank + step));
            view_copy(incoming, tsqr->triangle);
            absorb_on_cpu(reduction, 0, incoming);
        }
    }
    view_copy(tsqr->triangle, own);
    return ranks_broadcast(ranks, tsqr->triangle.data, bytes, 0);
}

struct checkpoint_part tsqr_part(const struct tsqr *tsqr)
{
    return (struct checkpoint_part){tsqr->triangle.data, packed_bytes(tsqr->triangle)};
}

int tsqr_save(struct tsqr *tsqr, int64_t done)
{
    struct checkpoint_part part = tsqr_part(tsqr);
    for (int root = 0; root < tsqr->fit->nodes; root++) {
        struct share rows = {tsqr->share.first, min64(done, tsqr->share.count)};
        TRY(ranks_broadcast(tsqr->run->ranks, &rows, sizeof rows, root));
        tsqr->saved_rows = row_set_add(tsqr->saved_rows, rows);
    }
    json_t *state = json_pack("{sI ss sO}", "progress", (json_int_t)row_set_size(tsqr->saved_rows),
                              "method", METHOD, "rows", tsqr->saved_rows);
    scaling_note(&tsqr->system.scaling, state);
    return checkpoint_save(tsqr->run->checkpoint, state, &part, 1);
}

/* How far every node has come in its share, which need not be the share that it had before. */
static int find_done(const struct tsqr *tsqr, int64_t *done)
{
    struct share own = tsqr->share;
    struct share gap = row_set_gap(tsqr->saved_rows, own.first, own.first + own.count);
    double left = gap.count ? (double)(tsqr->longest - (gap.first - own.first)) : 0;
    TRY(ranks_max(tsqr->run->ranks, &left, 1));
    *done = tsqr->longest - (int64_t)left;
    return STATUS_OK;
}

int tsqr_load(struct tsqr *tsqr, const char *method, const json_t **state)
{
    struct checkpoint *checkpoint = tsqr->run->checkpoint;
    struct checkpoint_part part = tsqr_part(tsqr);
    const json_t *found = checkpoint_state(checkpoint);
    if (found && strcmp(json_text_at(found, "method"), method))
        checkpoint_discard(checkpoint, "this memory allows a faster method than the checkpoint's");
    else if (found && !scaling_is_noted(&tsqr->system.scaling, found))
        checkpoint_discard(checkpoint, "the checkpoint is of the matrix under other scales");
    *state = checkpoint_state(checkpoint);
    return *state ? checkpoint_load(checkpoint, &part, 1) : STATUS_OK;
}

static int resume(struct reduction *reduction, int64_t *done)
{
    struct tsqr *tsqr = reduction->tsqr;
    const json_t *state;
    *done = 0;
    TRY(tsqr_load(tsqr, METHOD, &state));
    if (!state)
        return STATUS_OK;
    tsqr->resumed = true;
    tsqr->saved_rows = json_incref(json_object_get(state, "rows"));
    if (!ranks_rank(tsqr->run->ranks))
        view_copy(top_of(stack_of(reduction, 0)), tsqr->triangle);
    return find_done(tsqr, done);
}

static int absorb_round(struct reduction *reduction, int64_t offset)
{
    struct tsqr *tsqr = reduction->tsqr;
    if (!tsqr->fit->gpus) {
        tsqr_share_cores(tsqr);
        return tsqr_round(
            tsqr, offset,
            (struct chunk_visitor){below_triangle, sketch_and_absorb, reduction, tsqr->saved_rows});
    }
    int64_t step = tsqr_choices(tsqr->fit)->card_rows, row = tsqr->share.first + offset;
    int64_t end = tsqr->share.first + min64(offset + step, tsqr->share.count);
    for (struct share run; row < end && (run = row_set_gap(tsqr->saved_rows, row, end)).count;
         row = run.first + run.count)
        TRY(cards_absorb(&reduction->cards, run));
    tsqr_show_progress(tsqr, offset + step, step);
    return STATUS_OK;
}

static int reduce(struct reduction *reduction)
{
    struct tsqr *tsqr = reduction->tsqr;
    const struct job *job = tsqr->job;
    double row_flops = tsqr->fit->flops / (double)tsqr->longest / tsqr->fit->nodes;
    int64_t done,
        step = tsqr->fit->gpus ? tsqr_choices(tsqr->fit)->card_rows : tsqr_round_rows(tsqr);
    /* Each triangle merged costs what its width in rows does, and a card first empties its ring. */
    int64_t queued = tsqr->fit->gpus * (tsqr_choices(tsqr->fit)->card_chunks + 1) * step;
    double save_seconds = tsqr->fit->seconds *
                          (double)(tsqr->width * tsqr->system.reader.threads + queued) /
                          (double)job->rows;
    TRY(resume(reduction, &done));
    fit_sketch_start(&reduction->sketch);
    TRY(cards_start(&reduction->cards, reduction->sketch.weights));
    while (done < tsqr->longest) {
        int64_t rows = min64(step, tsqr->longest - done);
        TRY(absorb_round(reduction, done));
        meter_count(COUNT_FLOPS, row_flops * (double)rows);
        collect_sketch(reduction);
        done += rows;
        if (checkpoint_due(tsqr->run->checkpoint, save_seconds)) {
            TRY(merge(reduction));
            TRY(tsqr_save(tsqr, done));
        }
    }
    TRY(merge(reduction));
    return ranks_sum(tsqr->run->ranks, tsqr->sketch.data, FIT_SKETCH_ROWS * tsqr->width,
                     tsqr->sketch.type);
}

int tsqr_reduce(struct tsqr *tsqr, struct arena *arena)
{
    struct reduction reduction = {.tsqr = tsqr};
    lay_out(&reduction, arena);
    if (!tsqr->run || arena->status)
        return arena->status;
    meter_phase("factor");
    int status = reduce(&reduction);
    cards_stop(&reduction.cards);
    return status;
}
