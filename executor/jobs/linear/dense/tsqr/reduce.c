/* The tall method's pass that reduces [A B] to a triangle. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/panels/packing.h"
#include "jobs/linear/dense/tsqr/cards.h"
#include "jobs/linear/dense/tsqr/row_set.h"

#include <string.h>

#define METHOD "rows"

struct reduction {
    struct tall *tall;
    struct view stacks; /* side by side: one for each thread, or with GPUs one to merge in */
    struct workspace work;
    struct cards cards;
};

static void lay_out(struct reduction *reduction, struct arena *arena)
{
    const struct tall *tall = reduction->tall;
    enum element type = tall->job->type;
    int64_t width = tall->width, count = tall->fit->gpus ? 1 : tall->reader.threads;
    /* An odd multiple of the cache line keeps the columns out of each other's cache sets. */
    int64_t height = round_up(width + (tall->fit->gpus ? width : tall->chunk_rows), 32) +
                     64 / (int64_t)element_size(type);
    reduction->stacks =
        arena_take_view(arena, IN_HOST, "chunks of rows", type, height, count * width);
    reduction->work = backend_take_host_workspace(arena, type, width, (int)count);
    cards_layout(&reduction->cards, tall, arena);
}

static struct view stack_of(const struct reduction *reduction, int thread)
{
    return view_cols(reduction->stacks, thread * reduction->tall->width, reduction->tall->width);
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
    struct device *cpu = reduction->tall->run->cpu;
    struct workspace work = reduction->work;
    work.data = (char *)work.data + thread * work.bytes;
    cpu->ops->qr_absorb(cpu, LANE_COMPUTE,
                        view_rows(stack_of(reduction, thread), 0, rows.cols + rows.rows), work);
    return STATUS_OK;
}

/* Merges every triangle into the first thread's on the first node, and leaves the others zero. */
static int merge(struct reduction *reduction)
{
    struct tall *tall = reduction->tall;
    struct ranks *ranks = tall->run->ranks;
    struct view own = top_of(stack_of(reduction, 0)),
                incoming = top_of(below_triangle(reduction, 0));
    tall->run->cpu->ops->set_threads(tall->run->cpu, tall->fit->cpus);
    for (int gpu = 0; gpu < tall->fit->gpus; gpu++) {
        TRY(cards_collect(&reduction->cards, gpu, incoming));
        absorb_on_cpu(reduction, 0, incoming);
    }
    for (int thread = 1; thread < tall->reader.threads && !tall->fit->gpus; thread++) {
        view_copy(incoming, top_of(stack_of(reduction, thread)));
        view_zero(top_of(stack_of(reduction, thread)));
        absorb_on_cpu(reduction, 0, incoming);
    }
    uint64_t bytes = packed_bytes(tall->triangle);
    for (int rank = ranks_rank(ranks), step = 1; step < ranks_size(ranks); step *= 2) {
        if (rank % (2 * step) == step) {
            view_copy(tall->triangle, own);
            view_zero(own);
            TRY(ranks_send(ranks, tall->triangle.data, bytes, rank - step));
        } else if (rank % (2 * step) == 0 && rank + step < ranks_size(ranks)) {
            TRY(ranks_receive(ranks, tall->triangle.data, bytes, rank + step));
            view_copy(incoming, tall->triangle);
            absorb_on_cpu(reduction, 0, incoming);
        }
    }
    view_copy(tall->triangle, own);
    return ranks_broadcast(ranks, tall->triangle.data, bytes, 0);
}

static struct checkpoint_part saved_part(const struct tall *tall)
{
    return (struct checkpoint_part){tall->triangle.data, packed_bytes(tall->triangle)};
}

int tall_save(struct tall *tall, int64_t done)
{
    struct checkpoint_part part = saved_part(tall);
    for (int root = 0; root < tall->fit->nodes; root++) {
        struct share rows = {tall->share.first, min64(done, tall->share.count)};
        TRY(ranks_broadcast(tall->run->ranks, &rows, sizeof rows, root));
        tall->saved_rows = row_set_add(tall->saved_rows, rows);
    }
    json_t *state = json_pack("{sI ss sO}", "progress", (json_int_t)row_set_size(tall->saved_rows),
                              "method", METHOD, "rows", tall->saved_rows);
    return checkpoint_save(tall->run->checkpoint, state, &part, 1);
}

