/* How TSQR spends a budget, and how long that takes. */
#include "base/sizes.h"
#include "jobs/linear/dense/tsqr/cards.h"
#include "jobs/linear/dense/tsqr/from_gram.h"

#include <math.h>
#include <stdio.h>

#define CHUNK_BYTES (2 * MIB)
#define CARD_STACK_BYTES (512 * MIB)
/* The ring goes on filling while cuSOLVER loads its kernels. */
#define CARD_RING_BYTES (2 * GIB)
#define LEAST_TILE_BYTES (256 * KIB)
#define TILE_BYTES (4 * MIB)
/* What geqrf takes for each column, however few the rows. */
#define CARD_COLUMN_SECONDS 3e-5
#define GRAM_EFFICIENCY 0.4
#define TILE_SECONDS 7e-5
/* What a disk could have read while its readers go from one round of requests to the next. */
#define TURNAROUND_BYTES (1.0 * MIB)
/* A chunk of a column-major file is one read for each column. */
#define COLUMN_READ_BYTES (256 * KIB)
/* From this width on, one triangle on OpenBLAS's threads is as fast as one for each core. */
enum { THREADED_WIDTH = 1024 };

static bool seeks(const struct job *job)
{
    return job->inputs->matrix.info.order == BY_COLUMNS && job->inputs->matrix.info.read_bytes;
}

static double seek_penalty(const struct job *job, int64_t rows)
{
    return seeks(job) ? 1 + SEEK_BYTES / (double)(rows * element_size(job->type)) : 1;
}

static void choose_stacks(const struct job *job, const struct budget *budget, struct fit *fit)
{
    int64_t width = job->cols + rhs_count(job), rows = job->rows / fit->nodes / fit->gpus;
    int64_t row_bytes = width * (int64_t)element_size(job->type);
    struct tsqr_choices *choices = tsqr_choices(fit);
    int64_t least = choices->card_rows;
    int64_t most = min64(max64(CARD_STACK_BYTES / row_bytes, 8 * width), rows / 4);
    job_grow_choice(job, fit, budget, &tsqr_choices(fit)->card_rows, least, max64(least, most));
    int64_t ring_rows = min64(CARD_RING_BYTES / row_bytes, rows - rows / 4);
    job_grow_choice(job, fit, budget, &tsqr_choices(fit)->card_chunks, 1,
                    max64(1, ring_rows / choices->card_rows));
    int64_t share = choices->card_rows * row_bytes / choices->threads;
    job_grow_choice(job, fit, budget, &tsqr_choices(fit)->tile_bytes, LEAST_TILE_BYTES,
                    max64(LEAST_TILE_BYTES, min64(TILE_BYTES, share)));
}

static void choose(const struct job *job, const struct budget *budget, struct fit *fit)
{
    struct tsqr_choices *choices = tsqr_choices(fit);
    int64_t width = job->cols + rhs_count(job);
    int64_t size = (int64_t)element_size(job->type), rows = job->rows / fit->nodes;
    /* Triangles merge through a chunk, so it is at least as tall as they are. */
    int64_t least = round_up(max64(width, CHUNK_BYTES / 4 / (width * size)), 32);
    int64_t most = max64(CHUNK_BYTES / (width * size), 4 * width);
    if (seeks(job))
        most = max64(most, COLUMN_READ_BYTES / size);
    /* With two threads for each core, one reads while the other computes. */
    int64_t wanted = (int64_t)fit->cpus * (job->inputs->matrix.info.read_bytes ? 2 : 1);
    if (fit->gpus && job->inputs->matrix.info.read_bytes)
        wanted = max64(fit->cpus, CARD_READERS);
    choices->chunk_rows = choices->card_rows = least;
    choices->working = 1;
    choices->card_chunks = 1;
    choices->tile_bytes = LEAST_TILE_BYTES;
    wanted = max64(1, min64(wanted, rows / (8 * least)));
    for (int64_t threads = wanted; threads; threads /= 2) {
        bool threaded = !fit->gpus && threads < fit->cpus && width >= THREADED_WIDTH;
        choices->threads = threaded ? min64(threads, 2) : threads;
        choices->working = threaded ? 1 : min64(threads, fit->cpus);
        if (job_fits(job, fit, budget))
            break;
    }
    if (fit->gpus)
        choose_stacks(job, budget, fit);
    most = min64(most, rows / (8 * choices->threads));
    job_grow_choice(job, fit, budget, &tsqr_choices(fit)->chunk_rows, least, max64(least, most));
    choices->chunk_rows = choices->chunk_rows / 32 * 32;
}

