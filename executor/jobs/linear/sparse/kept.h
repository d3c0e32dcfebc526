/* Kept sparse factors. Their folder also holds the analysis and the matrix, so that every later
 * solve is refined and checked. docs/sparse.md has the format. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_KEPT_H
#define MATFIT_JOBS_LINEAR_SPARSE_KEPT_H

#include "jobs/linear/sparse/system.h"

static inline bool job_keeps_factors(const struct job *job)
{
    return job->spec->output.keep_factors || !job->inputs->target.present;
}

/* Writes the folder, if the job keeps its factors. `write_own` adds the method's files to it, and
 * lists them in the manifest's layout, whose "files" is an index of stored.h. */
int kept_write(const struct job *job, const struct system *system, const struct run *run,
               int (*write_own)(void *factors, const char *folder, json_t *layout), void *factors);

/* Reads the manifest and the analysis, without its tables, into the model. */
int kept_read_model(struct sparse_model *model, const char *output_dir);
/* Fills the model's tables and the system, for which the caller has made room. */
int kept_read_system(const struct sparse_model *model, struct system *system, const char *folder);

/* Prepares a job with inputs.factors. */
int reuse_prepare(struct job *job);

#endif
