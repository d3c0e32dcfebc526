/* The least-norm solution of a wide matrix, a chunk of its columns at a time. TSQR of the adjoint
 * gives R, and x = A^H (R^H R)^-1 b, which is as accurate as with Q (Paige, 1973). */
#include "backend/blas_memory.h"
#include "base/json.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/tsqr/tsqr.h"

#define METHOD "columns"
#define CHUNK_BYTES (4 * MIB)
/* A chunk of a row-major file is one read for each row. */
#define ROW_READ_BYTES (256 * KIB)
enum { BLOCK = 16 }; /* right-hand sides in one pass */
/* Past this, a sketch would be most of the memory. Every solution is then refined instead. */
enum { MOST_SKETCHED_COLS = 1 << 19, REFINING_PASSES = 6 };

struct column_choices {
    int64_t chunk_cols;
};
FIT_CHOICES(column_choices)

struct column_stream {
    struct tsqr tsqr;
    struct view stack;   /* R, and below it a chunk of the adjoint */
    struct view weights; /* (R^H R)^-1 b */
    struct workspace work;
    int64_t done; /* columns */
};

static int read_chunk(const struct column_stream *self, int64_t first, struct view *chunk)
{
    const struct job *job = self->tsqr.job;
    int64_t step = self->stack.rows - job->rows;
    *chunk = view_rows(self->stack, job->rows, min64(step, job->cols - first));
    meter_progress((double)first / (double)job->cols, first / step + 1, divide_up(job->cols, step));
    enum activity before = meter_switch(ACTIVITY_DISK_WAIT);
    int status = reader_read(&self->tsqr.system.reader, true, first, 0, *chunk);
    meter_switch(before);
    return status;
}

static int save(const struct column_stream *self)
{
    view_copy(self->tsqr.triangle, view_rows(self->stack, 0, self->tsqr.job->rows));
    return tsqr_store(&self->tsqr,
                      json_pack("{sI ss}", "progress", (json_int_t)self->done, "method", METHOD));
}

static int reduce(struct column_stream *self, const struct fit *fit)
{
    struct dense_system *system = &self->tsqr.system;
    struct device *cpu = self->tsqr.run->cpu;
    int64_t order = self->tsqr.job->rows;
    meter_phase("factor");
    const json_t *state;
    TRY(tsqr_load(&self->tsqr, METHOD, &state));
    self->done = json_integer_at(state, "progress");
    view_copy(view_rows(self->stack, 0, order), self->tsqr.triangle);
    cpu->ops->set_threads(cpu, dense_threads(self->tsqr.job, fit));
    for (struct view chunk; self->done < self->tsqr.job->cols;) {
        TRY(read_chunk(self, self->done, &chunk));
        if (!system->has_own_summary)
            summary_add(&system->summary, true, self->done, 0, chunk, system->reader.threads);
        cpu->ops->qr_absorb(cpu, LANE_COMPUTE, view_rows(self->stack, 0, order + chunk.rows),
                            self->work);
        self->done += chunk.rows;
        meter_count(COUNT_FLOPS, fit->flops * (double)chunk.rows / (double)self->tsqr.job->cols);
        if (checkpoint_due(self->tsqr.run->checkpoint,
                           fit->seconds * (double)order / (double)self->tsqr.job->cols))
            TRY(save(self));
    }
    view_copy(self->tsqr.triangle, view_rows(self->stack, 0, order));
    return STATUS_OK;
}

/* The solver asks for R alone, or for the whole solution. */
static int apply(void *context, enum part part, enum transform op, struct view block)
{
    const struct column_stream *self = context;
    struct device *cpu = self->tsqr.run->cpu;
    struct view top = view_rows(block, 0, self->tsqr.job->rows), chunk;
    tsqr_apply_triangle(context, PART_UPPER, op, top);
    if (part == PART_UPPER)
        return STATUS_OK;
    /* Refinement of a wide matrix starts from R alone. */
    if (self->tsqr.system.has_own_summary) {
        view_zero(block);
        return STATUS_OK;
    }
    struct view weights = view_cols(self->weights, 0, block.cols);
    view_copy(weights, top);
    tsqr_apply_triangle(context, PART_UPPER, PLAIN, weights);
    for (int64_t first = 0; first < block.rows; first += chunk.rows) {
        if (checkpoint_stopping(self->tsqr.run->checkpoint))
            return STATUS_MUST_STOP;
        TRY(read_chunk(self, first, &chunk));
        cpu->ops->multiply(cpu, LANE_COMPUTE, 1, PLAIN, chunk, PLAIN, weights, 0,
                           view_rows(block, first, chunk.rows));
    }
    return STATUS_OK;
}

