#include "jobs/multilogreg/cut.h"

#include "base/sizes.h"
#include "jobs/multilogreg/tile.h"

#include <math.h>

enum { MOST_GPU_READERS = 8, LEAST_BLOCK_ROWS = 64, MOST_TILE_ROWS = 2048 };

/* Multiply-adds in a pass that are worth waking another thread for. */
#define WORK_PER_THREAD 1e6

struct shape shape_of(const struct job *job)
{
    return *(const struct shape *)job->model;
}

struct shape cut_share(const struct job *job, const struct fit *fit)
{
    struct shape shape = shape_of(job);
    if (fit->nodes <= 1)
        return shape;
    const struct matrix_info *info = &job->inputs->matrix.info;
    if (info->share_rows) {
        shape.rows = info->share_rows;
        shape.nnz = info->share_nnz;
        return shape;
    }
    double mean_nnz = (double)shape.nnz / (double)shape.rows;
    shape.rows = divide_up(shape.rows, fit->nodes);
    shape.nnz = shape.sparse ? (int64_t)(1.02 * mean_nnz * (double)shape.rows) + shape.max_row_nnz
                             : shape.rows * shape.features;
    return shape;
}

static double line_bytes(const struct shape *shape)
{
    return (double)(shape->stride * element_size(shape->type));
}

static double row_bytes(const struct shape *shape)
{
    double entry = (double)(element_size(shape->type) + (shape->sparse ? sizeof(int32_t) : 0));
    return entry * (double)shape->nnz / (double)shape->rows + (shape->sparse ? 12 : 4);
}

static int64_t cpu_tile_rows(const struct shape *shape)
{
    int64_t rows = (int64_t)((shape->sparse ? 512 * KIB : 2 * MIB) / line_bytes(shape));
    return min64(max64(rows, 8), shape->sparse ? MOST_TILE_ROWS : TILE_WIDEST_PRODUCT);
}

int64_t cut_tile_rows(const struct shape *shape, const struct fit *fit)
{
    int64_t block_rows = fit->choices[CUT_BLOCK_ROWS];
    if (fit->gpus && shape->sparse)
        return block_rows;
    if (fit->gpus) {
        double room = fmin((double)fit->choices[CUT_DEVICE_BYTES] / 64, 128 * MIB);
        return max64(block_rows, (int64_t)(room / line_bytes(shape)));
    }
    return divide_up(block_rows, divide_up(block_rows, cpu_tile_rows(shape)));
}

/* A card needs enough rows at once to fill it; a core, enough for an efficient read. */
static int64_t best_block_rows(const struct job *job, const struct shape *shape, int gpus)
{
    if (gpus) {
        double bytes = shape->sparse ? 32 * MIB : 128 * MIB;
        return (int64_t)fmax(1, fmin(bytes / row_bytes(shape), 240 * MIB / line_bytes(shape)));
    }
    int64_t rows = max64((int64_t)(MIB / row_bytes(shape)), LEAST_BLOCK_ROWS);
    return job->spec->coefficients.present ? min64(rows, cpu_tile_rows(shape)) : rows;
}

/* Every thread, or card, gets the same number of blocks. */
static void deal(const struct shape *shape, struct fit *fit, int64_t threads, int64_t most_rows)
{
    int64_t blocks = round_up(divide_up(shape->rows, most_rows), fit->gpus ? fit->gpus : threads);
    fit->choices[CUT_BLOCK_ROWS] = divide_up(shape->rows, blocks);
    fit->choices[CUT_THREADS] = min64(threads, blocks);
}

/* Gives up long blocks, then threads, then all but single rows. Returns whether it fits. */
static bool fit_streaming(const struct job *job, const struct budget *budget, int shortening,
                          struct fit *fit)
{
    struct shape shape = cut_share(job, fit);
    double work = (double)(shape.nnz + 8 * shape.rows) * (double)shape.stride;
    int64_t threads = (int64_t)fmin(fit->cpus, 1 + work / WORK_PER_THREAD);
    if (fit->gpus)
        threads = min64(threads, MOST_GPU_READERS);
    int64_t best =
        divide_up(min64(best_block_rows(job, &shape, fit->gpus), shape.rows), shortening);
    for (int64_t rows = best;;) {
        deal(&shape, fit, threads, rows);
        if (job_fits(job, fit, budget))
            return true;
        bool long_blocks =
            rows > 1 && (double)rows * (row_bytes(&shape) + line_bytes(&shape)) > 256 * KIB;
        if (long_blocks && (threads == 1 || (!fit->gpus && rows > best / 4)))
            rows /= 2;
        else if (threads > 1)
            threads = threads * 3 / 4;
        else
            return false;
    }
}

