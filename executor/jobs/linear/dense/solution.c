#include "jobs/linear/dense/solution.h"

#include "base/status.h"

#include <math.h>

double backward_error_of(double residual, double a_norm, double x_norm, double b_norm)
{
    return residual == 0 ? 0 : residual / (a_norm * x_norm + b_norm);
}

double acceptable_error(const struct job *job)
{
    return element_epsilon(job->type) * fmax(16, sqrt((double)job->cols));
}

int solution_judge(const struct job *job, double backward_error, double residual_norm,
                   json_t *result)
{
    const char *remedy =
        job->spec->factors ? "inputs.A is not the matrix that was factored"
        : job->spec->job == JOB_LU
            ? "the pivots grew too much (use job: qr), or the solution is out of range"
            : "its entries are too large; scale them";
    if (!(backward_error < sqrt(element_epsilon(job->type))))
        return fail(STATUS_NUMERIC,
                    "the solution fails its check, with a backward error of %.1e: %s",
                    backward_error, remedy);
    if (backward_error > 100 * acceptable_error(job))
        job_warning("the backward error is %.1e, which is high: %s", backward_error, remedy);
    json_object_set_new(result, "backward_error", json_real(backward_error));
    if (job->inputs->target.present)
        json_object_set_new(result, "residual_norm", json_real(residual_norm));
    return STATUS_OK;
}

int solution_open(struct result_file **file, const struct job *job, const struct run *run,
                  void *buffer)
{
    const struct input *target = &job->inputs->target;
    struct result_shape shape = {job->type, job->cols, target->info.cols, target->info.is_vector,
                                 false};
    *file = NULL;
    if (!target->present || ranks_rank(run->ranks))
        return STATUS_OK;
    return result_file_open(file, run->stage_dir, "solution", job->spec->output.format, shape,
                            buffer);
}
