#include "jobs/multilogreg/model/saved_model.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/data/blocking.h"
#include "jobs/multilogreg/kernels/kernels.h"
#include "jobs/multilogreg/model/model_file.h"

/* Coefficients from elsewhere have Y's classes if those are as many, or else SystemDS's 1 to k. */
static int assume_classes(struct saved_model *model, const struct job *job)
{
    const struct source *target = job->inputs->target.source;
    int64_t classes = shape_of(job).classes;
    if (target && target->info.classes == classes) {
        model->classes = classes_json(target);
        model->baseline = shape_of(job).baseline;
        return model->classes ? STATUS_OK : STATUS_INPUT;
    }
    if (job->spec->params.baseline.text)
        return fail(STATUS_INPUT,
                    "%s: without a model.json, params.baseline needs a Y with all %jd classes",
                    job->spec->params.baseline.place, (intmax_t)classes);
    for (int64_t k = 0; target && k < target->info.classes; k++) {
        double label = target->class_values ? target->class_values[k] : 0;
        if (label < 1 || label > (double)classes)
            return fail(STATUS_INPUT,
                        "%s: has %jd classes and the coefficients have %jd; put the model.json "
                        "that names them beside them",
                        target->name, (intmax_t)target->info.classes, (intmax_t)classes);
    }
    if (!target)
        warning("no model.json beside %s names the classes, so they are taken to be 1 to %jd",
                job->inputs->coefficients.source->name, (intmax_t)classes);
    model->classes = json_array();
    model->baseline = classes - 1;
    for (int64_t k = 1; k <= classes; k++)
        json_array_append_new(model->classes, json_integer(k));
    return STATUS_OK;
}

int saved_model_describe(struct saved_model *model, const struct job *job)
{
    const struct matrix_info *matrix = &job->inputs->matrix.info;
    const struct matrix_info *saved = &job->inputs->coefficients.info;
    *model = (struct saved_model){0};
    bool described = job->spec->model;
    if (described) {
        TRY(model_file_read(model, job));
    } else {
        model->intercept = job->spec->params.icpt || saved->rows == job->cols + 1;
        model->features = saved->rows - model->intercept;
    }
    /* A LIBSVM file is only as wide as the last feature that it mentions. */
    bool may_differ =
        matrix->sparse && matrix->carries_target && (described || job->spec->params.icpt);
    if (model->features != job->cols && !may_differ && !matrix->estimated && !saved->estimated)
        return fail(STATUS_INPUT, "%s: the coefficients are for %jd features, but %s has %jd%s",
                    job->spec->coefficients.place, (intmax_t)model->features, job->spec->matrix.key,
                    (intmax_t)job->cols, matrix->sparse ? "; set its cols" : "");
    return described || !job->inputs->matrix.source ? STATUS_OK : assume_classes(model, job);
}

/* Features are matched by position, so a header can only show that the positions are wrong. */
static int compare_names(const struct saved_model *model, const struct job *job)
{
    const struct source *matrix = job->inputs->matrix.source;
    struct name_checksums trained = model->feature_names, given = matrix->column_names;
    if (!trained.any_order || !given.any_order)
        return STATUS_OK;
    if (given.any_order != trained.any_order)
        warning(
            "%s: the features' names differ from those in training; they are matched by position",
            matrix->name);
    else if (given.in_order != trained.in_order)
        return fail(STATUS_INPUT,
                    "%s: has the model's features in another order; list them in %s.columns in "
                    "the order of training",
                    matrix->name, job->spec->matrix.key);
    return STATUS_OK;
}

int saved_model_load(const struct saved_model *model, const struct job *job, void *weights,
                     void *buffer)
{
    const struct source *source = job->inputs->coefficients.source;
    struct shape shape = shape_of(job);
    struct view lines = view_of(weights, shape.type, shape.stride, shape.features + 1);
    struct view saved = view_rows(lines, 0, source->info.cols);
    TRY(compare_names(model, job));
    if (shape.features > model->features)
        warning("the model knows %jd features; the other %jd of %s count for nothing",
                (intmax_t)model->features, (intmax_t)(shape.features - model->features),
                job->spec->matrix.key);
    TRY(source_read_block(source, 0, 0, view_cols(saved, 0, min64(model->features, shape.features)),
                          true, buffer));
    if (model->intercept)
        TRY(source_read_block(source, model->features, 0, view_cols(saved, shape.features, 1), true,
                              buffer));
    /* The kernels take the last class's score to be zero. */
    for (int64_t col = 0; saved.rows == shape.classes && col <= shape.features; col++)
        for (int64_t k = 0; k < shape.classes; k++)
            view_set(lines, k, col,
                     view_get(lines, k, col) - view_get(lines, shape.classes - 1, col));
    for (int64_t k = shape.classes; k < shape.stride; k++)
        view_set(lines, k, shape.features, PADDING_SCORE);
    return STATUS_OK;
}
