#include "jobs/multilogreg/pass.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/cut.h"
#include "jobs/multilogreg/tile.h"
#include "jobs/multilogreg/vectors.h"

#include <math.h>
#include <string.h>

enum { CACHE_LINE = 64 };

static uint64_t model_bytes(const struct shape *shape)
{
    return bytes_mul(shape_weight_count(shape), element_size(shape->type));
}

/* One buffer with a part for each of `count` owners, no two in one cache line. */
struct parts {
    char *data;
    uint64_t step;
};

static struct parts take_parts(struct arena *arena, int place, const char *name, int count,
                               uint64_t bytes)
{
    uint64_t step = round_up(bytes, 4 * CACHE_LINE);
    return (struct parts){arena_take(arena, place, name, bytes_mul(count, step)), step};
}

static void *part(struct parts parts, int index)
{
    return parts.data ? parts.data + index * parts.step : NULL;
}

static void take_threads(struct pass *pass, bool curvature, struct arena *arena)
{
    const struct shape *shape = &pass->rows->reader.shape;
    int count = pass->engine_count, each = 1 + curvature;
    struct parts scores = take_parts(arena, IN_HOST, "scores of a tile", count * each,
                                     pass->tile_rows * shape->stride * element_size(shape->type));
    struct parts settled = take_parts(arena, IN_HOST, "gradients in double", count,
                                      shape->type == REAL32 ? 2 * model_bytes(shape) : 0);
    for (int i = 0; !arena->counting && !arena->status && i < count; i++) {
        struct engine *engine = &pass->engines[i];
        engine->settled = part(settled, i);
        engine->work = (struct tile_work){.weights = pass->weights,
                                          .direction = pass->direction,
                                          .scores = part(scores, i * each),
                                          .slopes = part(scores, i * each + curvature),
                                          .gradient = engine->gradient,
                                          .totals = engine->totals};
    }
}

static void take_card(struct pass *pass, int card, bool curvature, struct arena *arena)
{
    const struct reader *reader = &pass->rows->reader;
    const struct shape *shape = &reader->shape;
    int place = IN_DEVICE + card;
    struct parts models = take_parts(arena, place, "weights and gradient", 2 + curvature,
                                     bytes_add(model_bytes(shape), sizeof(struct totals)));
    struct parts scores = take_parts(arena, place, "scores of a chunk", 1 + curvature,
                                     pass->tile_rows * shape->stride * element_size(shape->type));
    void *transposed = arena_take(arena, place, "a chunk by columns",
                                  gpu_transposed_bytes(shape, reader->block_nnz));
    char *slots = arena_take(arena, place, "chunks being copied", bytes_mul(2, reader->slot_bytes));
    if (arena->counting || arena->status)
        return;
    pass->engines[card].slots = slots;
    pass->engines[card].work =
        (struct tile_work){.weights = part(models, 1),
                           .direction = part(models, 1 + curvature),
                           .scores = part(scores, 0),
                           .slopes = part(scores, curvature),
                           .gradient = models.data,
                           .totals = (struct totals *)(models.data + model_bytes(shape)),
                           .transposed = transposed};
}

void pass_take(struct pass *pass, struct rows *rows, const struct fit *fit, bool curvature,
               struct arena *arena)
{
    const struct shape *shape = &rows->reader.shape;
    int count = fit->gpus ? fit->gpus : rows->threads;
    *pass = (struct pass){.rows = rows, .engine_count = count};
    pass->tile_rows = cut_tile_rows(shape, fit);
    pass->engines = arena_take(arena, IN_HOST, "engines", count * sizeof(struct engine));
    struct parts models =
        take_parts(arena, IN_PINNED, "weights", 1 + curvature, model_bytes(shape));
    pass->weights = part(models, 0);
    pass->direction = part(models, curvature);
    /* The totals follow each gradient, so that one operation zeroes or copies both. */
    struct parts sums = take_parts(arena, IN_PINNED, "gradients", count,
                                   bytes_add(model_bytes(shape), sizeof(struct totals)));
    for (int i = 0; sums.data && i < count; i++) {
        pass->engines[i].gradient = part(sums, i);
        pass->engines[i].totals = (struct totals *)((char *)part(sums, i) + model_bytes(shape));
    }
    for (int card = 0; card < fit->gpus; card++)
        take_card(pass, card, curvature, arena);
    if (!fit->gpus)
        take_threads(pass, curvature, arena);
}

