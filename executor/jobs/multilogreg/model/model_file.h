/* model.json, beside the coefficients: which label each of their columns stands for. */
#ifndef MATFIT_JOBS_MULTILOGREG_MODEL_MODEL_FILE_H
#define MATFIT_JOBS_MULTILOGREG_MODEL_MODEL_FILE_H

#include "jobs/multilogreg/model/saved_model.h"

/* Also lists the classes in `result`. */
int model_file_write(const struct job *job, const char *folder, json_t *result);

/* From the spec's model.json, checked against the coefficients' shape. */
int model_file_read(struct saved_model *model, const struct job *job);

/* Whether the job's coefficients lack a column for one class. */
bool model_has_baseline(const struct job *job);

/* A target's classes: ascending numbers, or words. */
json_t *classes_json(const struct source *target);

#endif
