/* The job's table: it trains, or with inputs.coefficients predicts. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/fit.h"
#include "jobs/multilogreg/model/model_file.h"
#include "jobs/multilogreg/predict.h"
#include "jobs/multilogreg/train.h"

#include <limits.h>
#include <stdlib.h>

static bool predicts(const struct job *job)
{
    return job->spec->coefficients.present;
}

static int check_inputs(const struct job *job)
{
    const struct inputs *inputs = job->inputs;
    const struct input_spec *matrix = &job->spec->matrix;
    const struct input_spec *labels = job->spec->target.present ? &job->spec->target : matrix;
    if (element_is_complex(job->type) || element_is_complex(inputs->coefficients.info.type))
        return fail(STATUS_INPUT, "%s: multilogreg needs real inputs, not complex ones",
                    matrix->place);
    if (job->rows < 1 || job->cols < 1 || job->cols >= INT32_MAX)
        return fail(STATUS_INPUT, "%s: %s is %jd x %jd; it needs a row, and 1 to %d features",
                    matrix->place, matrix->key, (intmax_t)job->rows, (intmax_t)job->cols,
                    INT32_MAX - 1);
    if (inputs->target.present && inputs->target.info.cols != 1)
        return fail(STATUS_INPUT, "%s: %s has %jd columns; choose the labels with %s.column",
                    labels->place, labels->key, (intmax_t)inputs->target.info.cols, labels->key);
    if (predicts(job))
        return STATUS_OK;
    if (!inputs->target.present)
        return fail(STATUS_INPUT,
                    "%s: %s carries no labels; add inputs.Y, or name their column in %s.target",
                    matrix->place, matrix->key, matrix->key);
    if (inputs->target.info.classes < 2 && !inputs->target.info.estimated)
        return fail(STATUS_INPUT, "%s: every row of %s has the same label; two classes are needed",
                    labels->place, labels->key);
    return STATUS_OK;
}

/* The solver holds one class at zero also with `baseline: none`: the last, so that all stay in
 * order. */
static int choose_baseline(const struct job *job, int64_t *place)
{
    const struct spec_params *params = &job->spec->params;
    const struct source *target = job->inputs->target.source;
    if (!target)
        return STATUS_OK;
    if (params->baseline.text && !job->spec->model)
        return find_label(target, params->baseline, place);
    *place = params->symmetric ? target->info.classes - 1 : baseline_of(target);
    return STATUS_OK;
}

static void describe(const struct job *job, const struct fit *fit, json_t *details)
{
    json_object_update_new(details,
                           json_pack("{sI sI sI}", "classes", (json_int_t)shape_of(job).classes,
                                     "block_rows", (json_int_t)blocking(fit)->block_rows,
                                     "expected_passes", (json_int_t)cost_expected_passes(job)));
}

/* Only a dense X loads cuBLAS. */
static struct cuda_overhead cuda_overhead(const struct job *job)
{
    return job->inputs->matrix.info.sparse ? (struct cuda_overhead){390 * MIB, 780 * MIB}
                                           : (struct cuda_overhead){450 * MIB, 900 * MIB};
}

static const struct job_kind prediction = {.fit = blocking_fit,
                                           .layout = predict_layout,
                                           .run = predict_run,
                                           .describe = describe,
                                           .cuda_overhead = cuda_overhead};

static int prepare(struct job *job, const struct analysis_room *room)
{
    (void)room;
    const struct matrix_info *matrix = &job->inputs->matrix.info;
    TRY(check_inputs(job));
    struct shape *shape = job->model = malloc(sizeof *shape);
    if (!shape)
        return fail_errno(STATUS_SYSTEM, "cannot prepare the job");
    int64_t classes = predicts(job) ? job->inputs->coefficients.info.cols + model_has_baseline(job)
                                    : max64(2, job->inputs->target.info.classes);
    bool lean = !predicts(job) && solver_is_lean(matrix, classes, &job->spec->params);
    *shape = (struct shape){.rows = job->rows,
                            .features = job->cols,
                            .nnz = matrix->nnz,
                            .max_row_nnz = matrix->max_row_nnz,
                            .classes = classes,
                            .stride = shape_stride(classes, job->type, lean),
                            .lean = lean,
                            .type = job->type,
                            .sparse = matrix->sparse,
                            .weighted = weighting_applies(job->spec)};
    TRY(choose_baseline(job, &shape->baseline));
    if (predicts(job)) {
        job->kind = &prediction;
        return predict_check(job);
    }
    job->max_gpus = (int)min64(MAX_DEVICES, job->rows);
    job->max_nodes = (int)min64(INT_MAX, job->rows);
    return STATUS_OK;
}

const struct job_kind multilogreg_job = {prepare,   blocking_fit, train_layout,
                                         train_run, describe,     .cuda_overhead = cuda_overhead};