uint64_t cut_whole_bytes(const struct shape *shape, const struct fit *fit, int parts)
{
    int64_t blocks = divide_up(shape->rows, fit->choices[CUT_BLOCK_ROWS]);
    double share = (double)divide_up(blocks, parts) / (double)blocks * (parts > 1 ? 1.02 : 1);
    double padding = 2 * (double)chunk_bytes(shape, 1, 1) * (double)blocks;
    return (uint64_t)fmin(share * ((double)shape->rows * row_bytes(shape) + padding),
                          (double)BYTES_TOO_MANY);
}

/* Returns whether all that was wanted fits. The pool's index grows with it, on the host. */
static bool grow_pool(const struct job *job, const struct budget *budget, struct fit *fit, int pool,
                      uint64_t wanted)
{
    bool on_host = pool == CUT_HOST_BYTES;
    int64_t room = (int64_t)(on_host ? budget->host_bytes : budget->device_bytes);
    int64_t step = on_host ? 256 * KIB : 2 * MIB, *bytes = &fit->choices[pool];
    for (*bytes = min64(wanted, room); *bytes > 0;) {
        struct arena arena;
        arena_init_counting(&arena, fit->gpus > 0);
        job->kind->layout(job, fit, &arena);
        int64_t excess = (int64_t)arena.peak[on_host ? SPACE_HOST : SPACE_DEVICE] - room;
        if (excess <= 0 && arena.peak[SPACE_HOST] <= budget->host_bytes)
            break;
        *bytes = max64(0, (excess > 0 ? *bytes - excess : *bytes / 2) / step * step);
    }
    return *bytes == (int64_t)wanted;
}

static void hold_rows(const struct job *job, const struct budget *budget, struct fit *fit)
{
    struct shape shape = cut_share(job, fit);
    uint64_t left = cut_whole_bytes(&shape, fit, 1);
    if (fit->gpus) {
        if (grow_pool(job, budget, fit, CUT_DEVICE_BYTES, cut_whole_bytes(&shape, fit, fit->gpus)))
            return;
        /* The end of each card's pool may be too short for a block. */
        uint64_t block = (uint64_t)((double)fit->choices[CUT_BLOCK_ROWS] * row_bytes(&shape));
        left -= min64(left, fit->gpus * max64(0, fit->choices[CUT_DEVICE_BYTES] - block));
    }
    if (grow_pool(job, budget, fit, CUT_HOST_BYTES, left))
        return;
    /* For their size, labels cost far more to come by again than rows do. */
    fit->choices[CUT_HOST_BYTES] = 0;
    job_grow_choice(job, fit, budget, &fit->choices[CUT_HOLDS_LABELS], 0, 1);
    grow_pool(job, budget, fit, CUT_HOST_BYTES, left);
}

static bool fit_blocks(const struct job *job, const struct budget *budget, int shortening,
                       struct fit *fit)
{
    *fit = (struct fit){
        .cpus = budget->cpus, .gpus = budget->gpus, .nodes = budget->nodes, .shares_rows = true};
    bool fits = fit_streaming(job, budget, shortening, fit);
    if (fits && !job->spec->coefficients.present)
        hold_rows(job, budget, fit);
    cut_estimate(job, &budget->rates, fit);
    return fits;
}

/* A card's blocks are large, and shorter ones leave room for more readers and for more of X. */
void cut_fit(const struct job *job, const struct budget *budget, struct fit *fit)
{
    fit_blocks(job, budget, 1, fit);
    for (int shortening = 2; budget->gpus && shortening <= 16; shortening *= 2) {
        struct fit shorter;
        if (fit_blocks(job, budget, shortening, &shorter) && shorter.seconds < fit->seconds)
            *fit = shorter;
    }
}