int pass_start(struct pass *pass, struct run *run, const double *class_rows)
{
    const struct shape *shape = &pass->rows->reader.shape;
    pass->class_rows = class_rows;
    for (int i = 0; i < pass->engine_count; i++) {
        struct engine *engine = &pass->engines[i];
        engine->work.shape = *shape;
        engine->device = pass->rows->gpus ? run->devices[i] : run->cpu;
        const struct kernels *by_type = pass->rows->gpus
                                            ? backend_symbol(engine->device, "multilogreg_kernels")
                                            : instruction_set_for(shape)->by_type;
        if (!by_type)
            return fail(STATUS_SYSTEM, "the GPU module has no MultiLogReg kernels; rebuild it");
        engine->kernels = &by_type[shape->type];
        pthread_mutex_init(&engine->queueing, NULL);
    }
    return STATUS_OK;
}

static void settle(struct engine *engine)
{
    float *gradient = engine->gradient;
    int64_t count = shape_weight_count(&engine->work.shape);
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        engine->settled[i] += gradient[i];
        gradient[i] = 0;
    }
    engine->unsettled_nnz = 0;
}

static int visit_in_thread(void *context, const struct chunk *chunk, struct chunk_place place)
{
    const struct pass *pass = context;
    struct engine *engine = &pass->engines[place.thread];
    struct tile_work work = engine->work;
    for (int64_t row = 0; row < chunk->rows; row += pass->tile_rows) {
        work.rows = chunk_tile(&work.shape, chunk, row, min64(pass->tile_rows, chunk->rows - row));
        tile_run(engine->device, engine->kernels, &work);
        engine->unsettled_nnz += work.rows.rows * (chunk->nnz / chunk->rows + 1);
        if (engine->settled && engine->unsettled_nnz > 64 * work.shape.features)
            settle(engine);
    }
    return STATUS_OK;
}

static int visit_on_card(void *context, const struct chunk *chunk, struct chunk_place place)
{
    const struct pass *pass = context;
    struct engine *engine = &pass->engines[place.card];
    struct device *card = engine->device;
    struct event copied = {0};
    pthread_mutex_lock(&engine->queueing);
    int slot = engine->next_slot;
    engine->work.rows = *chunk;
    if (!place.on_card) {
        card->ops->after(card, LANE_IN, engine->slot_freed[slot]);
        engine->work.rows = rows_copy(&engine->work.shape, card, chunk,
                                      engine->slots + slot * pass->rows->reader.slot_bytes);
        copied = card->ops->record(card, LANE_IN);
        card->ops->after(card, LANE_COMPUTE, copied);
    }
    tile_run(card, engine->kernels, &engine->work);
    if (!place.on_card) {
        engine->slot_freed[slot] = card->ops->record(card, LANE_COMPUTE);
        engine->next_slot = !slot;
    }
    pthread_mutex_unlock(&engine->queueing);
    enum activity before = meter_switch(ACTIVITY_COPY_WAIT);
    int status = card->ops->wait(card, copied);
    meter_switch(before);
    return status;
}

static struct view words(const void *data, uint64_t bytes)
{
    return view_of((void *)data, REAL32, (int64_t)(bytes / element_size(REAL32)), 1);
}

static void begin(const struct pass *pass, struct engine *engine, enum pass_kind kind)
{
    struct device *device = engine->device;
    struct tile_work *work = &engine->work;
    uint64_t bytes = model_bytes(&work->shape);
    work->kind = kind;
    device->ops->zero(device, LANE_COMPUTE, words(work->gradient, bytes + sizeof(struct totals)));
    if (engine->settled)
        memset(engine->settled, 0, 2 * bytes);
    if (device->is_host)
        return;
    device->ops->copy(device, LANE_COMPUTE, words(work->weights, bytes),
                      words(pass->weights, bytes));
    if (kind == PASS_CURVATURE)
        device->ops->copy(device, LANE_COMPUTE, words(work->direction, bytes),
                          words(pass->direction, bytes));
}

