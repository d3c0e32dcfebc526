#include "jobs/linear/shapes.h"

#include "base/status.h"

static const char *name_of(const struct input_spec *input, const char *otherwise)
{
    return input->path ? input->path : otherwise;
}

const char *job_matrix_name(const struct job *job)
{
    const struct spec *spec = job->spec;
    return name_of(&spec->matrix,
                   spec->factors && !job->inputs->matrix.present ? spec->factors : "inputs.A");
}

int job_check_shapes(const struct job *job)
{
    const struct spec *spec = job->spec;
    const struct input *matrix = &job->inputs->matrix, *target = &job->inputs->target;
    const char *name = spec->factors ? spec->factors : name_of(&spec->matrix, "inputs.A");
    bool exact = !matrix->info.estimated && !target->info.estimated;
    if (job->rows < 1 || job->cols < 1 || (target->present && target->info.cols < 1))
        return fail(STATUS_INPUT, "%s is empty",
                    job->rows && job->cols ? name_of(&spec->target, "inputs.B") : name);
    if (exact && spec->job == JOB_LU && job->rows != job->cols)
        return fail(STATUS_INPUT,
                    "%s is %jd x %jd, and lu needs a square matrix; job: qr solves least squares",
                    name, (intmax_t)job->rows, (intmax_t)job->cols);
    if (exact && target->present && target->info.rows != job->rows)
        return fail(STATUS_INPUT, "%s has %jd rows, but %s has %jd",
                    name_of(&spec->target, "inputs.B"), (intmax_t)target->info.rows, name,
                    (intmax_t)job->rows);
    return STATUS_OK;
}