static int lay_and_run(struct column_stream *self, const struct fit *fit, int level,
                       struct arena *arena)
{
    const struct job *job = self->tsqr.job;
    struct dense_system *system = &self->tsqr.system;
    int64_t chunk_cols = column_choices(fit)->chunk_cols, block = min64(rhs_count(job), BLOCK);
    arena_phase(arena, "scale");
    system->has_own_summary = job->cols > MOST_SKETCHED_COLS;
    system_take_scaling(system, job, reader_threads(job, fit->cpus), arena);
    if (self->tsqr.run)
        TRY(system_scale(system, level, self->tsqr.run));
    arena_phase(arena, "factor");
    self->stack = arena_keep_view(arena, IN_HOST, "chunk of columns", job->type,
                                  job->rows + chunk_cols, job->rows);
    self->tsqr.triangle = arena_keep_view(arena, IN_HOST, "R", job->type, job->rows, job->rows);
    self->work = backend_take_host_workspace(arena, job->type, job->rows, 1);
    blas_note_memory(arena, (struct blas_calls){job->type, chunk_cols, job->rows, chunk_cols,
                                                .threads = dense_threads(job, fit)});
    if (self->tsqr.run)
        TRY(arena->status ? arena->status : reduce(self, fit));
    arena_phase(arena, "solve");
    self->weights = arena_take_view(arena, IN_HOST, "weights of rows", job->type, job->rows, block);
    system_take_solving(system, &job->inputs->matrix.info, block, 1, arena);
    if (system->has_own_summary)
        summary_take(&system->summary, job->type, job->rows, job->cols, false, arena);
    if (!self->tsqr.run || arena->status)
        return arena->status;
    self->tsqr.column = view_cols(system->solver.b, 0, 1);
    if (system->has_own_summary)
        tsqr_summarize(&self->tsqr);
    struct inverse inverse = {&model_of(job)->shape, apply, tsqr_copy_diagonal, .context = self};
    int status = solver_run_job(
        &system->solver,
        system_factorization(system, inverse, dense_threads(job, fit), self->tsqr.run),
        self->tsqr.run);
    return status == STATUS_MUST_STOP ? save(self) : status;
}

static int attempt(const struct job *job, const struct fit *fit, int *level, struct run *run,
                   struct arena *arena)
{
    struct column_stream self = {.tsqr = {.job = job, .run = run}};
    int status = lay_and_run(&self, fit, *level, arena);
    *level = self.tsqr.system.scaling.level;
    return status;
}

static void fit_columns(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct matrix_info *info = &job->inputs->matrix.info;
    int64_t size = (int64_t)element_size(job->type), *chunk_cols = &column_choices(fit)->chunk_cols;
    bool seeks = info->order == BY_ROWS && info->read_bytes;
    int64_t least = max64(job->rows, CHUNK_BYTES / 8 / (job->rows * size));
    int64_t most = max64(8 * least, seeks ? ROW_READ_BYTES / size : 0);
    job_grow_choice(job, fit, budget, chunk_cols, least, max64(least, min64(most, job->cols / 8)));
    double rows = (double)job->rows, each = job->cols > MOST_SKETCHED_COLS ? REFINING_PASSES : 1;
    double passes = 1 + each * (double)divide_up(rhs_count(job), BLOCK);
    double reading = (double)info->read_bytes / budget->rates.input_read_bytes;
    double seeking = seeks ? reading * SEEK_BYTES / (double)(*chunk_cols * size) : 0;
    /* A sparse source gives its rows, and is read whole for each chunk. */
    seeking = info->sparse ? reading * (double)divide_up(job->cols, *chunk_cols) : seeking;
    double rate = dense_gemm_rate(budget, job->type) / sqrt(fit->cpus) * 0.6 * rows / (rows + 100);
    fit->flops = 2 * (double)job->cols * rows * rows * (element_is_complex(job->type) ? 4 : 1);
    fit->chunks = divide_up(job->cols, *chunk_cols);
    fit->disk_bytes = passes * (double)info->read_bytes;
    fit->disk_seconds = passes * (reading + seeking);
    fit->seconds =
        fit->flops / rate + passes * (dense_pass_seconds(job, budget, fit->cpus) + seeking);
    snprintf(fit->method, sizeof fit->method, "streaming QR, %jd chunks of %jd columns",
             (intmax_t)fit->chunks, (intmax_t)*chunk_cols);
}

static bool applies(const struct job *job, const struct budget *budget)
{
    return job->spec->job == JOB_QR && !job->spec->factors && !job_keeps_factors(job) &&
           !budget->gpus && budget->nodes <= 1 && job->rows <= TSQR_MOST_WIDTH &&
           job->cols / 8 >= job->rows && bytes_mul(job->rows, job->cols) > MIB;
}

const struct dense_method columns_method = {applies, fit_columns, attempt, NULL};
