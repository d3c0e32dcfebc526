/* params.rcond on a wide matrix, whose small triangle is that of its adjoint. It runs a dense job
 * on views: the adjoint, with a column of zeros for its right-hand side. */
#include "base/status.h"
#include "jobs/linear/dense/method.h"
#include "jobs/linear/kind.h"
#include "jobs/linear/shapes.h"

#include <stdlib.h>

/* Up to this order, a triangle over the columns is as cheap. */
enum { FEW_COLS = 512 };

struct wide_model {
    struct source adjoint, zeros;
    const struct source *matrix;
    struct inputs inputs;
    struct job tall;
};

bool wide_applies(const struct job *job)
{
    return job->rows < job->cols && job->cols > FEW_COLS;
}

static int read_adjoint(const struct source *source, int64_t row, int64_t col, struct view to,
                        bool transposed, void *buffer)
{
    TRY(source_read_block(((const struct wide_model *)source)->matrix, col, row, to, !transposed,
                          buffer));
    if (element_is_complex(source->info.type))
        view_conjugate(to);
    return STATUS_OK;
}

static int read_zeros(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    (void)source, (void)row, (void)col, (void)transposed, (void)buffer;
    view_zero(to);
    return STATUS_OK;
}

static struct job *tall_of(const struct job *job)
{
    return &((struct wide_model *)job->model)->tall;
}

static int prepare(struct job *job, const struct analysis_room *room)
{
    static const struct source_ops adjoint_ops = {.read_block = read_adjoint},
                                   zeros_ops = {.read_block = read_zeros};
    struct wide_model *model = job->model = calloc(1, sizeof *model);
    if (!model)
        return fail_errno(STATUS_SYSTEM, "cannot plan the job");
    TRY(job_check_shapes(job));
    const struct matrix_info *given = &job->inputs->matrix.info;
    struct matrix_info info = dense_info(job->cols, job->rows, given->type,
                                         given->order == BY_ROWS      ? BY_COLUMNS
                                         : given->order == BY_COLUMNS ? BY_ROWS
                                                                      : BY_BOTH);
    info.read_bytes = given->read_bytes;
    info.read_cpu_seconds = given->read_cpu_seconds;
    model->matrix = job->inputs->matrix.source;
    model->adjoint = (struct source){&adjoint_ops, info, .name = job_matrix_name(job)};
    model->zeros = (struct source){&zeros_ops, .info = dense_info(job->cols, 1, REAL32, BY_BOTH)};
    model->inputs.matrix = (struct input){true, info, .source = &model->adjoint};
    model->inputs.target = (struct input){true, model->zeros.info, .source = &model->zeros};
    model->tall = (struct job){job->spec, &model->inputs, &dense_job,
                               job->type, job->cols,      .cols = job->rows};
    TRY(dense_job.prepare(&model->tall, room));
    ((struct dense_model *)model->tall.model)->adjoint_of = job;
    job->max_gpus = model->tall.max_gpus;
    return STATUS_OK;
}

static void fit_wide(const struct job *job, const struct budget *budget, struct fit *fit)
{
    dense_job.fit(tall_of(job), budget, fit);
    fit->shares_rows = false;
}

static void layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    dense_job.layout(tall_of(job), fit, arena);
}

static int run_wide(const struct job *job, const struct fit *fit, struct run *run)
{
    return dense_job.run(tall_of(job), fit, run);
}

static void release(struct job *job)
{
    if (job->model)
        job_release(tall_of(job));
}

const struct job_kind wide_job = {prepare,
                                  fit_wide,
                                  layout,
                                  run_wide,
                                  .release = release,
                                  .cuda_overhead = linear_cuda_overhead,
                                  .result_bytes = linear_result_bytes};
