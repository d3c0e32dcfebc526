/* The tall method's pass that reduces [A B] to a triangle. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/dense/packing.h"
#include "jobs/dense/row_set.h"
#include "jobs/dense/tall.h"

#include <pthread.h>
#include <string.h>

#define METHOD "rows"

/* Each card has a stack on each of two lanes: one fills while the other absorbs. */
enum { CARD_STACKS = 2 };

struct card_stack {
    struct device *device;
    enum lane lane;
    struct view stack;
    struct workspace work;
    int64_t filled;
    pthread_mutex_t lock, *device_lock;
};

struct reduction {
    struct tall *tall;
    struct view stacks; /* one for each thread, side by side */
    struct workspace work;
    pthread_mutex_t filling_lock, device_locks[MAX_DEVICES];
    struct card_stack cards[MAX_DEVICES * CARD_STACKS];
    int card_count, filling;
};

static void lay_out(struct reduction *reduction, struct arena *arena)
{
    const struct tall *tall = reduction->tall;
    enum element type = tall->job->type;
    int64_t width = tall->width, threads = tall->reader.threads;
    int64_t card_height = round_up(width + tall->fit->choices[CHOICE_CARD_ROWS], 32);
    /* An odd multiple of the cache line keeps the columns out of each other's cache sets. */
    int64_t height = round_up(width + tall->chunk_rows, 32) + 64 / (int64_t)element_size(type);
    reduction->stacks =
        arena_take_view(arena, IN_PINNED, "chunks of rows", type, height, threads * width);
    reduction->work = backend_take_host_workspace(arena, type, width, (int)threads);
    reduction->card_count = tall->fit->gpus * CARD_STACKS;
    for (int index = 0; index < reduction->card_count; index++) {
        struct card_stack *card = &reduction->cards[index];
        int gpu = index % tall->fit->gpus;
        card->device = tall->run ? tall->run->devices[gpu] : NULL;
        card->device_lock = &reduction->device_locks[gpu];
        pthread_mutex_init(card->device_lock, NULL);
        pthread_mutex_init(&card->lock, NULL);
        card->lane = index < tall->fit->gpus ? LANE_COMPUTE : LANE_URGENT;
        card->stack =
            arena_take_view(arena, IN_DEVICE + gpu, "stack of rows", type, card_height, width);
        card->work = backend_take_workspace(arena, gpu, type, card_height, width);
    }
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

static void absorb_card(struct card_stack *card)
{
    if (card->filled)
        card->device->ops->qr_absorb(card->device, card->lane,
                                     view_rows(card->stack, 0, card->stack.cols + card->filled),
                                     card->work);
    card->filled = 0;
}

/* The order of rows does not matter, so each chunk goes to whichever stack is filling. */
static int send_to_card(void *context, int thread, struct view rows)
{
    (void)thread;
    struct reduction *reduction = context;
    pthread_mutex_lock(&reduction->filling_lock);
    struct card_stack *card = &reduction->cards[reduction->filling];
    struct device *device = card->device;
    pthread_mutex_lock(&card->lock);
    device->ops->copy(device, card->lane,
                      view_rows(card->stack, rows.cols + card->filled, rows.rows), rows);
    struct event copied = device->ops->record(device, card->lane);
    card->filled += rows.rows;
    bool full = rows.cols + card->filled + reduction->tall->chunk_rows > card->stack.rows;
    reduction->filling = (reduction->filling + full) % reduction->card_count;
    pthread_mutex_unlock(&reduction->filling_lock);
    /* cuSOLVER may hold the caller until it is done, while the other threads fill the next stack.
     */
    if (full) {
        pthread_mutex_lock(card->device_lock);
        absorb_card(card);
        pthread_mutex_unlock(card->device_lock);
    }
    pthread_mutex_unlock(&card->lock);
    return device->ops->wait(device, copied);
}

static void clear_card(struct card_stack *card)
{
    card->device->ops->zero(card->device, card->lane, top_of(card->stack));
}

/* Merges every triangle into the first thread's on the first node, and leaves the others zero. */
static int merge(struct reduction *reduction)
{
    struct tall *tall = reduction->tall;
    struct ranks *ranks = tall->run->ranks;
    struct view own = top_of(stack_of(reduction, 0)),
                incoming = top_of(below_triangle(reduction, 0));
    tall->run->cpu->ops->set_threads(tall->run->cpu, tall->fit->cpus);
    for (struct card_stack *card = reduction->cards;
         card < reduction->cards + reduction->card_count; card++) {
        absorb_card(card);
        card->device->ops->copy(card->device, card->lane, incoming, top_of(card->stack));
        clear_card(card);
        TRY(card->device->ops->finish(card->device));
        absorb_on_cpu(reduction, 0, incoming);
    }
    for (int thread = 1; thread < tall->reader.threads && !reduction->card_count; thread++) {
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

static int reduce(struct reduction *reduction)
{
    struct tall *tall = reduction->tall;
    const struct job *job = tall->job;
    double row_flops = tall->fit->flops / (double)tall->longest / tall->fit->nodes;
    /* Each triangle merged costs what its width in rows does. */
    double save_seconds =
        tall->fit->seconds * (double)(tall->width * tall->reader.threads) / (double)job->rows;
    int64_t done;
    TRY(resume(reduction, &done));
    for (int index = 0; index < reduction->card_count; index++)
        clear_card(&reduction->cards[index]);
    while (done < tall->longest) {
        struct chunk_visitor visitor = {below_triangle,
                                        tall->fit->gpus ? send_to_card : absorb_on_cpu, reduction,
                                        tall->saved_rows};
        int64_t rows = min64(tall_round_rows(tall), tall->longest - done);
        tall_share_cores(tall);
        TRY(tall_round(tall, done, visitor));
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
    struct reduction reduction = {tall, .filling_lock = PTHREAD_MUTEX_INITIALIZER};
    lay_out(&reduction, arena);
    if (!tall->run || arena->status)
        return arena->status;
    meter_phase("factor");
    int status = reduce(&reduction);
    for (int gpu = 0; gpu < tall->fit->gpus; gpu++)
        tall->run->devices[gpu]->ops->finish(tall->run->devices[gpu]);
    return status;
}