static int fetch_from_cards(const struct pass *pass)
{
    uint64_t bytes = model_bytes(&pass->rows->reader.shape) + sizeof(struct totals);
    for (const struct engine *each = pass->engines; each < pass->engines + pass->rows->gpus; each++)
        each->device->ops->copy(each->device, LANE_COMPUTE, words(each->gradient, bytes),
                                words(each->work.gradient, bytes));
    for (int card = 0; card < pass->rows->gpus; card++)
        TRY(pass->engines[card].device->ops->finish(pass->engines[card].device));
    return STATUS_OK;
}

static void add_line(const struct engine *engine, int64_t first, double *sum)
{
    const struct shape *shape = &engine->work.shape;
    const struct chunk gradient = {.values = engine->gradient};
    for (int64_t at = first; at < first + shape->classes; at++)
        sum[at] += chunk_value(shape, &gradient, at) + (engine->settled ? engine->settled[at] : 0);
}

/* A line sums to zero but for rounding, most of it the large classes'. Left in, all of that would
 * count as the baseline's gradient, which may be small. The baseline then gets a zero, as it has no
 * weights to move. */
static void balance_line(const struct pass *pass, double *line)
{
    const struct reader *reader = &pass->rows->reader;
    int64_t classes = reader->shape.classes;
    double error = 0;
#pragma omp simd reduction(+ : error)
    for (int64_t k = 0; k < classes; k++)
        error += line[k];
    error /= (double)reader->matrix->info.rows;
#pragma omp simd
    for (int64_t k = 0; k < classes; k++)
        line[k] -= error * pass->class_rows[k];
    line[classes - 1] = 0;
}

static void add_up(const struct pass *pass, double *sum, struct totals *totals)
{
    const struct shape *shape = &pass->rows->reader.shape;
    int64_t count = shape_weight_count(shape);
#pragma omp parallel for if (vector_threaded(count))
    for (int64_t first = 0; first < count; first += shape->stride) {
        memset(sum + first, 0, shape->stride * sizeof *sum);
        for (int i = 0; i < pass->engine_count; i++)
            add_line(&pass->engines[i], first, sum);
        balance_line(pass, sum + first);
    }
    *totals = (struct totals){0};
    for (int i = 0; i < pass->engine_count; i++) {
        const struct totals *own = pass->engines[i].totals;
        totals->loss += own->loss;
        totals->least_score = fmin(totals->least_score, own->least_score);
        totals->greatest_score = fmax(totals->greatest_score, own->greatest_score);
    }
}

/* One all-reduce: the loss rides in a place that the baseline leaves empty. */
static int add_across_nodes(const struct pass *pass, enum pass_kind kind, double *sum,
                            struct totals *totals)
{
    const struct shape *shape = &pass->rows->reader.shape;
    struct ranks *ranks = pass->rows->run->ranks;
    double *spare = &sum[shape->classes - 1];
    *spare = totals->loss;
    TRY(ranks_sum(ranks, sum, shape_weight_count(shape), REAL64));
    double range[] = {-totals->least_score, totals->greatest_score};
    if (kind == PASS_LOGGED_GRADIENT)
        TRY(ranks_max(ranks, range, COUNT_OF(range)));
    *totals = (struct totals){*spare, -range[0], range[1]};
    *spare = 0;
    return STATUS_OK;
}

int pass_run(struct pass *pass, enum pass_kind kind, const double *weights, const double *direction,
             double *sum, struct totals *totals)
{
    const struct shape *shape = &pass->rows->reader.shape;
    bool on_cards = pass->rows->gpus;
    double began = meter_now();
    tile_convert_model(shape, pass->weights, weights, true);
    if (kind == PASS_CURVATURE)
        tile_convert_model(shape, pass->direction, direction, false);
#pragma omp parallel for num_threads(pass->engine_count) schedule(static, 1) if (!on_cards)
    for (int i = 0; i < pass->engine_count; i++)
        begin(pass, &pass->engines[i], kind);
    TRY(rows_sweep(pass->rows,
                   (struct visitor){on_cards ? visit_on_card : visit_in_thread, pass, false}));
    TRY(fetch_from_cards(pass));
    add_up(pass, sum, totals);
    TRY(add_across_nodes(pass, kind, sum, totals));
    meter_count(COUNT_FLOPS,
                (kind == PASS_CURVATURE ? 6 : 4) * (double)shape->nnz * (double)shape->classes);
    pass->seconds = (++pass->count > 2 ? pass->seconds : 0) + meter_now() - began;
    return STATUS_OK;
}
