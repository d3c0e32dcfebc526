/* Kept sparse factors also hold the analysis and the matrix, so that every later solve is refined.
 * docs/sparse.md has the format. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_KEEP_H
#define MATFIT_JOBS_LINEAR_SPARSE_KEEP_H

#include "jobs/linear/sparse/system.h"

/* What every method's `save` starts with. */
int keep_system(const struct sparse_model *model, const struct system *system, const char *folder,
                json_t *layout);

/* Prepares a job with inputs.factors: reads the manifest, and the analysis without its tables. */
int keep_read_model(struct job *job);
/* Fills the model's tables and the system's matrix, for which the caller has made room. */
int keep_read_system(const struct sparse_model *model, struct system *system, const char *folder);

#endif
