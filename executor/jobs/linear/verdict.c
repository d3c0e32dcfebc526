#include "jobs/linear/verdict.h"

#include "base/status.h"

#include <math.h>

int condition_judge(const struct job *job, enum element type, double rcond, int64_t weakest,
                    json_t *result)
{
    bool wide = job->rows < job->cols;
    const char *line = wide ? "row" : "column";
    const char *name = job->spec->matrix.path ? job->spec->matrix.path : "inputs.A";
    const char *fault = job->spec->job == JOB_LU ? "singular" : "rank deficient";
    const char *remedy = element_is_double(type) ? "" : "; try precision: double";
    double epsilon = element_epsilon(type);
    intmax_t number = weakest + 1;
    struct column_text which =
        source_column_text(wide ? NULL : job->inputs->matrix.source, weakest);
    if (isnan(rcond))
        rcond = 0;
    json_object_set_new(result, "rcond", json_real(rcond));
    json_object_set_new(result, wide ? "weakest_row" : "weakest_column", json_integer(number));

    if (rcond == 0)
        return fail(STATUS_NUMERIC, "%s is %s: %s %s is zero or a combination of other %ss%s", name,
                    fault, line, which.text, line, remedy);
    if (rcond < epsilon)
        return fail(STATUS_NUMERIC,
                    "%s is %s to working precision (scaled reciprocal condition %.1e): %s %s is "
                    "the weakest, nearly a combination of other %ss%s",
                    name, fault, rcond, line, which.text, line, remedy);
    if (rcond < sqrt(epsilon))
        job_warning(
            "%s is ill-conditioned (scaled reciprocal condition %.1e; %s %s is the weakest): "
            "the solution may have only %.0f correct digits",
            name, rcond, line, which.text, floor(log10(rcond / epsilon)));
    return STATUS_OK;
}
