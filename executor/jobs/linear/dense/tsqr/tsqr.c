/* TSQR's stream of row chunks, and its table. */
#include "jobs/linear/dense/tsqr/tsqr.h"

#include "backend/blas_memory.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/tsqr/from_gram.h"
#include "jobs/linear/dense/tsqr/row_set.h"

#include <errno.h>

/* Standard errors of more columns want blocks of solves with a triangle in memory. */
enum { MANY_ERRORS = 256 };
/* Threads meet, and a checkpoint is possible, after about this much input each. */
#define ROUND_BYTES (64 * MIB)

static int64_t round_chunks(const struct tsqr *tsqr)
{
    uint64_t chunk_bytes = bytes_mul3(tsqr->chunk_rows, tsqr->width, element_size(tsqr->job->type));
    int64_t workers = (int64_t)tsqr->system.reader.threads * tsqr->fit->nodes;
    int64_t eighth = tsqr->job->rows / tsqr->chunk_rows / workers / 8;
    return max64(1, min64(ROUND_BYTES / chunk_bytes, eighth));
}

int64_t tsqr_round_rows(const struct tsqr *tsqr)
{
    return round_chunks(tsqr) * tsqr->chunk_rows * tsqr->system.reader.threads;
}

enum activity tsqr_reading(const struct tsqr *tsqr)
{
    return tsqr->job->inputs->matrix.info.generated ? ACTIVITY_PARSE : ACTIVITY_DISK_WAIT;
}

static int read_rows(const struct tsqr *tsqr, int thread, int64_t row, struct view rows)
{
    const struct job *job = tsqr->job;
    TRY(reader_read_as(&tsqr->system.reader, thread, false, row, 0, view_cols(rows, 0, job->cols)));
    return reader_read_as(&tsqr->rhs_reader, thread, false, row, 0,
                          view_cols(rows, job->cols, tsqr->width - job->cols));
}

static int take_rows(struct tsqr *tsqr, int thread, struct share run, struct chunk_visitor visitor)
{
    struct view rows = view_rows(visitor.place(visitor.context, thread), 0, run.count);
    /* Reading is no wait while the other threads keep the cores busy. */
    enum activity before =
        meter_switch(!thread && tsqr->starved ? tsqr_reading(tsqr) : ACTIVITY_COMPUTE);
    int status = read_rows(tsqr, thread, run.first, rows);
    meter_switch(before);
    TRY(status);
    bool idle = !sem_trywait(&tsqr->cores);
    if (!thread)
        tsqr->starved = idle;
    while (!idle && sem_wait(&tsqr->cores) && errno == EINTR)
        continue;
    status = visitor.visit(visitor.context, thread, rows);
    sem_post(&tsqr->cores);
    return status;
}

static int take_chunk(struct tsqr *tsqr, int thread, int64_t row, int64_t end,
                      struct chunk_visitor visitor)
{
    for (struct share run; (run = row_set_gap(visitor.skipped, row, end)).count;
         row = run.first + run.count)
        TRY(take_rows(tsqr, thread, run, visitor));
    return STATUS_OK;
}

void tsqr_show_progress(const struct tsqr *tsqr, int64_t done, int64_t step)
{
    done = min64(done, tsqr->longest);
    meter_progress((double)done / (double)tsqr->longest, divide_up(done, step),
                   divide_up(tsqr->longest, step));
}

int tsqr_round(struct tsqr *tsqr, int64_t offset, struct chunk_visitor visitor)
{
    int status = STATUS_OK, threads = tsqr->system.reader.threads;
    int64_t step = tsqr->chunk_rows, done = min64(offset + tsqr_round_rows(tsqr), tsqr->longest);
    int64_t start = tsqr->share.first + offset,
            end = tsqr->share.first + min64(done, tsqr->share.count);
#pragma omp parallel for num_threads(threads) reduction(failure : status)
    for (int thread = 0; thread < threads; thread++)
        for (int64_t row = start + thread * step; row < end && !status; row += threads * step)
            status = take_chunk(tsqr, thread, row, min64(row + step, end), visitor);
    tsqr_show_progress(tsqr, done, step);
    return status;
}

void tsqr_share_cores(const struct tsqr *tsqr)
{
    struct device *cpu = tsqr->run->cpu;
    cpu->ops->set_threads(cpu, tsqr_choices(tsqr->fit)->working > 1 ? 1 : tsqr->fit->cpus);
}

