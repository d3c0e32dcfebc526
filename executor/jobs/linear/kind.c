/* lu and qr hand over to the dense kind or the sparse one. */
#include "jobs/linear/kind.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/factors.h"

enum { FEW_COLUMNS = 16 };

static bool factors_sparse_matrix(const struct spec *spec, const struct inputs *inputs)
{
    return !spec->factors && !spec->coefficients.present && inputs->matrix.info.sparse &&
           spec->params.method != METHOD_DENSE;
}

static int prepare(struct job *job, const struct analysis_room *room)
{
    struct factors_info factors = {.sparse = factors_sparse_matrix(job->spec, job->inputs)};
    if (job->spec->factors)
        TRY(factors_read_info(job->spec->factors, &factors));
    job->kind = job->spec->coefficients.present ? &linear_prediction_job
                : factors.sparse                ? &sparse_job
                                                : &dense_job;
    if (job->kind != &linear_prediction_job)
        TRY(regression_check(job));
    return job->kind->prepare(job, room);
}

const struct job_kind linear_job = {.prepare = prepare, .needs_analysis = factors_sparse_matrix};

/* The solution, and dense factors that are kept. */
uint64_t linear_result_bytes(const struct job *job)
{
    const struct spec *spec = job->spec;
    const struct input *target = &job->inputs->target;
    uint64_t entry = element_size(job->type);
    uint64_t bytes = target->present ? bytes_mul3(job->cols, target->info.cols, entry) : 0;
    if (job->kind != &dense_job || spec->factors || (target->present && !spec->output.keep_factors))
        return bytes;
    return bytes_add(bytes, bytes_mul3(job->rows, job->cols,
                                       spec->precision == PRECISION_MIXED ? entry / 2 : entry));
}

/* cuBLAS and cuSOLVER load each family of kernels at its first use: a few columns use
 * the fewest. LU may go on by QR, and so counts as much. */
struct cuda_overhead linear_cuda_overhead(const struct job *job)
{
    int host = min64(job->rows, job->cols) <= FEW_COLUMNS ? 450 : 505;
    return (struct cuda_overhead){host * MIB, 900 * MIB};
}
