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

/* Kept factors held ready, for `matfit solve` and `matfit export`. */
struct factors_kind {
    /* Loads as much as the budget allows. STATUS_NO_FIT leaves the least budget there, for the
     * caller to name. The arena in `run` is real; of the rest only cpu, devices and scratch_dir are
     * set. */
    int (*open)(const char *output_dir, struct budget *budget, struct run *run, void **held);
    /* x, of info.cols entries, from b, of info.rows; both in host memory and of info.type. */
    int (*solve)(void *held, struct view b, struct view x);
    /* Writes the factors as ordinary files. */
    int (*export_to)(void *held, const char *folder, enum result_format format);
    void (*close)(void *held);
};

extern const struct factors_kind dense_factors, sparse_factors;

#endif
