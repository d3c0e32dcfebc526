/* With output.labels, results as CSV with the names of features and classes. */
#ifndef MATFIT_JOBS_MULTILOGREG_MODEL_LABELLED_H
#define MATFIT_JOBS_MULTILOGREG_MODEL_LABELLED_H

#include "jobs/job.h"
#include "matrix/formats/labelled_table.h"

/* A class, as in model.json. */
void labelled_put_class(struct labelled_table *table, const json_t *label);

/* Opens the table and writes its header: `corner`, then the classes but the one at `skipped`. */
int labelled_open(struct labelled_table *table, const char *folder, const char *name,
                  const char *corner, const json_t *classes, int64_t skipped);

/* `lines` has a column for each feature, and then any intercept. */
int labelled_write_coefficients(const struct job *job, const char *folder, const json_t *classes,
                                struct view lines);

/* `counts` has a column for each true class. */
int labelled_write_confusion(const char *folder, const json_t *classes, struct view counts);

/* The rest of a line, from a column of `lines`. */
int labelled_put_values(struct labelled_table *table, struct view lines, int64_t col);

#endif
