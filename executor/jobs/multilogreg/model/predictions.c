#include "jobs/multilogreg/model/predictions.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/data/blocking.h"
#include "jobs/multilogreg/data/reader.h"

#include <string.h>

enum { MOST_CONFUSED_CLASSES = 2048, MOST_REPORTED_CLASSES = 32 };

void predictions_take(struct predictions *self, const struct job *job, int64_t chunk_rows,
                      struct arena *arena)
{
    const struct input *target = &job->inputs->target;
    int64_t classes = shape_of(job).classes;
    *self = (struct predictions){.job = job, .classes = classes};
    self->buffers = arena_take(arena, IN_HOST, "result buffers",
                               (1 + job->spec->output.probabilities) * RESULT_BUFFER_BYTES);
    self->values = arena_take(arena, IN_HOST, "predicted labels", chunk_rows * sizeof(double));
    if (!target->present)
        return;
    self->places = arena_take(arena, IN_HOST, "classes of Y",
                              max64(1, target->info.classes) * sizeof(int32_t));
    if (classes <= MOST_CONFUSED_CLASSES)
        self->confusion =
            arena_take(arena, IN_HOST, "confusion matrix", classes * classes * sizeof(double));
}

static int compare_labels(const json_t *label, const struct source *target, int64_t k)
{
    const char *word = json_string_value(label);
    /* True and False are 1 and 0, except among other words. */
    if (word && target->class_values)
        word = !strcasecmp(word, "true") ? "1" : !strcasecmp(word, "false") ? "0" : word;
    if (word)
        return strcmp(word, target->class_names[k]);
    double value = json_number_value(label), other = target->class_values[k];
    return (value > other) - (value < other);
}

static int match_classes(struct predictions *self, const struct source *target)
{
    const json_t *classes = self->model->classes;
    if (json_is_number(json_array_get(classes, 0)) && !target->class_values)
        return fail(STATUS_INPUT, "%s: its labels are words, but the model's are numbers",
                    target->name);
    for (int64_t k = 0; k < target->info.classes; k++) {
        int32_t place = (int32_t)self->classes - 1;
        while (place >= 0 && compare_labels(json_array_get(classes, place), target, k))
            place--;
        self->places[class_of_label(k, shape_of(self->job).baseline, target->info.classes)] = place;
    }
    return STATUS_OK;
}

static int open_file(struct predictions *self, struct result_file **file, const char *name,
                     struct result_shape shape, int buffer)
{
    return result_file_open(file, self->folder, name, self->job->spec->output.format, shape,
                            self->buffers + buffer * RESULT_BUFFER_BYTES);
}

int predictions_open(struct predictions *self, const struct saved_model *model, const char *folder)
{
    const struct job *job = self->job;
    self->model = model;
    self->folder = folder;
    if (job->inputs->target.source)
        TRY(match_classes(self, job->inputs->target.source));
    TRY(open_file(self, &self->labels, "predictions",
                  (struct result_shape){REAL64, job->rows, 1, true, true}, 0));
    if (job->spec->output.probabilities)
        TRY(open_file(self, &self->probabilities, "probabilities",
                      (struct result_shape){job->type, job->rows, self->classes, false, true}, 1));
    if (job->spec->output.probabilities && job->spec->output.labels)
        TRY(labelled_open(&self->labelled, folder, "labelled_probabilities.csv", "predicted",
                          model->classes, -1));
    if (!json_is_string(json_array_get(model->classes, 0)))
        return STATUS_OK;
    return labelled_table_open(&self->words, folder, "predictions.txt");
}

static void compare(struct predictions *self, int32_t truth, int32_t predicted)
{
    self->correct += truth == predicted;
    self->unknown += truth < 0;
    if (truth >= 0 && self->confusion)
        self->confusion[truth * self->classes + predicted]++;
}

int predictions_add(struct predictions *self, const struct predicted *chunk)
{
    for (int64_t row = 0; row < chunk->rows; row++) {
        const json_t *label = json_array_get(self->model->classes, chunk->classes[row]);
        self->values[row] = self->words.file ? chunk->classes[row] : json_number_value(label);
        if (self->places)
            compare(self, self->places[chunk->truth[row]], chunk->classes[row]);
        if (self->words.file) {
            fputs(json_string_value(label), self->words.file);
            TRY(labelled_table_end_line(&self->words));
        }
        if (self->labelled.file) {
            labelled_put_class(&self->labelled, label);
            TRY(labelled_put_values(&self->labelled, chunk->probabilities, row));
        }
    }
    TRY(result_file_write(self->labels, chunk->first_row, 0,
                          view_of(self->values, REAL64, 1, chunk->rows), true));
    return self->probabilities ? result_file_write(self->probabilities, chunk->first_row, 0,
                                                   chunk->probabilities, true)
                               : STATUS_OK;
}

static int write_confusion(struct predictions *self, json_t *result)
{
    int64_t classes = self->classes;
    if (!self->confusion) {
        warning("no confusion matrix is made for more than %d classes", MOST_CONFUSED_CLASSES);
        return STATUS_OK;
    }
    if (classes <= MOST_REPORTED_CLASSES) {
        json_t *rows = json_array();
        for (int64_t at = 0; at < classes * classes; at++) {
            if (at % classes == 0)
                json_array_append_new(rows, json_array());
            json_array_append_new(json_array_get(rows, at / classes),
                                  json_integer((json_int_t)self->confusion[at]));
        }
        json_object_set_new(result, "confusion", rows);
    }
    struct view counts = view_of(self->confusion, REAL64, classes, classes);
    if (self->job->spec->output.labels)
        TRY(labelled_write_confusion(self->folder, self->model->classes, counts));
    struct result_file *file;
    TRY(open_file(self, &file, "confusion",
                  (struct result_shape){REAL64, classes, classes, false, true}, 0));
    return result_file_close(file, result_file_write(file, 0, 0, counts, true));
}

int predictions_close(struct predictions *self, int status, json_t *result)
{
    status = result_file_close(self->probabilities, result_file_close(self->labels, status));
    TRY(labelled_table_close(&self->words, labelled_table_close(&self->labelled, status)));
    json_object_set_new(result, "rows", json_integer(self->job->rows));
    json_object_set(result, "classes", self->model->classes);
    if (!self->places)
        return STATUS_OK;
    json_object_set_new(result, "accuracy",
                        json_real((double)self->correct / (double)self->job->rows));
    if (self->unknown) {
        warning("%jd rows have a label that the model was not trained on; they count as wrong",
                (intmax_t)self->unknown);
        json_object_set_new(result, "unknown_labels", json_integer(self->unknown));
    }
    return write_confusion(self, result);
}
