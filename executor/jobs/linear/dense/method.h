/* A dense job takes the fastest of several methods that fits. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_METHOD_H
#define MATFIT_JOBS_LINEAR_DENSE_METHOD_H

#include "jobs/job.h"
#include "jobs/linear/dense/panels/checkpoint.h"

/* job->model. */
struct dense_model {
    struct shape shape;
    bool keeps; /* the factors are an output */
    bool mixed; /* `shape` is in single precision, and the solution in double */
    struct kept kept;
};

struct dense_method {
    bool (*applies)(const struct job *job, const struct budget *budget);
    void (*fit)(const struct job *job, const struct budget *budget, struct fit *fit);
    void (*layout)(const struct job *job, const struct fit *fit, struct arena *arena);
    int (*run)(const struct job *job, const struct fit *fit, struct run *run);
};

extern const struct dense_method slabs_method, tsqr_method, scalapack_method;

static inline const struct dense_model *model_of(const struct job *job)
{
    return job->model;
}

/* Right-hand sides; without B, the one probe. */
static inline int64_t rhs_count(const struct job *job)
{
    return job->inputs->target.present ? job->inputs->target.info.cols : 1;
}

/* For cost models. gemm's rate in that type, and one pass over the input on so many threads. */
double dense_gemm_rate(const struct budget *budget, enum element type);
double dense_pass_seconds(const struct job *job, const struct budget *budget, int threads);
double dense_memory_pass_seconds(const struct job *job, const struct budget *budget, int threads);

#endif
