/* Saved coefficients, made ready to score X. */
#ifndef MATFIT_JOBS_MULTILOGREG_MODEL_SAVED_MODEL_H
#define MATFIT_JOBS_MULTILOGREG_MODEL_SAVED_MODEL_H

#include "jobs/job.h"

struct saved_model {
    int64_t features; /* those it was trained on: a sparse X may show fewer, or more */
    bool intercept;
    json_t *classes;  /* ascending; NULL until the inputs are open */
    int64_t baseline; /* its place among them; the last when there is none */
    struct name_checksums feature_names;
};

/* Release `classes` whether or not that worked. */
int saved_model_describe(struct saved_model *model, const struct job *job);

/* Fills a zeroed model of the job's shape. `buffer` is a source's. */
int saved_model_load(const struct saved_model *model, const struct job *job, void *weights,
                     void *buffer);

#endif