/* B's rows are capped as A's are, and its columns get scales of their own. */
static int scale(struct tsqr *tsqr, int level, struct arena *arena)
{
    const struct job *job = tsqr->job;
    struct dense_system *system = &tsqr->system;
    struct scaling *scaling = &tsqr->rhs_scaling;
    struct source_operator rhs;
    int threads = (int)tsqr_choices(tsqr->fit)->threads;
    arena_phase(arena, "scale");
    system->band_rows = tsqr->chunk_rows * threads;
    system_take_scaling(system, job, threads, arena);
    *scaling = (struct scaling){
        job->rows, rhs_count(job),
        .col_scales = arena_keep(arena, IN_HOST, "scales of B", rhs_count(job) * sizeof(double))};
    tsqr->rhs_reader = reader_of(system->reader, job->inputs->target.source, scaling);
    source_operator_take(&rhs, &job->inputs->target.info, tsqr->rhs_reader, scaling,
                         (struct operator_choices){job->type, 1, .band_rows = system->band_rows},
                         arena);
    struct scaler scaler = scaler_take(&rhs.base, job->type, false, NULL, arena);
    if (!tsqr->run)
        return STATUS_OK;
    TRY(system_scale(system, level, tsqr->run));
    scaling_reset(scaling);
    scaling->capped = system->scaling.capped;
    scaling->capped_count = system->scaling.capped_count;
    scaling->level = level;
    source_operator_start(&rhs, tsqr->run);
    rhs.base.own_rows = system->matrix.base.own_rows;
    return level ? scaler_normalize(&scaler) : STATUS_OK;
}

static int lay_and_run(const struct job *job, const struct fit *fit, int *level, struct run *run,
                       struct arena *arena)
{
    struct tsqr tsqr = {
        .job = job, fit, run, job->cols + rhs_count(job), tsqr_choices(fit)->chunk_rows};
    int status = scale(&tsqr, *level, arena);
    if (status)
        return status;
    arena_phase(arena, "factor");
    tsqr.sketch = arena_keep_view(arena, IN_HOST, "sketch", double_of(job->type), FIT_SKETCH_ROWS,
                                  tsqr.width);
    tsqr.triangle = arena_keep_view(arena, IN_HOST, "R", job->type, tsqr.width, tsqr.width);
    int64_t working = tsqr_choices(fit)->working;
    blas_note_memory(arena,
                     (struct blas_calls){job->type, tsqr.chunk_rows, tsqr.width, tsqr.chunk_rows,
                                         working > 1 ? (int)working : fit->cpus, working > 1});
    if (run) {
        const struct source *matrix = job->inputs->matrix.source;
        tsqr.share = source_share(matrix, run->ranks);
        tsqr.longest = max64(matrix->info.share_rows, divide_up(job->rows, fit->nodes));
    }
    sem_init(&tsqr.cores, 0, (unsigned)working);
    status = (fit->sums_rows ? gram_reduce : tsqr_reduce)(&tsqr, arena);
    if (!status)
        status = (job->spec->params.has_rcond ? tsqr_solve_least_norm : tsqr_solve)(&tsqr, arena);
    *level = tsqr.system.scaling.level;
    sem_destroy(&tsqr.cores);
    json_decref(tsqr.saved_rows);
    return status;
}

static void layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    lay_and_run(job, fit, &(int){0}, NULL, arena);
}

static int run_tsqr(const struct job *job, const struct fit *fit, int *level, struct run *run)
{
    return lay_and_run(job, fit, level, run, run->arena);
}

bool tsqr_is_needed(const struct job *job)
{
    return job->spec->params.has_rcond || (regression_has_errors(job) && job->cols > MANY_ERRORS &&
                                           job->cols + rhs_count(job) <= TSQR_MOST_WIDTH);
}

/* A small problem is factored whole, which is a little more accurate. */
static bool applies(const struct job *job, const struct budget *budget)
{
    (void)budget;
    int64_t width = job->cols + rhs_count(job);
    return job->spec->job == JOB_QR && !job->spec->factors && !job_keeps_factors(job) &&
           width <= TSQR_MOST_WIDTH &&
           (tsqr_is_needed(job) || (job->rows / 8 >= width && bytes_mul(job->rows, width) > MIB));
}

const struct dense_method tsqr_method = {applies, tsqr_fit, layout, run_tsqr, NULL};
