#include "jobs/multilogreg/objective/pass.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/kernels/tile.h"
#include "jobs/multilogreg/objective/vectors.h"

#include <math.h>
#include <string.h>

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
    struct pass *pass = context;
    struct card *card = &pass->cards[place.card];
    struct event copied = {0};
    if (place.on_card && !pass->rows->reader.shape.sparse)
        return STATUS_OK; /* queue_dense_rows has them */
    pthread_mutex_lock(&card->queueing);
    card->next_lane = (card->next_lane + 1) % pass->lanes;
    struct engine *engine = &pass->engines[place.card * pass->lanes + card->next_lane];
    struct device *device = engine->device;
    int slot = card->next_slot;
    engine->work.rows = *chunk;
    if (!place.on_card) {
        device->ops->after(device, LANE_IN, card->slot_freed[slot]);
        const struct shape *shape = &engine->work.shape;
        char *data = card->slots + slot * pass->rows->reader.slot_bytes;
        engine->work.rows =
            rows_copy(shape, device, chunk, chunk_at(shape, data, chunk->rows, chunk->nnz));
        copied = device->ops->record(device, LANE_IN);
        device->ops->after(device, engine->work.lane, copied);
    }
    tile_run(device, engine->kernels, &engine->work);
    if (!place.on_card) {
        card->slot_freed[slot] = device->ops->record(device, engine->work.lane);
        card->next_slot = !slot;
    }
    pthread_mutex_unlock(&card->queueing);
    enum activity before = meter_switch(ACTIVITY_COPY_WAIT);
    int status = device->ops->wait(device, copied);
    meter_switch(before);
    return status;
}

static void queue_dense_rows(const struct pass *pass, int card)
{
    struct chunk all = rows_dense_on_card(pass->rows, card);
    int64_t tiles = round_up(divide_up(all.rows, pass->tile_rows), pass->lanes);
    for (int64_t tile = 0; tile < tiles; tile++) {
        struct engine *engine = &pass->engines[card * pass->lanes + tile % pass->lanes];
        int64_t first = tile * all.rows / tiles, end = (tile + 1) * all.rows / tiles;
        engine->work.rows = chunk_tile(&engine->work.shape, &all, first, end - first);
        if (end > first)
            tile_run(engine->device, engine->kernels, &engine->work);
    }
}

static struct view words(const void *data, uint64_t bytes)
{
    return view_of((void *)data, REAL32, (int64_t)(bytes / element_size(REAL32)), 1);
}

static void begin(const struct pass *pass, struct engine *engine, enum pass_kind kind)
{
    struct device *device = engine->device;
    struct tile_work *work = &engine->work;
    uint64_t bytes = shape_model_bytes(&work->shape);
    work->kind = kind;
    if (work->totals == &pass->first_totals) {
        memset(work->gradient, 0, bytes);
        *work->totals = (struct totals){0};
        return;
    }
    device->ops->zero(device, work->lane, words(work->gradient, bytes + sizeof(struct totals)));
    if (engine->settled)
        memset(engine->settled, 0, 2 * bytes);
    if (device->is_host)
        return;
    device->ops->copy(device, work->lane, words(work->weights, bytes), words(pass->weights, bytes));
    if (kind == PASS_CURVATURE)
        device->ops->copy(device, work->lane, words(work->direction, bytes),
                          words(pass->direction, bytes));
}

static int fetch_from_cards(const struct pass *pass)
{
    uint64_t bytes = shape_model_bytes(&pass->rows->reader.shape) + sizeof(struct totals);
    for (const struct engine *each = pass->engines; each < pass->engines + pass->engine_count;
         each++)
        each->device->ops->copy(each->device, each->work.lane, words(each->gradient, bytes),
                                words(each->work.gradient, bytes));
    for (int card = 0; card < pass->rows->gpus; card++)
        TRY(pass->rows->run->devices[card]->ops->finish(pass->rows->run->devices[card]));
    return STATUS_OK;
}

static void add_line(const struct engine *engine, int64_t first, double *sum)
{
    const struct shape *shape = &engine->work.shape;
    for (int64_t at = first; at < first + shape->classes; at++)
        sum[at] +=
            shape_value(shape, engine->gradient, at) + (engine->settled ? engine->settled[at] : 0);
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
    error /= pass->survey->weight;
#pragma omp simd
    for (int64_t k = 0; k < classes; k++)
        line[k] -= error * pass->survey->class_rows[k];
    line[classes - 1] = 0;
}

static void add_up(const struct pass *pass, double *sum, struct totals *totals)
{
    const struct shape *shape = &pass->rows->reader.shape;
    int64_t count = shape_weight_count(shape);
#pragma omp parallel for if (vector_threaded(count))
    for (int64_t first = 0; first < count; first += shape->stride) {
        if (!pass->sums_in_place)
            memset(sum + first, 0, shape->stride * sizeof *sum);
        for (int i = pass->sums_in_place; i < pass->engine_count; i++)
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

/* One all-reduce: the loss is sent in the baseline's unused entry of the first line. */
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

static void set_models(const struct pass *pass, const double *weights, double *sum)
{
    struct shape copied = pass->rows->reader.shape;
    if (pass->sums_in_place)
        pass->engines[0].work.gradient = sum;
    for (int i = 0; pass->reads_in_place && i < pass->engine_count; i++) {
        pass->engines[i].work.weights = weights;
        pass->engines[i].work.intercepts = pass->weights;
    }
    if (pass->reads_in_place) {
        weights += copied.features * copied.stride;
        copied.features = 0;
    }
    tile_convert_model(&copied, pass->weights, weights, true);
}

int pass_run(struct pass *pass, enum pass_kind kind, const double *weights, const double *direction,
             double *sum, struct totals *totals)
{
    const struct shape *shape = &pass->rows->reader.shape;
    bool on_cards = pass->rows->gpus;
    double began = meter_now();
    set_models(pass, weights, sum);
    if (kind == PASS_CURVATURE)
        tile_convert_model(shape, pass->direction, direction, false);
#pragma omp parallel for num_threads(pass->engine_count) schedule(static, 1) if (!on_cards)
    for (int i = 0; i < pass->engine_count; i++)
        begin(pass, &pass->engines[i], kind);
    for (int card = 0; !shape->sparse && card < pass->rows->gpus; card++)
        queue_dense_rows(pass, card);
    TRY(rows_sweep(pass->rows,
                   (struct visitor){on_cards ? visit_on_card : visit_in_thread, pass, false}));
    if (on_cards)
        TRY(fetch_from_cards(pass));
    add_up(pass, sum, totals);
    TRY(add_across_nodes(pass, kind, sum, totals));
    pass_count(pass, kind, began);
    return STATUS_OK;
}

void pass_count(struct pass *pass, enum pass_kind kind, double began)
{
    const struct shape *shape = &pass->rows->reader.shape;
    meter_count(COUNT_FLOPS,
                (kind == PASS_CURVATURE ? 6 : 4) * (double)shape->nnz * (double)shape->classes);
    pass->seconds = (++pass->count > 2 ? pass->seconds : 0) + meter_now() - began;
}
