#include "jobs/multilogreg/data/rows.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/data/blocking.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#define READ_AHEAD_STACK (64 * KIB)

static void take_pool(struct pool *pool, struct arena *arena, int place, const char *name,
                      uint64_t bytes)
{
    pool->data = arena_keep(arena, place, name, bytes);
    pool->bytes = bytes;
}

void rows_take(struct rows *rows, const struct job *job, const struct fit *fit, struct arena *arena)
{
    struct shape shape = blocking_share(job, fit);
    uint64_t whole = blocking_whole_bytes(&shape, fit, 1);
    uint64_t room =
        bytes_add(blocking(fit)->host_bytes, bytes_mul(blocking(fit)->device_bytes, fit->gpus));
    *rows = (struct rows){.threads = (int)blocking(fit)->threads,
                          .gpus = fit->gpus,
                          .spread = fmin(1, (double)room / (double)whole)};
    /* With a GPU, the threads already read while the card works. */
    bool reads_ahead = !job->inputs->matrix.info.generated && !fit->gpus;
    reader_take(&rows->reader, &shape, job->inputs, blocking(fit)->block_rows, rows->threads,
                1 + reads_ahead, arena);
    weighting_take(&rows->weighting, job->spec, job->inputs, &shape, rows->threads, arena);
    rows->streams =
        arena_keep(arena, IN_HOST, "row streams", rows->threads * sizeof(struct stream));
    arena_note(arena, IN_HOST, "read-ahead stacks", reads_ahead * rows->threads * READ_AHEAD_STACK,
               true);
    if (blocking(fit)->holds_labels)
        rows->labels = arena_keep(arena, IN_HOST, "labels", bytes_mul(shape.rows, sizeof(int32_t)));
    take_pool(&rows->host_pool, arena, IN_PINNED, "rows of X", blocking(fit)->host_bytes);
    for (int card = 0; card < fit->gpus; card++)
        take_pool(&rows->card_pools[card], arena, IN_DEVICE + card, "rows of X",
                  blocking(fit)->device_bytes);
    /* Long rows can split blocks, into twice as many chunks at most. */
    uint64_t records =
        2 * (uint64_t)ceil(rows->spread * (double)rows->reader.blocks) + rows->threads;
    take_pool(&rows->records, arena, IN_HOST, "index of held rows",
              bytes_mul(records, sizeof(struct held_chunk)));
}

int rows_start(struct rows *rows, struct run *run)
{
    struct reader *reader = &rows->reader;
    struct share share = source_share(reader->matrix, run->ranks);
    reader->first_row = share.first;
    reader->shape.rows = share.count;
    reader->blocks = divide_up(share.count, reader->block_rows);
    rows->run = run;
    for (int thread = 0; thread < rows->threads; thread++) {
        rows->streams[thread] = (struct stream){.rows = rows, .thread = thread};
        if (rows->reader.slots_per_thread > 1)
            TRY(worker_start(&rows->streams[thread].read_ahead));
    }
    return weighting_start(&rows->weighting, reader, run->ranks);
}

void rows_stop(struct rows *rows)
{
    for (int thread = 0; rows->streams && thread < rows->threads; thread++)
        worker_stop(&rows->streams[thread].read_ahead);
}

static void *pool_claim(struct pool *pool, uint64_t bytes)
{
    for (uint64_t used = pool->used; used + bytes <= pool->bytes;)
        if (atomic_compare_exchange_weak(&pool->used, &used, used + bytes))
            return pool->data + used;
    return NULL;
}

static uint64_t dense_row_bytes(const struct shape *shape)
{
    return shape->features * element_size(shape->type) + shape_row_weight_bytes(shape) +
           sizeof(int32_t);
}

