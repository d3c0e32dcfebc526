/* qr with inputs.coefficients: the fitted values of new rows. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/kind.h"
#include "jobs/linear/regression/fitted.h"
#include "jobs/linear/regression/linear_model.h"
#include "matrix/formats/result_file.h"

#include <stdio.h>
#include <string.h>

static int prepare(struct job *job, const struct analysis_room *room)
{
    (void)room;
    const struct spec *spec = job->spec;
    const struct inputs *inputs = job->inputs;
    int64_t targets = inputs->target.present ? inputs->target.info.cols : 0;
    if (element_is_complex(job->type) || element_is_complex(inputs->coefficients.info.type))
        return fail(STATUS_INPUT, "%s: prediction is for real inputs", spec->matrix.place);
    if (spec->output.residuals && targets != inputs->coefficients.info.cols)
        return fail(STATUS_INPUT,
                    "%s: output.residuals needs the model's %jd targets, and there are %jd; "
                    "set inputs.B or inputs.A.target",
                    spec->matrix.place, (intmax_t)inputs->coefficients.info.cols,
                    (intmax_t)targets);
    return linear_model_read(&(struct linear_model){0}, job);
}

static void fit_prediction(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct matrix_info *info = &job->inputs->matrix.info;
    *fit =
        (struct fit){budget->cpus, .nodes = 1, .chunks = 1, .disk_bytes = (double)info->read_bytes};
    fit->flops = 2 * (double)info->nnz * (double)job->inputs->coefficients.info.cols;
    fit->disk_seconds = fit->disk_bytes / budget->rates.input_read_bytes;
    fit->seconds = fit->disk_seconds + info->read_cpu_seconds +
                   4 * fit->flops / budget->rates.core_memory_bytes;
    snprintf(fit->method, sizeof fit->method, "prediction, in one pass over the rows");
}

static struct view take(struct fitted *fitted, const struct job *job, struct arena *arena)
{
    const struct matrix_info *saved = &job->inputs->coefficients.info;
    arena_phase(arena, "predict");
    void *read = arena_take(arena, IN_HOST, "read buffer", SOURCE_BUFFER_BYTES);
    void *write = arena_take(arena, IN_HOST, "output buffer", RESULT_BUFFER_BYTES);
    fitted_take(fitted, job, saved->cols, true, (struct lent_buffers){read, write}, arena);
    return arena_take_view(arena, IN_HOST, "coefficients", REAL64, saved->rows, saved->cols);
}

static void layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    (void)fit;
    take(&(struct fitted){0}, job, arena);
}

static void warn_of_renaming(const struct job *job)
{
    const struct column_map *map = job->inputs->matrix.source->columns;
    const json_t *trained = json_object_get(job->spec->matrix.trained, "columns");
    if (!map || !map->names || (int64_t)json_array_size(trained) != map->choice.cols)
        return;
    for (int64_t col = 0; col < map->choice.cols; col++) {
        const char *name = file_column_name(map, column_in_file(&map->choice, col));
        const char *before = json_string_value(json_array_get(trained, col));
        if (name && before && strcmp(name, before)) {
            job_warning("%s: the column '%s' is taken for the model's '%s', by its position",
                        job->inputs->matrix.source->name, name, before);
            return;
        }
    }
}

static int predict(const struct job *job, const struct fit *fit, struct run *run)
{
    (void)fit;
    struct fitted fitted;
    struct linear_model model;
    struct view x = take(&fitted, job, run->arena);
    TRY(run->arena->status);
    TRY(linear_model_read(&model, job));
    warn_of_renaming(job);
    TRY(source_read_block(job->inputs->coefficients.source, 0, 0, x, false, fitted.read_buffer));
    return fitted_write(&fitted, x, model.intercept, "predictions", run);
}

static uint64_t result_bytes(const struct job *job)
{
    return bytes_mul3(job->rows, job->inputs->coefficients.info.cols, element_size(job->type));
}

const struct job_kind linear_prediction_job = {prepare, fit_prediction, layout, predict,
                                               .result_bytes = result_bytes};
