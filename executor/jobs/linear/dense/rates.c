/* What the methods' fits and cost models share. */
#include "jobs/linear/dense/method.h"

#include "base/sizes.h"

#include <math.h>

/* Of A and B. */
enum { THREAD_ENTRIES = 1 << 19 };

int dense_threads(const struct job *job, const struct fit *fit)
{
    uint64_t entries = bytes_mul(job->rows, bytes_add(job->cols, rhs_count(job)));
    return (int)min64(fit->cpus, 2 + entries / THREAD_ENTRIES);
}

double dense_gemm_rate(const struct budget *budget, enum element type)
{
    const struct rates *rates = &budget->rates;
    if (budget->gpus)
        return budget->gpus *
               (element_is_double(type) ? rates->gpu_flops : rates->gpu_single_flops);
    return budget->cpus * rates->core_flops * (element_is_double(type) ? 1 : 2);
}

double dense_memory_pass_seconds(const struct job *job, const struct budget *budget, int threads)
{
    const struct rates *rates = &budget->rates;
    double bytes = (double)job->rows * (double)job->cols * (double)element_size(job->type);
    return bytes / fmin(threads * rates->core_memory_bytes, rates->node_memory_bytes);
}

double dense_refining_passes(const struct job *job)
{
    bool is_coarse = !element_is_double(model_of(job)->shape.type) &&
                     (model_of(job)->mixed || min64(job->rows, job->cols) >= 1000);
    return is_coarse ? 4 : 0;
}

double dense_pass_seconds(const struct job *job, const struct budget *budget, int threads)
{
    const struct matrix_info *info = &job->inputs->matrix.info;
    double disk = (double)info->read_bytes / budget->rates.input_read_bytes;
    double cores =
        info->read_cpu_seconds / threads + 2 * dense_memory_pass_seconds(job, budget, threads);
    /* Some threads work while others wait for the disk, though never quite in step. */
    return threads > 1 || budget->gpus ? hypot(disk, cores) : disk + cores;
}