struct chunk rows_dense_on_card(const struct rows *rows, int card)
{
    const struct shape *shape = &rows->reader.shape;
    const struct pool *pool = &rows->card_pools[card];
    int64_t capacity = (int64_t)(pool->bytes / dense_row_bytes(shape));
    struct chunk all = {.rows = (int64_t)(pool->used / dense_row_bytes(shape))};
    if (all.rows) {
        char *weights = pool->data + capacity * shape->features * element_size(shape->type);
        all.values = pool->data;
        all.weights = shape->weighted ? weights : NULL;
        all.labels = (int32_t *)(weights + capacity * shape_row_weight_bytes(shape));
    }
    return all;
}

/* The room has no values when the pool is full. */
static struct chunk claim_room(struct rows *rows, struct pool *pool, const struct chunk *chunk)
{
    const struct shape *shape = &rows->reader.shape;
    bool joined = !shape->sparse && pool != &rows->host_pool;
    char *data = pool_claim(pool, joined ? chunk->rows * dense_row_bytes(shape)
                                         : chunk_bytes(shape, chunk->rows, chunk->nnz));
    if (!data)
        return (struct chunk){0};
    if (!joined)
        return chunk_at(shape, data, chunk->rows, chunk->nnz);
    struct chunk all = rows_dense_on_card(rows, (int)(pool - rows->card_pools));
    return chunk_tile(shape, &all, (int64_t)((data - pool->data) / dense_row_bytes(shape)),
                      chunk->rows);
}

struct chunk rows_copy(const struct shape *shape, struct device *device, const struct chunk *chunk,
                       struct chunk room)
{
    room.first_row = chunk->first_row;
    room.nnz = chunk->nnz;
    for (int i = 0; i < CHUNK_ARRAYS; i++)
        if (chunk_array(shape, chunk, i).rows)
            device->ops->copy(device, LANE_IN, chunk_array(shape, &room, i),
                              chunk_array(shape, chunk, i));
    return room;
}

static int card_of(const struct rows *rows, int64_t row)
{
    return rows->gpus ? (int)(row / rows->reader.block_rows % rows->gpus) : 0;
}

/* Keeps a copy of the share `spread` of the blocks, while there is room, and appends it at `*tail`.
 */
static int hold(struct rows *rows, const struct chunk *chunk, struct held_chunk ***tail)
{
    const struct shape *shape = &rows->reader.shape;
    int64_t round = chunk->first_row / rows->reader.block_rows / rows->threads;
    if (ceil((double)(round + 1) * rows->spread) == ceil((double)round * rows->spread))
        return STATUS_OK;
    struct held_chunk *held = pool_claim(&rows->records, sizeof *held);
    if (!held)
        return STATUS_OK;
    int card = card_of(rows, chunk->first_row);
    struct chunk room = claim_room(rows, &rows->card_pools[card], chunk);
    bool on_card = room.values;
    if (!on_card)
        room = claim_room(rows, &rows->host_pool, chunk);
    if (!room.values)
        return STATUS_OK;
    struct device *device = on_card ? rows->run->devices[card] : rows->run->cpu;
    *held = (struct held_chunk){rows_copy(shape, device, chunk, room), on_card, NULL};
    **tail = held;
    *tail = &held->next;
    return device->ops->wait(device, device->ops->record(device, LANE_IN));
}

int rows_read_labels(const struct rows *rows, int thread, struct chunk *chunk)
{
    size_t bytes = chunk->rows * sizeof(int32_t);
    if (rows->labels && rows->filled)
        memcpy(chunk->labels, rows->labels + chunk->first_row, bytes);
    else
        TRY(reader_read_labels(&rows->reader, thread, chunk));
    if (rows->labels && !rows->filled)
        memcpy(rows->labels + chunk->first_row, chunk->labels, bytes);
    return weighting_apply(&rows->weighting, &rows->reader, thread, chunk);
}

