/* A pass's buffers, and its engines. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/data/blocking.h"
#include "jobs/multilogreg/objective/pass.h"

enum { CACHE_LINE = 64 };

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
                                      shape->type == REAL32 ? 2 * shape_model_bytes(shape) : 0);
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
    int place = IN_DEVICE + card, lanes = pass->lanes, each = 1 + curvature;
    struct parts sums = take_parts(arena, place, "gradient", lanes,
                                   bytes_add(shape_model_bytes(shape), sizeof(struct totals)));
    struct parts models =
        take_parts(arena, place, "weights", lanes * each, shape_model_bytes(shape));
    struct parts scores = take_parts(arena, place, "scores of a chunk", lanes * each,
                                     pass->tile_rows * shape->stride * element_size(shape->type));
    struct parts transposed = take_parts(arena, place, "a chunk by columns", lanes,
                                         gpu_transposed_bytes(shape, reader->block_nnz));
    pass->cards[card].slots =
        arena_take(arena, place, "chunks being copied", bytes_mul(2, reader->slot_bytes));
    for (int lane = 0; !arena->counting && !arena->status && lane < lanes; lane++)
        pass->engines[card * lanes + lane].work = (struct tile_work){
            .lane = lane ? LANE_URGENT : LANE_COMPUTE,
            .weights = part(models, lane * each),
            .direction = part(models, lane * each + curvature),
            .scores = part(scores, lane * each),
            .slopes = part(scores, lane * each + curvature),
            .gradient = part(sums, lane),
            .totals = (struct totals *)((char *)part(sums, lane) + shape_model_bytes(shape)),
            .transposed = part(transposed, lane)};
}

void pass_take(struct pass *pass, struct rows *rows, const struct fit *fit,
               const struct spec_params *params, struct arena *arena)
{
    const struct shape *shape = &rows->reader.shape;
    int lanes = shape->sparse ? 1 : 2, count = fit->gpus ? fit->gpus * lanes : rows->threads;
    *pass = (struct pass){.rows = rows, .engine_count = count, .lanes = lanes};
    bool curvature = params->solver == SOLVER_TRON;
    pass->sums_in_place = shape->lean && shape->type == REAL64 && !fit->gpus;
    pass->reads_in_place = pass->sums_in_place && params->icpt != 2;
    pass->tile_rows = blocking_tile_rows(shape, fit);
    pass->engines = arena_take(arena, IN_HOST, "engines", count * sizeof(struct engine));
    struct parts models = take_parts(arena, IN_PINNED, "weights", 1 + curvature,
                                     pass->reads_in_place ? shape->stride * sizeof(double)
                                                          : shape_model_bytes(shape));
    pass->weights = part(models, 0);
    pass->direction = part(models, curvature);
    /* The totals follow each gradient, so that one operation zeroes or copies both. */
    struct parts sums = take_parts(arena, IN_PINNED, "gradients", count - pass->sums_in_place,
                                   bytes_add(shape_model_bytes(shape), sizeof(struct totals)));
    bool real = !arena->counting && !arena->status;
    if (real && pass->sums_in_place)
        pass->engines[0].totals = &pass->first_totals;
    for (int i = pass->sums_in_place; real && i < count; i++) {
        char *own = part(sums, i - pass->sums_in_place);
        pass->engines[i].gradient = own;
        pass->engines[i].totals = (struct totals *)(own + shape_model_bytes(shape));
    }
    for (int card = 0; card < fit->gpus; card++)
        take_card(pass, card, curvature, arena);
    if (!fit->gpus)
        take_threads(pass, curvature, arena);
}

int pass_start(struct pass *pass, struct run *run, const struct survey *survey)
{
    const struct shape *shape = &pass->rows->reader.shape;
    pass->survey = survey;
    for (int i = 0; i < pass->engine_count; i++) {
        struct engine *engine = &pass->engines[i];
        engine->work.shape = *shape;
        engine->device = pass->rows->gpus ? run->devices[i / pass->lanes] : run->cpu;
        const struct kernels *by_type = pass->rows->gpus
                                            ? backend_symbol(engine->device, "multilogreg_kernels")
                                            : instruction_set_for(shape)->by_type;
        if (!by_type)
            return fail(STATUS_SYSTEM, "the GPU module has no MultiLogReg kernels; rebuild it");
        engine->kernels = &by_type[shape->type];
    }
    for (int card = 0; card < pass->rows->gpus; card++)
        pthread_mutex_init(&pass->cards[card].queueing, NULL);
    return STATUS_OK;
}
