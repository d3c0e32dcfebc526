/* The tall method's stream of row chunks, and its table. */
#include "jobs/linear/dense/tsqr/tsqr.h"

#include "backend/blas_memory.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/tsqr/row_set.h"

#include <errno.h>

enum { MOST_WIDTH = 32768 };
/* Threads meet, and a checkpoint is possible, after about this much input each. */
#define ROUND_BYTES (64 * MIB)

static int64_t round_chunks(const struct tall *tall)
{
    uint64_t chunk_bytes = bytes_mul3(tall->chunk_rows, tall->width, element_size(tall->job->type));
    int64_t workers = (int64_t)tall->reader.threads * tall->fit->nodes;
    int64_t eighth = tall->job->rows / tall->chunk_rows / workers / 8;
    return max64(1, min64(ROUND_BYTES / chunk_bytes, eighth));
}

int64_t tall_round_rows(const struct tall *tall)
{
    return round_chunks(tall) * tall->chunk_rows * tall->reader.threads;
}

enum activity tall_reading(const struct tall *tall)
{
    return tall->job->inputs->matrix.info.generated ? ACTIVITY_PARSE : ACTIVITY_DISK_WAIT;
}

static int read_rows(const struct tall *tall, int thread, int64_t row, struct view rows)
{
    const struct job *job = tall->job;
    TRY(reader_read_as(&tall->reader, thread, job->inputs->matrix.source, false, row, 0,
                       view_cols(rows, 0, job->cols)));
    return reader_read_as(&tall->reader, thread, job->inputs->target.source, false, row, 0,
                          view_cols(rows, job->cols, tall->width - job->cols));
}

static int take_rows(struct tall *tall, int thread, struct share run, struct chunk_visitor visitor)
{
    struct view rows = view_rows(visitor.place(visitor.context, thread), 0, run.count);
    /* Reading is no wait while the other threads keep the cores busy. */
    enum activity before =
        meter_switch(!thread && tall->starved ? tall_reading(tall) : ACTIVITY_COMPUTE);
    int status = read_rows(tall, thread, run.first, rows);
    meter_switch(before);
    TRY(status);
    bool idle = !sem_trywait(&tall->cores);
    if (!thread)
        tall->starved = idle;
    while (!idle && sem_wait(&tall->cores) && errno == EINTR)
        continue;
    status = visitor.visit(visitor.context, thread, rows);
    sem_post(&tall->cores);
    return status;
}

static int take_chunk(struct tall *tall, int thread, int64_t row, int64_t end,
                      struct chunk_visitor visitor)
{
    for (struct share run; (run = row_set_gap(visitor.skipped, row, end)).count;
         row = run.first + run.count)
        TRY(take_rows(tall, thread, run, visitor));
    return STATUS_OK;
}

void tall_show_progress(const struct tall *tall, int64_t done, int64_t step)
{
    done = min64(done, tall->longest);
    meter_progress((double)done / (double)tall->longest, divide_up(done, step),
                   divide_up(tall->longest, step));
}

int tall_round(struct tall *tall, int64_t offset, struct chunk_visitor visitor)
{
    int status = STATUS_OK, threads = tall->reader.threads;
    int64_t step = tall->chunk_rows, done = min64(offset + tall_round_rows(tall), tall->longest);
    int64_t start = tall->share.first + offset,
            end = tall->share.first + min64(done, tall->share.count);
#pragma omp parallel for num_threads(threads) reduction(failure : status)
    for (int thread = 0; thread < threads; thread++)
        for (int64_t row = start + thread * step; row < end && !status; row += threads * step)
            status = take_chunk(tall, thread, row, min64(row + step, end), visitor);
    tall_show_progress(tall, done, step);
    return status;
}

void tall_share_cores(const struct tall *tall)
{
    struct device *cpu = tall->run->cpu;
    cpu->ops->set_threads(cpu, tall->fit->choices[CHOICE_WORKING] > 1 ? 1 : tall->fit->cpus);
}

static int lay_and_run(const struct job *job, const struct fit *fit, struct run *run,
                       struct arena *arena)
{
    struct tall tall = {job,
                        fit,
                        run,
                        job->cols + side_count(job),
                        fit->choices[CHOICE_CHUNK_ROWS],
                        .triangle = {0}};
    arena_phase(arena, "factor");
    tall.reader = reader_layout((int)fit->choices[CHOICE_THREADS], arena);
    tall.triangle = arena_keep_view(arena, IN_HOST, "R", job->type, tall.width, tall.width);
    int64_t working = fit->choices[CHOICE_WORKING];
    blas_note_memory(arena,
                     (struct blas_calls){job->type, tall.chunk_rows, tall.width, tall.chunk_rows,
                                         working > 1 ? (int)working : fit->cpus, working > 1});
    if (run) {
        const struct source *matrix = job->inputs->matrix.source;
        tall.share = source_share(matrix, run->ranks);
        tall.longest = max64(matrix->info.share_rows, divide_up(job->rows, fit->nodes));
    }
    sem_init(&tall.cores, 0, (unsigned)working);
    int status = tall_reduce(&tall, arena);
    if (!status)
        status = tall_solve(&tall, arena);
    sem_destroy(&tall.cores);
    json_decref(tall.saved_rows);
    return status;
}

static void layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    lay_and_run(job, fit, NULL, arena);
}

static int run_tall(const struct job *job, const struct fit *fit, struct run *run)
{
    return lay_and_run(job, fit, run, run->arena);
}

/* A small problem is factored whole, which is a little more accurate. */
static bool applies(const struct job *job, const struct budget *budget)
{
    (void)budget;
    int64_t width = job->cols + side_count(job);
    return job->spec->job == JOB_QR && !job->spec->factors && !model_of(job)->keeps &&
           width <= MOST_WIDTH && job->rows / 8 >= width && bytes_mul(job->rows, width) > MIB;
}

const struct dense_method tall_method = {applies, tall_fit, layout, run_tall};
