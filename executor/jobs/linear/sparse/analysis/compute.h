/* One run of an analysing helper. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_COMPUTE_H
#define MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_COMPUTE_H

#include "jobs/linear/sparse/analysis.h"

struct analysis_order {
    enum job_name method;
    enum ordering ordering;
    uint64_t host_bytes;
    int threads;
    int cpu_seconds; /* 0 for no limit */
};

/* STATUS_NO_FIT when it meets a limit. */
int analysis_run(struct sparse_model *model, const struct job *job, struct analysis_order order);

#endif
