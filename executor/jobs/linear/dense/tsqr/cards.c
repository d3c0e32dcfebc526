#include "jobs/linear/dense/tsqr/cards.h"

#include "base/sizes.h"
#include "base/status.h"

void cards_layout(struct cards *cards, const struct tall *tall, struct arena *arena)
{
    const struct job *job = tall->job;
    const int64_t *choices = tall->fit->choices;
    int64_t width = tall->width, height = round_up(width + choices[CHOICE_CARD_ROWS], 32);
    cards->tall = tall;
    if (!tall->fit->gpus)
        return;
    cards->uploader = upload_layout(tall->reader, choices[CHOICE_TILE_BYTES], false, arena);
    for (int gpu = 0; gpu < tall->fit->gpus; gpu++) {
        struct card *card = &cards->each[gpu];
        card->stacks = arena_take_view(arena, IN_DEVICE + gpu, "stacks of rows", job->type, height,
                                       choices[CHOICE_CARD_STACKS] * width);
        card->work = backend_take_workspace(arena, gpu, job->type, height, width);
    }
}

/* A worker's task `ticket` uses this stack. */
static struct view stack_of(const struct card *card, int64_t ticket, int64_t rows)
{
    int64_t width = card->triangle.cols;
    return view_block(card->stacks, 0, ticket * width % card->stacks.cols, width + rows, width);
}

static int absorb(void *context, int64_t ticket, int64_t rows)
{
    struct card *card = context;
    struct device *device = card->device;
    struct view stack = stack_of(card, ticket, rows), top = view_rows(stack, 0, stack.cols);
    device->ops->copy(device, LANE_COMPUTE, top, card->triangle);
    card->triangle.data = top.data;
    device->ops->qr_absorb(device, LANE_COMPUTE, stack, card->work);
    return device->ops->wait(device, device->ops->record(device, LANE_COMPUTE));
}

int cards_start(struct cards *cards)
{
    const struct tall *tall = cards->tall;
    for (int gpu = 0; gpu < tall->fit->gpus; gpu++) {
        struct card *card = &cards->each[gpu];
        card->device = tall->run->devices[gpu];
        card->triangle = view_block(card->stacks, 0, 0, tall->width, tall->width);
        card->device->ops->zero(card->device, LANE_COMPUTE, card->triangle);
        TRY(worker_start(&card->worker));
        card->worker.waiting = ACTIVITY_COMPUTE;
    }
    return STATUS_OK;
}

static int upload_rows(const struct cards *cards, int64_t row, struct device *device,
                       struct view to)
{
    const struct job *job = cards->tall->job;
    TRY(upload_block(&cards->uploader, job->inputs->matrix.source, false, row, 0, device,
                     view_cols(to, 0, job->cols)));
    return upload_block(&cards->uploader, job->inputs->target.source, false, row, 0, device,
                        view_cols(to, job->cols, to.cols - job->cols));
}

int cards_absorb(struct cards *cards, struct share rows)
{
    const struct tall *tall = cards->tall;
    struct card *card = &cards->each[cards->turn++ % tall->fit->gpus];
    int64_t ticket = card->worker.submitted + 1;
    TRY(worker_wait(&card->worker, ticket - tall->fit->choices[CHOICE_CARD_STACKS]));
    struct view to = view_rows(stack_of(card, ticket, rows.count), tall->width, rows.count);
    enum activity before = meter_switch(tall_reading(tall));
    int status = upload_rows(cards, rows.first, card->device, to);
    meter_switch(before);
    TRY(status);
    worker_submit(&card->worker, (struct worker_task){absorb, card, ticket, rows.count});
    return STATUS_OK;
}

int cards_collect(struct cards *cards, int gpu, struct view to)
{
    struct card *card = &cards->each[gpu];
    TRY(worker_wait_all(&card->worker));
    card->device->ops->copy(card->device, LANE_COMPUTE, to, card->triangle);
    card->device->ops->zero(card->device, LANE_COMPUTE, card->triangle);
    return card->device->ops->finish(card->device);
}

void cards_stop(struct cards *cards)
{
    for (struct card *card = cards->each; card < cards->each + MAX_DEVICES && card->device;
         card++) {
        worker_stop(&card->worker);
        card->device->ops->finish(card->device);
    }
}
