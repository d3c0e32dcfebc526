/* The search for the fastest blocking within a budget. */
#include "jobs/multilogreg/fit.h"

#include "base/sizes.h"

#include <math.h>

enum { MOST_GPU_READERS = 8, LEAST_BLOCK_ROWS = 64 };

/* Multiply-adds in a pass that are worth waking another thread for. */
#define WORK_PER_THREAD 1e6

/* A card needs enough rows at once to fill it; a core, enough for an efficient read. */
static int64_t best_block_rows(const struct job *job, const struct shape *shape, int gpus)
{
    if (gpus) {
        double bytes = shape->sparse ? 32 * MIB : 128 * MIB;
        return (int64_t)fmax(
            1, fmin(bytes / shape_row_bytes(shape), 240 * MIB / shape_line_bytes(shape)));
    }
    int64_t rows = max64((int64_t)(MIB / shape_row_bytes(shape)), LEAST_BLOCK_ROWS);
    return job->spec->coefficients.present ? min64(rows, shape_cpu_tile_rows(shape)) : rows;
}

/* Every thread, or card, gets the same number of blocks. */
static void deal(const struct shape *shape, struct fit *fit, int64_t threads, int64_t most_rows)
{
    int64_t blocks = round_up(divide_up(shape->rows, most_rows), fit->gpus ? fit->gpus : threads);
    blocking(fit)->block_rows = divide_up(shape->rows, blocks);
    blocking(fit)->threads = min64(threads, blocks);
}

/* Shrinks the blocks, then the thread count, then the blocks again. Returns whether it fits. */
static bool fit_streaming(const struct job *job, const struct budget *budget, int shortening,
                          struct fit *fit)
{
    struct shape shape = blocking_share(job, fit);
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
            rows > 1 &&
            (double)rows * (shape_row_bytes(&shape) + shape_line_bytes(&shape)) > 256 * KIB;
        if (long_blocks && (threads == 1 || (!fit->gpus && rows > best / 4)))
            rows /= 2;
        else if (threads > 1)
            threads = threads * 3 / 4;
        else
            return false;
    }
}

/* Returns whether all that was wanted fits. A larger pool also needs a larger index, on the host.
 */
static bool grow_pool(const struct job *job, const struct budget *budget, struct fit *fit,
                      bool on_host, uint64_t wanted)
{
    int64_t room = (int64_t)(on_host ? budget->host_bytes : budget->device_bytes);
    int64_t step = on_host ? 256 * KIB : 2 * MIB;
    int64_t *bytes = on_host ? &blocking(fit)->host_bytes : &blocking(fit)->device_bytes;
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
    struct shape shape = blocking_share(job, fit);
    uint64_t left = blocking_whole_bytes(&shape, fit, 1);
    if (fit->gpus) {
        if (grow_pool(job, budget, fit, false, blocking_whole_bytes(&shape, fit, fit->gpus)))
            return;
        /* The end of each card's pool may be too short for a block. */
        uint64_t block = (uint64_t)((double)blocking(fit)->block_rows * shape_row_bytes(&shape));
        left -= min64(left, fit->gpus * max64(0, blocking(fit)->device_bytes - block));
    }
    if (grow_pool(job, budget, fit, true, left))
        return;
    /* Labels go first: for each byte, they cost more to read or generate than rows do. */
    blocking(fit)->host_bytes = 0;
    job_grow_choice(job, fit, budget, &blocking(fit)->holds_labels, 0, 1);
    grow_pool(job, budget, fit, true, left);
}

static bool fit_blocks(const struct job *job, const struct budget *budget, int shortening,
                       struct fit *fit)
{
    *fit = (struct fit){
        .cpus = budget->cpus, .gpus = budget->gpus, .nodes = budget->nodes, .shares_rows = true};
    bool fits = fit_streaming(job, budget, shortening, fit);
    if (fits && !job->spec->coefficients.present)
        hold_rows(job, budget, fit);
    cost_estimate(job, &budget->rates, fit);
    return fits;
}

/* A card's blocks are large, and shorter ones leave room for more readers and for more of X. */
void blocking_fit(const struct job *job, const struct budget *budget, struct fit *fit)
{
    fit_blocks(job, budget, 1, fit);
    for (int shortening = 2; budget->gpus && shortening <= 16; shortening *= 2) {
        struct fit shorter;
        if (fit_blocks(job, budget, shortening, &shorter) && shorter.seconds < fit->seconds)
            *fit = shorter;
    }
}