static int read_chunk(void *context, int64_t row, int64_t slot)
{
    struct stream *stream = context;
    const struct rows *rows = stream->rows;
    const struct reader *reader = &rows->reader;
    struct chunk *chunk = &stream->slots[slot];
    int64_t end = min64(round_up(row + 1, reader->block_rows), reader->shape.rows);
    TRY(reader_read_rows(reader, stream->thread, (int)slot, row, end, chunk));
    return rows_read_labels(rows, stream->thread, chunk);
}

/* A place in a stream, with the first held chunk at or after it. */
struct cursor {
    int64_t row;
    const struct held_chunk *held;
};

static bool at_held(struct cursor cursor, const struct visitor *visitor)
{
    return cursor.held && cursor.held->chunk.first_row == cursor.row &&
           !(cursor.held->on_card && visitor->on_host);
}

static struct cursor past(const struct rows *rows, struct cursor cursor, const struct chunk *chunk)
{
    cursor.row += chunk->rows;
    if (cursor.row % rows->reader.block_rows == 0)
        cursor.row += (rows->threads - 1) * rows->reader.block_rows;
    while (cursor.held && cursor.held->chunk.first_row < cursor.row)
        cursor.held = cursor.held->next;
    return cursor;
}

static void read_next_ahead(struct stream *stream, struct cursor cursor, int slot,
                            const struct visitor *visitor)
{
    if (!stream->read_ahead.started)
        return;
    while (at_held(cursor, visitor))
        cursor = past(stream->rows, cursor, &cursor.held->chunk);
    if (cursor.row < stream->rows->reader.shape.rows)
        worker_submit(&stream->read_ahead,
                      (struct worker_task){read_chunk, stream, cursor.row, slot});
}

static int fetch(struct stream *stream, int64_t row, int slot)
{
    if (stream->read_ahead.started)
        return worker_wait_all(&stream->read_ahead);
    bool generated = stream->rows->reader.matrix->info.generated;
    enum activity before = meter_switch(generated ? ACTIVITY_PARSE : ACTIVITY_DISK_WAIT);
    int status = read_chunk(stream, row, slot);
    meter_switch(before);
    return status;
}

static int sweep_stream(struct stream *stream, const struct visitor *visitor)
{
    struct rows *rows = stream->rows;
    const struct reader *reader = &rows->reader;
    struct cursor cursor = {stream->thread * reader->block_rows, stream->held};
    struct held_chunk **tail = &stream->held;
    int slot = 0;
    read_next_ahead(stream, cursor, slot, visitor);
    while (cursor.row < reader->shape.rows && !rows->status) {
        struct chunk_place place = {stream->thread, card_of(rows, cursor.row), false};
        const struct chunk *chunk = &stream->slots[slot];
        if (at_held(cursor, visitor)) {
            chunk = &cursor.held->chunk;
            place.on_card = cursor.held->on_card;
        } else {
            TRY(fetch(stream, cursor.row, slot));
            slot = (slot + 1) % reader->slots_per_thread;
            read_next_ahead(stream, past(rows, cursor, chunk), slot, visitor);
        }
        TRY(visitor->visit(visitor->context, chunk, place));
        if (!rows->filled)
            TRY(hold(rows, chunk, &tail));
        if (!rows->filled && !stream->thread)
            meter_progress((double)cursor.row / (double)reader->shape.rows,
                           cursor.row / reader->block_rows + 1, reader->blocks);
        if (!stream->thread && checkpoint_stopping(rows->run->checkpoint))
            return STATUS_MUST_STOP;
        cursor = past(rows, cursor, chunk);
    }
    return STATUS_OK;
}

int rows_sweep(struct rows *rows, struct visitor visitor)
{
#pragma omp parallel for num_threads(rows->threads) schedule(static, 1)
    for (int thread = 0; thread < rows->threads; thread++) {
        int status = sweep_stream(&rows->streams[thread], &visitor), none = STATUS_OK;
        atomic_compare_exchange_strong(&rows->status, &none, status);
    }
    rows->filled = true;
    return rows->status;
}
