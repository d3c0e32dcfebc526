/* model.json, beside the coefficients: which label each of their columns stands for. */
#ifndef MATFIT_JOBS_MULTILOGREG_MODEL_MODEL_FILE_H
#define MATFIT_JOBS_MULTILOGREG_MODEL_MODEL_FILE_H

#include "jobs/job.h"

/* Also lists the classes in `result`. */
int model_file_write(const struct job *job, const char *folder, json_t *result);

/* The model.json of the job's coefficients, checked against their shape; NULL when they have none.
 * It has "features", "intercept", "classes" (ascending numbers, or words) and "baseline", which
 * is null for none. */
int model_file_read(const struct job *job, json_t **model);

/* Whether the job's coefficients lack a column for one class. */
bool model_has_baseline(const struct job *job);

/* Of the features it was trained on; zero when it has none. */
struct name_checksums model_file_names(json_t *model);

/* A target's classes, in that form. */
json_t *classes_json(const struct source *target);

#endif
