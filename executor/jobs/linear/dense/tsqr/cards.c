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
        card->stacks = arena_take_view(arena, IN_DEVICE + gpu, "stacks of rows", job->type, height,
                                       choices->card_stacks * width);
        card->work = backend_take_workspace(arena, gpu, job->type, height, width);
        card->sketch = fit_sketch_take(arena, IN_DEVICE + gpu, job->type, job->cols, width,
                                       choices->card_rows, 1);
    }
}

/* A worker's task `ticket` uses this stack. */
static struct view stack_of(const struct tsqr_card *card, int64_t ticket, int64_t rows)
{
    int64_t width = card->triangle.cols;
    return view_block(card->stacks, 0, ticket * width % card->stacks.cols, width + rows, width);
}

static int absorb(void *context, int64_t ticket, int64_t rows)
{
    struct tsqr_card *card = context;
    struct device *device = card->device;
    struct view stack = stack_of(card, ticket, rows), top = view_rows(stack, 0, stack.cols);
    device->ops->copy(device, LANE_COMPUTE, top, card->triangle);
    card->triangle.data = top.data;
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
        card->triangle = view_block(card->stacks, 0, 0, tsqr->width, tsqr->width);
        card->device->ops->zero(card->device, LANE_COMPUTE, card->triangle);
        card->device->ops->zero(card->device, LANE_COMPUTE, card->sketch.sums);
        card->device->ops->copy(card->device, LANE_COMPUTE, card->sketch.weights, weights);
        TRY(worker_start(&card->worker));
        card->worker.waiting = ACTIVITY_COMPUTE;
    }
    return STATUS_OK;
}

static int upload_rows(const struct cards *cards, int64_t row, struct device *device,
                       struct view to)
{
    const struct job *job = cards->tsqr->job;
    struct upload upload = {&cards->uploader, &cards->tsqr->system.reader, .row = row,
                            .device = device, view_cols(to, 0, job->cols)};
    TRY(upload_block(upload));
    upload.reader = &cards->tsqr->rhs_reader;
    upload.to = view_cols(to, job->cols, to.cols - job->cols);
    return upload_block(upload);
}

int cards_absorb(struct cards *cards, struct share rows)
{
    const struct tsqr *tsqr = cards->tsqr;
    struct tsqr_card *card = &cards->each[cards->turn++ % tsqr->fit->gpus];
    int64_t ticket = card->worker.submitted + 1;
    TRY(worker_wait(&card->worker, ticket - tsqr_choices(tsqr->fit)->card_stacks));
    struct view to = view_rows(stack_of(card, ticket, rows.count), tsqr->width, rows.count);
    enum activity before = meter_switch(tsqr_reading(tsqr));
    int status = upload_rows(cards, rows.first, card->device, to);
    meter_switch(before);
    TRY(status);
    worker_submit(&card->worker, (struct worker_task){absorb, card, ticket, rows.count});
    return STATUS_OK;
}

int cards_collect(struct cards *cards, int gpu, struct view to, struct view sketch)
{
    struct tsqr_card *card = &cards->each[gpu];
    TRY(worker_wait_all(&card->worker));
    card->device->ops->copy(card->device, LANE_COMPUTE, to, card->triangle);
    card->device->ops->zero(card->device, LANE_COMPUTE, card->triangle);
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
