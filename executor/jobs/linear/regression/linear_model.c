#include "jobs/linear/regression/linear_model.h"

#include "base/paths.h"
#include "base/status.h"
#include "store/json_file.h"

#include <string.h>

enum { MODEL_VERSION = 1 };

static bool has_model(const struct job *job)
{
    const struct spec *spec = job->spec;
    const struct inputs *inputs = job->inputs;
    if (spec->job != JOB_QR || spec->factors || !inputs->target.present)
        return false;
    const struct column_map *columns = inputs->given.matrix.source->columns;
    return spec->params.icpt || spec->output.statistics || inputs->matrix.info.carries_target ||
           (columns && (columns->names || columns->categorical_count));
}

int linear_model_write(const struct job *job, const char *folder)
{
    char path[PATH_MAX];
    if (!has_model(job))
        return STATUS_OK;
    TRY(path_join(path, folder, "model.json"));
    json_t *model =
        json_pack("{s:i, s:s, s:I, s:b, s:o}", "version", MODEL_VERSION, "job", "qr", "features",
                  (json_int_t)job->inputs->given.matrix.info.cols, "intercept",
                  job->spec->params.icpt, "input", inputs_describe_training(job->inputs));
    int status = json_file_replace(path, model, JSON_INDENT(2));
    json_decref(model);
    return status;
}

static int read_file(struct linear_model *model, const char *path)
{
    json_error_t error;
    json_t *file = json_load_file(path, 0, &error);
    if (!file)
        return fail(STATUS_INPUT, "%s:%d: %s", path, error.line, error.text);
    json_int_t features = 0;
    int version = 0, intercept = 0;
    const char *kind = "";
    bool sound = !json_unpack(file, "{s:i, s:s, s:I, s:b}", "version", &version, "job", &kind,
                              "features", &features, "intercept", &intercept) &&
                 version == MODEL_VERSION && !strcmp(kind, "qr");
    json_decref(file);
    *model = (struct linear_model){features, intercept};
    return sound ? STATUS_OK
                 : fail(STATUS_INPUT, "%s: this is not a model of job qr, version %d", path,
                        MODEL_VERSION);
}

int linear_model_read(struct linear_model *model, const struct job *job)
{
    const struct spec *spec = job->spec;
    const struct matrix_info *matrix = &job->inputs->matrix.info,
                             *saved = &job->inputs->coefficients.info;
    *model = (struct linear_model){saved->rows - spec->params.icpt, spec->params.icpt};
    if (spec->model)
        TRY(read_file(model, spec->model));
    if (saved->estimated)
        return STATUS_OK;
    if (model->features != saved->rows - model->intercept)
        return fail(STATUS_INPUT,
                    "%s: describes %jd features, but %s has %jd rows; remove it if it belongs to "
                    "another model",
                    spec->model, (intmax_t)model->features, spec->coefficients.path,
                    (intmax_t)saved->rows);
    /* A LIBSVM file is only as wide as the last feature that it mentions. */
    bool may_differ = job->inputs->matrix.format == FORMAT_LIBSVM && spec->model;
    if (model->features != matrix->cols && !may_differ && !matrix->estimated)
        return fail(STATUS_INPUT, "%s: the coefficients are for %jd features, but %s has %jd%s",
                    spec->coefficients.place, (intmax_t)model->features, spec->matrix.key,
                    (intmax_t)matrix->cols,
                    !spec->model && model->features == matrix->cols + 1
                        ? "; if the last is an intercept, set params.icpt: 1"
                        : "");
    return STATUS_OK;
}
