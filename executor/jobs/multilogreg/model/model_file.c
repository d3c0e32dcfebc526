#include "jobs/multilogreg/model/model_file.h"

#include "base/json.h"
#include "base/paths.h"
#include "base/status.h"
#include "jobs/multilogreg/data/blocking.h"
#include "store/json_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MODEL_VERSION = 1 };

#define MODEL_NAME "model.json"
#define NAMES_KEY "feature_name_checksums"

json_t *classes_json(const struct source *target)
{
    json_t *classes = json_array();
    for (int64_t k = 0; k < target->info.classes; k++) {
        json_t *label = target->class_values ? json_measure(target->class_values[k])
                                             : json_string(target->class_names[k]);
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

static int adopt(struct saved_model *model, const struct job *job, json_t *file)
{
    const struct matrix_info *info = &job->inputs->coefficients.info;
    const char *path = job->spec->model, *in_order, *any_order;
    json_int_t features;
    json_t *classes, *baseline, *label;
    int intercept;
    if (json_integer_at(file, "version") != MODEL_VERSION ||
        json_unpack(file, "{sI sb so so}", "features", &features, "intercept", &intercept,
                    "classes", &classes, "baseline", &baseline))
        return fail(STATUS_INPUT, "%s: this is not a model of version %d", path, MODEL_VERSION);
    *model = (struct saved_model){.features = features,
                                  .intercept = intercept,
                                  .classes = json_incref(classes),
                                  .baseline = (int64_t)json_array_size(classes) - 1};
    if (!json_unpack(file, "{s{ss ss}}", NAMES_KEY, "in_order", &in_order, "any_order", &any_order))
        model->feature_names =
            (struct name_checksums){strtoull(in_order, NULL, 16), strtoull(any_order, NULL, 16)};
    if (json_object_get(file, NAMES_KEY) && !model->feature_names.any_order)
        return fail(STATUS_INPUT, "%s: " NAMES_KEY " is damaged; remove that key", path);
    size_t index, baselines = 0;
    json_array_foreach(classes, index, label)
    {
        if (json_is_string(json_array_get(classes, 0)) ? !json_is_string(label)
                                                       : !json_is_number(label))
            return fail(STATUS_INPUT, "%s: classes must be all numbers or all words", path);
        if (json_equal(label, baseline)) {
            model->baseline = (int64_t)index;
            baselines++;
        }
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

int model_file_read(struct saved_model *model, const struct job *job)
{
    json_error_t error;
    json_t *file = json_load_file(job->spec->model, 0, &error);
    if (!file)
        return fail(STATUS_INPUT, "%s:%d: %s", job->spec->model, error.line, error.text);
    int status = adopt(model, job, file);
    json_decref(file);
    return status;
}
