/* The files and scores that prediction leaves. Classes are in ascending order throughout. */
#ifndef MATFIT_JOBS_MULTILOGREG_MODEL_PREDICTIONS_H
#define MATFIT_JOBS_MULTILOGREG_MODEL_PREDICTIONS_H

#include "jobs/multilogreg/model/labelled.h"
#include "jobs/multilogreg/model/saved_model.h"
#include "matrix/formats/result_file.h"

struct predictions {
    const struct job *job;
    const struct saved_model *model;
    const char *folder;
    int64_t classes;
    char *buffers;
    struct result_file *labels, *probabilities;
    struct labelled_table words; /* when the labels are words, `labels` has their places from 0 */
    struct labelled_table labelled;
    double *values;    /* room for a chunk's labels */
    int32_t *places;   /* of each class of Y, in a reader's order, among the model's; or -1 */
    double *confusion; /* true x predicted; NULL without Y, or with too many classes */
    int64_t correct, unknown;
};

/* A chunk's results. `truth` counts only with Y, and `probabilities` has a column for each row. */
struct predicted {
    int64_t first_row, rows;
    const int32_t *classes, *truth;
    struct view probabilities;
};

void predictions_take(struct predictions *self, const struct job *job, int64_t chunk_rows,
                      struct arena *arena);
int predictions_open(struct predictions *self, const struct saved_model *model, const char *folder);

/* In the order of the rows. */
int predictions_add(struct predictions *self, const struct predicted *chunk);

/* Completes the files and fills `result` if `status` is STATUS_OK; closes them either way. */
int predictions_close(struct predictions *self, int status, json_t *result);

#endif
