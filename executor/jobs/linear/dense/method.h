/* A dense job takes the fastest of several methods that fits. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_METHOD_H
#define MATFIT_JOBS_LINEAR_DENSE_METHOD_H

#include "jobs/linear/dense/system.h"

/* When factors give no solution, the job goes on with more stable ones in the same memory. */
enum stage { STAGE_FIRST, STAGE_CHOLESKY, STAGE_LU, STAGE_DOUBLE, STAGE_QR };

/* job->model. */
struct dense_model {
    struct dense_shape shape;
    bool mixed; /* `shape` is in single precision, and the solution in double */
    enum stage stage;
    const struct job *adjoint_of; /* a wide job whose triangle this one finds; or NULL */
    json_t *kept;                 /* the layout of inputs.factors */
};

struct dense_method {
    bool (*applies)(const struct job *job, const struct budget *budget);
    void (*fit)(const struct job *job, const struct budget *budget, struct fit *fit);
    /* Factors the matrix as scaled at *level, and solves. With STATUS_RESCALED that may name the
     * next level. Without a run it only lays itself out. */
    int (*attempt)(const struct job *job, const struct fit *fit, int *level, struct run *run,
                   struct arena *arena);
    /* For the later stages: makes the choices again, the leanest without a budget. */
    void (*refit)(const struct job *job, const struct budget *budget, struct fit *fit);
};

extern const struct dense_method slabs_method, tsqr_method, scalapack_method, columns_method;

enum { TSQR_MOST_WIDTH = 32768 };
/* BLAS counts rows in 32 bits. Only a streamed least-squares problem may have more. */
#define MOST_ROWS ((int64_t)2000000000)

/* Whether the job needs R in one piece, which no other method gives. */
bool tsqr_is_needed(const struct job *job);

/* Under params.rcond, a wide matrix goes through TSQR as its adjoint. */
extern const struct job_kind wide_job;
bool wide_applies(const struct job *job);

static inline const struct dense_model *model_of(const struct job *job)
{
    return job->model;
}

/* For a job's own factors. LU takes a matrix that is stored by rows as its adjoint. */
struct dense_shape dense_shape_for(const struct job *job, const struct panel_method *method,
                                   enum element type);
/* Whether the panels are loaded from the input's adjoint. */
bool dense_reads_adjoint(const struct job *job);

/* A checkpoint names its panels' method and type, and so its stage. */
void dense_note_shape(const struct dense_shape *shape, json_t *state);
bool dense_shape_is_noted(const struct job *job, const json_t *state);

/* Transposing an input costs as much as this many more passes through memory. */
enum { TRANSPOSING_PASSES = 3 };

/* For OpenBLAS: the fit's cores, or fewer where the job is too small to be worth their buffers. */
int dense_threads(const struct job *job, const struct fit *fit);

/* For cost models. gemm's rate in that type, and one pass over the input on so many threads. */
double dense_gemm_rate(const struct budget *budget, enum element type);
double dense_pass_seconds(const struct job *job, const struct budget *budget, int threads);
double dense_memory_pass_seconds(const struct job *job, const struct budget *budget, int threads);
/* The passes over the input that a well-behaved job's refinement takes, for each block. */
double dense_refining_passes(const struct job *job);

#endif
