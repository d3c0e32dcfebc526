#include "jobs/linear/shapes.h"

#include "base/status.h"

static const char *name_of(const struct input_spec *input, const char *otherwise)
{
    return input->path ? input->path : otherwise;
}

int job_adopt_factors(struct job *job, const struct factors_info *factors)
{
    const struct spec *spec = job->spec;
    const struct input *matrix = &job->inputs->matrix;
    if (factors->job != spec->job)
        return fail(STATUS_INPUT, "%s holds the factors of job: %s; set that here too",
                    spec->factors, factors->job == JOB_QR ? "qr" : "lu");
    if (matrix->present && !matrix->info.estimated &&
        (job->rows != factors->rows || job->cols != factors->cols))
        return fail(STATUS_INPUT,
                    "%s is %jd x %jd, but the factors in %s are of a %jd x %jd matrix",
                    name_of(&spec->matrix, "inputs.A"), (intmax_t)job->rows, (intmax_t)job->cols,
                    spec->factors, (intmax_t)factors->rows, (intmax_t)factors->cols);
    job->rows = factors->rows;
    job->cols = factors->cols;
    job->type = element_of(element_is_complex(job->type) || element_is_complex(factors->type),
                           element_is_double(factors->type));
    return STATUS_OK;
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
