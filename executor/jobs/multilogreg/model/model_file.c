#include "jobs/multilogreg/model/model_file.h"

#include "base/paths.h"
#include "base/status.h"
#include "jobs/multilogreg/data/blocking.h"
#include "store/json_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MODEL_VERSION = 1 };

#define MODEL_NAME "model.json"
#define NAMES_KEY "feature_name_checksums"

json_t *classes_json(const struct source *target)
{
    json_t *classes = json_array();
    for (int64_t k = 0; k < target->info.classes; k++) {
        double value = target->class_values ? target->class_values[k] : 0;
        json_t *label = !target->class_values ? json_string(target->class_names[k])
                        : value == rint(value) && fabs(value) < 0x1p53
                            ? json_integer((json_int_t)value)
                            : json_real(value);
        if (json_array_append_new(classes, label)) {
            failure_record(0, "%s: a label is not UTF-8 text; save the file as UTF-8",
                           target->name);
            json_decref(classes);
            return NULL;
        }
    }
    return classes;
}

int model_file_write(const struct job *job, const char *folder, json_t *result)
{
    const struct source *target = job->inputs->target.source;
    char path[PATH_MAX];
    TRY(path_join(path, folder, MODEL_NAME));
    json_t *classes = classes_json(target);
    if (!classes)
        return STATUS_INPUT;
    json_t *baseline =
        job->spec->params.symmetric ? json_null() : json_array_get(classes, shape_of(job).baseline);
    json_object_set(result, "baseline", baseline);
    json_object_set_new(result, "classes", classes);
    json_t *model = json_pack("{si sI sb sO sO}", "version", MODEL_VERSION, "features",
                              (json_int_t)job->cols, "intercept", job->spec->params.icpt > 0,
                              "baseline", baseline, "classes", classes);
    struct name_checksums names = job->inputs->matrix.source->column_names;
    if (names.any_order)
        json_object_set_new(model, NAMES_KEY,
                            json_pack("{so so}", "in_order",
                                      json_sprintf("%016" PRIx64, names.in_order), "any_order",
                                      json_sprintf("%016" PRIx64, names.any_order)));
    json_object_set_new(model, "input", inputs_describe_training(job->inputs));
    int status = json_file_replace(path, model, JSON_INDENT(2));
    json_decref(model);
    return status;
}

struct name_checksums model_file_names(json_t *model)
{
    const char *in_order, *any_order;
    if (json_unpack(model, "{s{ss ss}}", NAMES_KEY, "in_order", &in_order, "any_order", &any_order))
        return (struct name_checksums){0};
    return (struct name_checksums){strtoull(in_order, NULL, 16), strtoull(any_order, NULL, 16)};
}

static int check_model(const struct job *job, json_t *model, const char *path)
{
    const struct matrix_info *info = &job->inputs->coefficients.info;
    json_int_t features;
    json_t *classes, *baseline, *label;
    int intercept;
    if (json_integer_value(json_object_get(model, "version")) != MODEL_VERSION ||
        json_unpack(model, "{sI sb so so}", "features", &features, "intercept", &intercept,
                    "classes", &classes, "baseline", &baseline))
        return fail(STATUS_INPUT, "%s: this is not a model of version %d", path, MODEL_VERSION);
    if (json_object_get(model, NAMES_KEY) && !model_file_names(model).any_order)
        return fail(STATUS_INPUT, "%s: " NAMES_KEY " is damaged; remove that key", path);
    size_t index, baselines = 0;
    json_array_foreach(classes, index, label)
    {
        if (json_is_string(json_array_get(classes, 0)) ? !json_is_string(label)
                                                       : !json_is_number(label))
            return fail(STATUS_INPUT, "%s: classes must be all numbers or all words", path);
        baselines += json_equal(label, baseline);
    }
    if (json_is_null(baseline) ? json_array_size(classes) < 2 : baselines != 1)
        return fail(STATUS_INPUT, "%s: the baseline must be one of the classes", path);
    json_int_t rows = features + intercept,
               cols = (json_int_t)(json_array_size(classes) - baselines);
    if (!info->estimated && (info->rows != rows || info->cols != cols))
        return fail(STATUS_INPUT,
                    "%s: describes %jd x %jd coefficients, but %s is %jd x %jd; remove it if it "
                    "belongs to another model",
                    path, (intmax_t)rows, (intmax_t)cols, job->spec->coefficients.path,
                    (intmax_t)info->rows, (intmax_t)info->cols);
    return STATUS_OK;
}

bool model_has_baseline(const struct job *job)
{
    if (!job->spec->model)
        return !job->spec->params.symmetric;
    json_t *model = json_load_file(job->spec->model, 0, NULL);
    bool has = !json_is_null(json_object_get(model, "baseline"));
    json_decref(model);
    return has;
}

int model_file_read(const struct job *job, json_t **model)
{
    const char *path = job->spec->model;
    *model = NULL;
    if (!path)
        return STATUS_OK;
    json_error_t error;
    *model = json_load_file(path, 0, &error);
    if (!*model)
        return fail(STATUS_INPUT, "%s:%d: %s", path, error.line, error.text);
    return check_model(job, *model, path);
}
