#include "jobs/linear/regression/regression.h"

#include "base/meter.h"
#include "base/status.h"
#include "jobs/linear/kind.h"
#include "jobs/linear/regression/linear_model.h"
#include "jobs/linear/regression/statistics.h"

static bool wants_estimates(const struct spec *spec)
{
    return spec->output.statistics || spec->output.fitted || spec->output.residuals;
}

int regression_check(const struct job *job)
{
    const struct spec *spec = job->spec;
    const char *place = spec->matrix.place;
    bool of_one_fit = wants_estimates(spec) || spec_has_weights(spec) || spec->params.reg > 0 ||
                      spec->params.has_rcond;
    if (of_one_fit && !job->inputs->target.present)
        return fail(
            STATUS_INPUT,
            "%s: this fit has no target; add inputs.B, or name its column in inputs.A.target",
            place);
    if (wants_estimates(spec) && element_is_complex(job->type))
        return fail(STATUS_INPUT, "%s: statistics, fitted values and residuals are for real inputs",
                    place);
    if (spec->output.statistics && job->rows <= job->cols && !spec->params.has_rcond &&
        !job->inputs->matrix.info.estimated)
        return fail(STATUS_INPUT,
                    "%s: statistics need more rows than the %jd coefficients, and it has %jd",
                    place, (intmax_t)job->cols, (intmax_t)job->rows);
    return STATUS_OK;
}

void regression_take(struct regression *self, const struct job *job, struct lent_buffers lent,
                     struct arena *arena)
{
    const struct spec_output *output = &job->spec->output;
    int64_t targets = job->inputs->target.info.cols;
    *self = (struct regression){.rank = job->cols, .job = job};
    if (!wants_estimates(job->spec))
        return;
    self->estimates = arena_take_view(arena, IN_HOST, "estimates", REAL64, job->cols, targets);
    self->residual_norms = arena_take(arena, IN_HOST, "their residuals", targets * sizeof(double));
    fitted_take(&self->fitted, job, targets, output->fitted || output->residuals, lent, arena);
    if (output->statistics)
        statistics_take(self, arena);
}

int regression_write(struct regression *self, struct run *run)
{
    const struct job *job = self->job;
    const struct spec_output *output = &job->spec->output;
    if (output->statistics) {
        meter_phase("statistics");
        TRY(statistics_write(self, run));
    }
    if (ranks_rank(run->ranks))
        return STATUS_OK;
    if (output->fitted || output->residuals)
        TRY(fitted_write(&self->fitted, self->estimates, job->spec->params.icpt,
                         output->fitted ? "fitted" : NULL, run));
    return linear_model_write(job, run->stage_dir);
}