static double absorb_seconds(const struct job *job, const struct budget *budget,
                             const struct fit *fit)
{
    double width = (double)(job->cols + rhs_count(job)), rate = dense_gemm_rate(budget, job->type);
    if (fit->gpus) {
        double rows = (double)tsqr_choices(fit)->card_rows;
        return fit->flops * (rows + width) / rows / (rate * 0.63 * width / (width + 2500)) +
               (double)job->rows / rows / fit->gpus * width * CARD_COLUMN_SECONDS;
    }
    double working = (double)tsqr_choices(fit)->working;
    double cores = working == 1 && width >= THREADED_WIDTH ? sqrt(fit->cpus) : working;
    return fit->flops / (rate / fit->cpus * cores * 0.6 * width / (width + 100));
}

void tsqr_fit(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct rates *rates = &budget->rates;
    const struct matrix_info *info = &job->inputs->matrix.info;
    fit->shares_rows = true;
    fit->sums_rows = gram_serves(job, budget);
    choose(job, fit->sums_rows ? &(struct budget){0} : budget, fit);
    int64_t chunk_rows = tsqr_choices(fit)->chunk_rows, working = tsqr_choices(fit)->working;
    double width = (double)(job->cols + rhs_count(job)), size = (double)element_size(job->type);
    fit->flops = 2 * (double)job->rows * width * width * (element_is_complex(job->type) ? 4 : 1);
    if (fit->sums_rows) {
        fit->chunks = 1;
        fit->seconds = fit->flops / (GRAM_EFFICIENCY * rates->core_flops * fit->cpus);
        snprintf(fit->method, sizeof fit->method,
                 "R from the Gram matrix in doubled precision, in one pass");
        return;
    }
    int64_t step = fit->gpus ? tsqr_choices(fit)->card_rows : chunk_rows;
    fit->chunks = divide_up(job->rows, step);

    double reading = (double)info->read_bytes / rates->input_read_bytes;
    double filling = info->read_cpu_seconds / (double)working +
                     dense_memory_pass_seconds(job, budget, (int)working) *
                         (info->order == BY_ROWS && !fit->gpus ? 1 + TRANSPOSING_PASSES : 1);
    double disk = reading * seek_penalty(job, step);
    if (fit->gpus)
        disk *= 1 + TURNAROUND_BYTES /
                        (double)(tsqr_choices(fit)->threads * tsqr_choices(fit)->tile_bytes);
    double passes = dense_refining_passes(job) / 2;
    double disk_again = passes * reading * seek_penalty(job, chunk_rows);
    double absorbing = absorb_seconds(job, budget, fit);
    double copying = fit->gpus ? (double)job->rows * width * size *
                                     fmax(1 / rates->link_bytes,
                                          TILE_SECONDS / (double)tsqr_choices(fit)->tile_bytes)
                               : 0;
    double work = fit->gpus ? fmax(filling, fmax(absorbing, copying)) : filling + absorbing;
    double checking =
        passes * (filling + 12 * fit->flops * (double)rhs_count(job) * (double)job->cols /
                                (width * width) / ((double)working * rates->core_flops));
    bool overlaps = tsqr_choices(fit)->threads > 1;
    double busy = work + checking,
           total = overlaps
                       ? (fit->gpus ? hypot(work, disk) : fmax(work, disk)) + checking + disk_again
                       : busy + disk + disk_again;
    fit->disk_bytes = (1 + passes) * (double)info->read_bytes / fit->nodes;
    fit->link_bytes = fit->gpus ? (double)job->rows * width * size / fit->nodes : 0;
    fit->network_bytes = fit->nodes > 1 ? 2 * width * width * size : 0;
    fit->seconds = total / fit->nodes;
    fit->disk_seconds = (total - busy) / fit->nodes;
    snprintf(fit->method, sizeof fit->method, "streaming QR, %jd chunks of %jd rows",
             (intmax_t)fit->chunks, (intmax_t)step);
}