/* How far every node has come in its share, which need not be the share that it had before. */
static int find_done(const struct tall *tall, int64_t *done)
{
    struct share own = tall->share;
    struct share gap = row_set_gap(tall->saved_rows, own.first, own.first + own.count);
    double left = gap.count ? (double)(tall->longest - (gap.first - own.first)) : 0;
    TRY(ranks_max(tall->run->ranks, &left, 1));
    *done = tall->longest - (int64_t)left;
    return STATUS_OK;
}

static int resume(struct reduction *reduction, int64_t *done)
{
    struct tall *tall = reduction->tall;
    struct checkpoint_part part = saved_part(tall);
    const json_t *state = checkpoint_state(tall->run->checkpoint);
    const char *method = json_string_value(json_object_get(state, "method"));
    *done = 0;
    if (!state)
        return STATUS_OK;
    if (!method || strcmp(method, METHOD)) {
        checkpoint_discard(tall->run->checkpoint,
                           "this memory allows a faster method than the checkpoint's");
        return STATUS_OK;
    }
    tall->saved_rows = json_incref(json_object_get(state, "rows"));
    TRY(checkpoint_load(tall->run->checkpoint, &part, 1));
    if (!ranks_rank(tall->run->ranks))
        view_copy(top_of(stack_of(reduction, 0)), tall->triangle);
    return find_done(tall, done);
}

static int absorb_round(struct reduction *reduction, int64_t offset)
{
    struct tall *tall = reduction->tall;
    if (!tall->fit->gpus) {
        tall_share_cores(tall);
        return tall_round(
            tall, offset,
            (struct chunk_visitor){below_triangle, absorb_on_cpu, reduction, tall->saved_rows});
    }
    int64_t step = tall->fit->choices[CHOICE_CARD_ROWS], row = tall->share.first + offset;
    int64_t end = tall->share.first + min64(offset + step, tall->share.count);
    for (struct share run; row < end && (run = row_set_gap(tall->saved_rows, row, end)).count;
         row = run.first + run.count)
        TRY(cards_absorb(&reduction->cards, run));
    tall_show_progress(tall, offset + step, step);
    return STATUS_OK;
}

static int reduce(struct reduction *reduction)
{
    struct tall *tall = reduction->tall;
    const struct job *job = tall->job;
    double row_flops = tall->fit->flops / (double)tall->longest / tall->fit->nodes;
    int64_t done,
        step = tall->fit->gpus ? tall->fit->choices[CHOICE_CARD_ROWS] : tall_round_rows(tall);
    /* Each triangle merged costs what its width in rows does, and a card first empties its ring. */
    int64_t queued = tall->fit->gpus * tall->fit->choices[CHOICE_CARD_STACKS] * step;
    double save_seconds = tall->fit->seconds *
                          (double)(tall->width * tall->reader.threads + queued) / (double)job->rows;
    TRY(resume(reduction, &done));
    TRY(cards_start(&reduction->cards));
    while (done < tall->longest) {
        int64_t rows = min64(step, tall->longest - done);
        TRY(absorb_round(reduction, done));
        meter_count(COUNT_FLOPS, row_flops * (double)rows);
        done += rows;
        if (checkpoint_due(tall->run->checkpoint, save_seconds)) {
            TRY(merge(reduction));
            TRY(tall_save(tall, done));
        }
    }
    return merge(reduction);
}

int tall_reduce(struct tall *tall, struct arena *arena)
{
    struct reduction reduction = {.tall = tall};
    lay_out(&reduction, arena);
    if (!tall->run || arena->status)
        return arena->status;
    meter_phase("factor");
    int status = reduce(&reduction);
    cards_stop(&reduction.cards);
    return status;
}
