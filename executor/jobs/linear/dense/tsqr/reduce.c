/* TSQR's pass that reduces [A B] to a triangle. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/panels/packing.h"
#include "jobs/linear/dense/tsqr/cards.h"
#include "jobs/linear/dense/tsqr/row_set.h"

#include <semaphore.h>
#include <unistd.h>

#define METHOD "rows"
/* Threads meet, and a checkpoint is possible, after about this much input each. */
#define ROUND_BYTES (64 * MIB)

struct reduction {
    struct tsqr *tsqr;
    struct view stacks; /* side by side: one for each thread, or with GPUs one to merge in */
    struct workspace work;
    struct fit_sketch sketch;
    struct cards cards;
    sem_t cores;
    bool starved; /* a core was idle when the first thread last finished reading */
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

static struct view below_triangle(const struct reduction *reduction, int thread)
{
    struct view stack = stack_of(reduction, thread);
    return view_rows(stack, stack.cols, stack.rows - stack.cols);
}

static void absorb_on_cpu(const struct reduction *reduction, int thread, struct view rows)
{
    struct device *cpu = reduction->tsqr->run->cpu;
    struct workspace work = reduction->work;
    work.data = (char *)work.data + thread * work.bytes;
    cpu->ops->qr_absorb(cpu, LANE_COMPUTE,
                        view_rows(stack_of(reduction, thread), 0, rows.cols + rows.rows), work);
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

int tsqr_save(struct tsqr *tsqr, int64_t done)
{
    for (int root = 0; root < tsqr->fit->nodes; root++) {
        struct share rows = {tsqr->share.first, min64(done, tsqr->share.count)};
        TRY(ranks_broadcast(tsqr->run->ranks, &rows, sizeof rows, root));
        tsqr->saved_rows = row_set_add(tsqr->saved_rows, rows);
    }
    return tsqr_store(tsqr, json_pack("{sI ss sO}", "progress",
                                      (json_int_t)row_set_size(tsqr->saved_rows), "method", METHOD,
                                      "rows", tsqr->saved_rows));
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

static int read_rows(const struct tsqr *tsqr, int thread, int64_t row, struct view rows)
{
    const struct job *job = tsqr->job;
    TRY(reader_read_as(&tsqr->system.reader, thread, false, row, 0, view_cols(rows, 0, job->cols)));
    return reader_read_as(&tsqr->rhs_reader, thread, false, row, 0,
                          view_cols(rows, job->cols, tsqr->width - job->cols));
}

static int read_and_absorb(struct reduction *reduction, int thread, struct share run)
{
    const struct tsqr *tsqr = reduction->tsqr;
    struct view rows = view_rows(below_triangle(reduction, thread), 0, run.count);
    /* Reading is no wait while the other threads keep the cores busy. */
    enum activity before =
        meter_switch(!thread && reduction->starved ? tsqr_reading(tsqr) : ACTIVITY_COMPUTE);
    int status = read_rows(tsqr, thread, run.first, rows);
    meter_switch(before);
    TRY(status);
    bool idle = !sem_trywait(&reduction->cores);
    if (!thread)
        reduction->starved = idle;
    if (!idle)
        TEMP_FAILURE_RETRY(sem_wait(&reduction->cores));
    fit_sketch_add(&reduction->sketch, tsqr->run->cpu, thread, rows);
    absorb_on_cpu(reduction, thread, rows);
    sem_post(&reduction->cores);
    return STATUS_OK;
}

/* The rows of [row, end) that the checkpoint does not have. */
static int absorb_chunk(struct reduction *reduction, int thread, int64_t row, int64_t end)
{
    const struct tsqr *tsqr = reduction->tsqr;
    for (struct share run; row < end && (run = row_set_gap(tsqr->saved_rows, row, end)).count;
         row = run.first + run.count)
        TRY(tsqr->fit->gpus ? cards_absorb(&reduction->cards, run)
                            : read_and_absorb(reduction, thread, run));
    return STATUS_OK;
}

/* The rows [from, to) of this node's share. A card's round is one chunk. */
static int absorb_round(struct reduction *reduction, int64_t from, int64_t to)
{
    const struct tsqr *tsqr = reduction->tsqr;
    struct device *cpu = tsqr->run->cpu;
    int status = STATUS_OK, threads = tsqr->system.reader.threads;
    int64_t step = tsqr->chunk_rows, start = tsqr->share.first + from,
            end = tsqr->share.first + min64(to, tsqr->share.count);
    if (tsqr->fit->gpus)
        return absorb_chunk(reduction, 0, start, end);
    cpu->ops->set_threads(cpu, tsqr_choices(tsqr->fit)->working > 1 ? 1 : tsqr->fit->cpus);
#pragma omp parallel for num_threads(threads) reduction(failure : status)
    for (int thread = 0; thread < threads; thread++)
        for (int64_t row = start + thread * step; row < end && !status; row += threads * step)
            status = absorb_chunk(reduction, thread, row, min64(row + step, end));
    return status;
}

/* The rows in one round of a node's threads. */
static int64_t round_rows(const struct tsqr *tsqr)
{
    uint64_t chunk_bytes = bytes_mul3(tsqr->chunk_rows, tsqr->width, element_size(tsqr->job->type));
    int64_t threads = tsqr->system.reader.threads;
    int64_t eighth = tsqr->job->rows / tsqr->chunk_rows / (threads * tsqr->fit->nodes) / 8;
    return max64(1, min64(ROUND_BYTES / chunk_bytes, eighth)) * tsqr->chunk_rows * threads;
}

static int reduce(struct reduction *reduction)
{
    struct tsqr *tsqr = reduction->tsqr;
    const struct job *job = tsqr->job;
    double row_flops = tsqr->fit->flops / (double)tsqr->longest / tsqr->fit->nodes;
    int64_t chunk = tsqr->fit->gpus ? tsqr_choices(tsqr->fit)->card_rows : tsqr->chunk_rows;
    int64_t done, step = tsqr->fit->gpus ? chunk : round_rows(tsqr);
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
        TRY(absorb_round(reduction, done, done + rows));
        meter_count(COUNT_FLOPS, row_flops * (double)rows);
        collect_sketch(reduction);
        done += rows;
        meter_progress((double)done / (double)tsqr->longest, divide_up(done, chunk),
                       divide_up(tsqr->longest, chunk));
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
    sem_init(&reduction.cores, 0, (unsigned)tsqr_choices(tsqr->fit)->working);
    int status = reduce(&reduction);
    sem_destroy(&reduction.cores);
    cards_stop(&reduction.cards);
    return status;
}
