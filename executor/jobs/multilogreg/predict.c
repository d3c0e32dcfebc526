#include "jobs/multilogreg/predict.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/data/blocking.h"
#include "jobs/multilogreg/data/reader.h"
#include "jobs/multilogreg/kernels/tile.h"
#include "jobs/multilogreg/model/predictions.h"

#include <omp.h>
#include <string.h>

struct predictor {
    struct reader reader;
    struct saved_model model;
    struct predictions predictions;
    struct run *run;
    int threads;
    void *weights, *model_buffer;
    /* For each thread, room for a block. */
    char *scores;
    int32_t *classes, *truth;
};

int predict_check(const struct job *job)
{
    struct saved_model model;
    int status = saved_model_describe(&model, job);
    json_decref(model.classes);
    return status;
}

static void take(struct predictor *self, const struct job *job, const struct fit *fit,
                 struct arena *arena)
{
    struct shape shape = shape_of(job);
    int64_t block_rows = blocking(fit)->block_rows, size = element_size(shape.type);
    *self = (struct predictor){.threads = (int)blocking(fit)->threads};
    int64_t rows = self->threads * block_rows;
    arena_phase(arena, "predict");
    blocking_note_blas(&shape, fit, 0, arena);
    reader_take(&self->reader, &shape, job->inputs, block_rows, self->threads, 1, arena);
    self->weights = arena_take(arena, IN_HOST, "weights", shape_model_bytes(&shape));
    self->model_buffer = arena_take(arena, IN_HOST, "read buffers", SOURCE_BUFFER_BYTES);
    self->scores = arena_take(arena, IN_HOST, "scores of a tile", rows * shape.stride * size);
    self->classes = arena_take(arena, IN_HOST, "predicted classes", rows * sizeof(int32_t));
    self->truth = arena_take(arena, IN_HOST, "true classes", rows * sizeof(int32_t));
    predictions_take(&self->predictions, job, block_rows, arena);
}

void predict_layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    struct predictor predictor;
    take(&predictor, job, fit, arena);
}

/* Moves the baseline from last to its place, and returns the first of the likeliest classes, or -1
 * when the scores overflowed. */
static int32_t order_and_choose(const struct shape *shape, int64_t baseline, char *line)
{
    size_t size = element_size(shape->type);
    char last[sizeof(double)];
    memcpy(last, line + (shape->classes - 1) * size, size);
    memmove(line + (baseline + 1) * size, line + baseline * size,
            (shape->classes - 1 - baseline) * size);
    memcpy(line + baseline * size, last, size);
    int32_t best = -1;
    double greatest = 0;
    for (int32_t k = 0; k < shape->classes; k++)
        if (shape_value(shape, line, k) > greatest)
            greatest = shape_value(shape, line, best = k);
    return best;
}

static int predict_block(const struct predictor *self, int thread, int64_t block,
                         struct predicted *predicted)
{
    const struct reader *reader = &self->reader;
    const struct shape *shape = &reader->shape;
    int64_t first = block * reader->block_rows, own = thread * reader->block_rows;
    int64_t rows = min64(reader->block_rows, shape->rows - first);
    struct view lines = {self->scores + own * shape->stride * element_size(shape->type),
                         shape->classes, rows, shape->stride, shape->type};
    *predicted = (struct predicted){first, rows, self->classes + own, self->truth + own, lines};
    struct tile_work work = {.shape = *shape, .kind = PASS_PROBABILITIES, .weights = self->weights};
    for (int64_t done = 0; done < rows; done += work.rows.rows) {
        enum activity before =
            meter_switch(reader->matrix->info.generated ? ACTIVITY_PARSE : ACTIVITY_DISK_WAIT);
        TRY(reader_read_rows(reader, thread, 0, first + done, first + rows, &work.rows));
        work.rows.labels = self->truth + own + done;
        TRY(reader_read_labels(reader, thread, &work.rows));
        meter_switch(before);
        work.scores = view_at(lines, 0, done);
        tile_run(self->run->cpu, &instruction_set_for(shape)->by_type[shape->type], &work);
    }
    for (int64_t row = 0; row < rows; row++) {
        self->classes[own + row] =
            order_and_choose(shape, self->model.baseline, view_at(lines, 0, row));
        if (self->classes[own + row] < 0)
            return fail(STATUS_NUMERIC, "%s: the scores of row %jd overflow", reader->matrix->name,
                        (intmax_t)(first + row + 1));
    }
    return STATUS_OK;
}

static int write_block(struct predictor *self, int64_t block, const struct predicted *predicted)
{
    if (checkpoint_stopping(self->run->checkpoint))
        return STATUS_MUST_STOP;
    enum activity before = meter_switch(ACTIVITY_DISK_WAIT);
    TRY(predictions_add(&self->predictions, predicted));
    meter_switch(before);
    meter_progress((double)(block + 1) / (double)self->reader.blocks, block + 1,
                   self->reader.blocks);
    return STATUS_OK;
}

static int predict_all(struct predictor *self)
{
    _Atomic int first_failure = STATUS_OK;
#pragma omp parallel for ordered num_threads(self->threads) schedule(static, 1)
    for (int64_t block = 0; block < self->reader.blocks; block++) {
        struct predicted predicted;
        int status = first_failure;
        if (!status)
            status = predict_block(self, omp_get_thread_num(), block, &predicted);
#pragma omp ordered
        if (!first_failure)
            first_failure = status ? status : write_block(self, block, &predicted);
    }
    const struct shape *shape = &self->reader.shape;
    meter_count(COUNT_FLOPS, 2 * (double)shape->nnz * (double)shape->classes);
    return first_failure;
}

static int predict(struct predictor *self, const struct job *job)
{
    TRY(self->run->arena->status);
    TRY(saved_model_describe(&self->model, job));
    if (spec_has_weights(job->spec))
        warning("prediction takes no account of weights: every row counts once");
    TRY(saved_model_load(&self->model, job, self->weights, self->model_buffer));
    TRY(predictions_open(&self->predictions, &self->model, self->run->stage_dir));
    return predict_all(self);
}

int predict_run(const struct job *job, const struct fit *fit, struct run *run)
{
    struct predictor predictor;
    meter_phase("predict");
    run->cpu->ops->set_threads(run->cpu, 1);
    take(&predictor, job, fit, run->arena);
    predictor.run = run;
    int status = predictions_close(&predictor.predictions, predict(&predictor, job), run->result);
    json_decref(predictor.model.classes);
    return status;
}
