/* Kept factors: the folder `factors` in a job's output, with a manifest that says what it holds. */
#ifndef MATFIT_JOBS_LINEAR_FACTORS_H
#define MATFIT_JOBS_LINEAR_FACTORS_H

#include "jobs/job.h"

#define FACTORS_FOLDER "factors"

struct factors_info {
    enum job_name job;
    bool sparse;
    enum element type;
    int64_t rows, cols; /* of A */
};

/* Writes the versioned, checksummed manifest into the factors folder. `layout`, which is consumed,
 * is the kind's own description of its files. */
int factors_write_manifest(const char *factors_dir, const struct factors_info *info,
                           json_t *layout);

/* Both take the output folder. The caller owns `layout`. */
int factors_read_info(const char *output_dir, struct factors_info *info);
int factors_read_manifest(const char *output_dir, struct factors_info *info, json_t **layout);

#endif
