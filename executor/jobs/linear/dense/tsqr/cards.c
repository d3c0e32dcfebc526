#include "jobs/linear/dense/tsqr/cards.h"

#include "base/sizes.h"
#include "base/status.h"

void cards_layout(struct cards *cards, const struct tsqr *tsqr, struct arena *arena)
{
    const struct job *job = tsqr->job;
    const struct tsqr_choices *choices = tsqr_choices(tsqr->fit);
    int64_t width = tsqr->width, height = round_up(width + choices->card_rows, 32);
    cards->tsqr = tsqr;
    if (!tsqr->fit->gpus)
        return;
    cards->uploader = upload_layout(tsqr->system.reader.threads, choices->tile_bytes, false, arena);
    for (int gpu = 0; gpu < tsqr->fit->gpus; gpu++) {
        struct tsqr_card *card = &cards->each[gpu];
        card->tsqr = tsqr;
        card->ring = arena_take_view(arena, IN_DEVICE + gpu, "chunks of rows", job->type,
                                     bytes_mul(choices->card_rows, width), choices->card_chunks);
        card->stack =
            arena_take_view(arena, IN_DEVICE + gpu, "stack of rows", job->type, height, width);
        card->work = backend_take_workspace(arena, gpu, job->type, height, width);
        card->sketch = fit_sketch_take(arena, IN_DEVICE + gpu, job->type, job->cols, width,
                                       choices->card_rows, 1);
    }
}

static struct view triangle_of(const struct tsqr_card *card)
{
    return view_rows(card->stack, 0, card->stack.cols);
}

/* The upload of A's or B's share of a chunk, as that input's adjoint if it is stored by rows. */
static struct upload part_of_chunk(const struct tsqr_card *card, int64_t chunk, int64_t rows,
                                   bool is_rhs)
{
    const struct tsqr *tsqr = card->tsqr;
    const struct block_reader *reader = is_rhs ? &tsqr->rhs_reader : &tsqr->system.reader;
    bool adjoint = !reads_by_columns(&reader->source->info, false);
    int64_t cols = is_rhs ? rhs_count(tsqr->job) : tsqr->job->cols;
    void *data = view_at(card->ring, is_rhs ? rows * tsqr->job->cols : 0, chunk % card->ring.cols);
    adjoint = adjoint && cols > 1;
    return (struct upload){
        .reader = reader,
        .adjoint = adjoint,
        .device = card->device,
        .to = view_of(data, card->ring.type, adjoint ? cols : rows, adjoint ? rows : cols)};
}

/* Each chunk is two tasks, since its place in the ring is free after the first. */
static int stack_chunk(void *context, int64_t chunk, int64_t rows)
{
    const struct tsqr_card *card = context;
    struct device *device = card->device;
    for (int is_rhs = 0, col = 0; is_rhs < 2; is_rhs++) {
        struct upload part = part_of_chunk(card, chunk, rows, is_rhs);
        struct view to = view_block(card->stack, card->stack.cols, col, rows,
                                    part.adjoint ? part.to.rows : part.to.cols);
        (part.adjoint ? device->ops->copy_adjoint : device->ops->copy)(device, LANE_COMPUTE, to,
                                                                       part.to);
        col += (int)to.cols;
    }
    return device->ops->wait(device, device->ops->record(device, LANE_COMPUTE));
}

static int absorb(void *context, int64_t chunk, int64_t rows)
{
    (void)chunk;
    struct tsqr_card *card = context;
    struct device *device = card->device;
    struct view stack = view_rows(card->stack, 0, card->stack.cols + rows);
    fit_sketch_add(&card->sketch, device, 0, view_rows(stack, stack.cols, rows));
    device->ops->qr_absorb(device, LANE_COMPUTE, stack, card->work);
    return device->ops->wait(device, device->ops->record(device, LANE_COMPUTE));
}

int cards_start(struct cards *cards, struct view weights)
{
    const struct tsqr *tsqr = cards->tsqr;
    for (int gpu = 0; gpu < tsqr->fit->gpus; gpu++) {
        struct tsqr_card *card = &cards->each[gpu];
        card->device = tsqr->run->devices[gpu];
        card->device->ops->zero(card->device, LANE_COMPUTE, triangle_of(card));
        card->device->ops->zero(card->device, LANE_COMPUTE, card->sketch.sums);
        card->device->ops->copy(card->device, LANE_COMPUTE, card->sketch.weights, weights);
        TRY(worker_start(&card->worker));
        card->worker.waiting = ACTIVITY_COMPUTE;
    }
    return STATUS_OK;
}

int cards_absorb(struct cards *cards, struct share rows)
{
    const struct tsqr *tsqr = cards->tsqr;
    struct tsqr_card *card = &cards->each[cards->turn++ % tsqr->fit->gpus];
    int64_t chunk = card->worker.submitted / 2;
    TRY(worker_wait(&card->worker, 2 * (chunk - card->ring.cols) + 1));
    enum activity before = meter_switch(tsqr_reading(tsqr));
    int status = STATUS_OK;
    for (int is_rhs = 0; is_rhs < 2 && !status; is_rhs++) {
        struct upload part = part_of_chunk(card, chunk, rows.count, is_rhs);
        part.uploader = &cards->uploader;
        *(part.adjoint ? &part.col : &part.row) = rows.first;
        status = upload_block(part);
    }
    meter_switch(before);
    TRY(status);
    worker_submit(&card->worker, (struct worker_task){stack_chunk, card, chunk, rows.count});
    worker_submit(&card->worker, (struct worker_task){absorb, card, chunk, rows.count});
    return STATUS_OK;
}

int cards_collect(struct cards *cards, int gpu, struct view to, struct view sketch)
{
    struct tsqr_card *card = &cards->each[gpu];
    TRY(worker_wait_all(&card->worker));
    card->device->ops->copy(card->device, LANE_COMPUTE, to, triangle_of(card));
    card->device->ops->zero(card->device, LANE_COMPUTE, triangle_of(card));
    card->device->ops->copy(card->device, LANE_COMPUTE, sketch, card->sketch.sums);
    card->device->ops->zero(card->device, LANE_COMPUTE, card->sketch.sums);
    return card->device->ops->finish(card->device);
}

void cards_stop(struct cards *cards)
{
    for (struct tsqr_card *card = cards->each; card < cards->each + MAX_DEVICES && card->device;
         card++) {
        worker_stop(&card->worker);
        card->device->ops->finish(card->device);
    }
}
