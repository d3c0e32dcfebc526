/* TSQR's phases, the checkpoint of its triangle, and its table. */
#include "jobs/linear/dense/tsqr/tsqr.h"

#include "backend/blas_memory.h"
#include "base/json.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/panels/packing.h"
#include "jobs/linear/dense/tsqr/from_gram.h"

#include <string.h>

/* Standard errors of more columns want blocks of solves with a triangle in memory. */
enum { MANY_ERRORS = 256 };

enum activity tsqr_reading(const struct tsqr *tsqr)
{
    return tsqr->job->inputs->matrix.info.generated ? ACTIVITY_PARSE : ACTIVITY_DISK_WAIT;
}

int tsqr_store(const struct tsqr *tsqr, json_t *state)
{
    struct checkpoint_part part = {tsqr->triangle.data, packed_bytes(tsqr->triangle)};
    scaling_note(&tsqr->system.scaling, state);
    return checkpoint_save(tsqr->run->checkpoint, state, &part, 1);
}

int tsqr_load(struct tsqr *tsqr, const char *method, const json_t **state)
{
    struct checkpoint *checkpoint = tsqr->run->checkpoint;
    struct checkpoint_part part = {tsqr->triangle.data, packed_bytes(tsqr->triangle)};
    const json_t *found = checkpoint_state(checkpoint);
    if (found && strcmp(json_text_at(found, "method"), method))
        checkpoint_discard(checkpoint, "this memory allows a faster method than the checkpoint's");
    else if (found && !scaling_is_noted(&tsqr->system.scaling, found))
        checkpoint_discard(checkpoint, "the checkpoint is of the matrix under other scales");
    *state = checkpoint_state(checkpoint);
    return *state ? checkpoint_load(checkpoint, &part, 1) : STATUS_OK;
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

static int attempt(const struct job *job, const struct fit *fit, int *level, struct run *run,
                   struct arena *arena)
{
    struct tsqr tsqr = {
        .job = job, fit, run, job->cols + rhs_count(job), tsqr_choices(fit)->chunk_rows};
    TRY(scale(&tsqr, *level, arena));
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
    int status = (fit->sums_rows ? gram_reduce : tsqr_reduce)(&tsqr, arena);
    if (!status)
        status = (job->spec->params.has_rcond ? tsqr_solve_least_norm : tsqr_solve)(&tsqr, arena);
    if (status == STATUS_MUST_STOP) /* only solving gives it */
        status = tsqr_save(&tsqr, tsqr.longest);
    *level = tsqr.system.scaling.level;
    json_decref(tsqr.saved_rows);
    return status;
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

const struct dense_method tsqr_method = {applies, tsqr_fit, attempt, NULL};
