/* The normal equations square the condition, which quadruple precision makes up for: R is as good
 * as Householder's, and the solution as a refined one. */
#include "jobs/linear/dense/tsqr/from_gram.h"

#include "base/sizes.h"
#include "base/status.h"

#include <math.h>

/* Of a column's sum of squares: the range in which no product that counts is out of range, and the
 * least part that is not a combination of the columns before it. */
#define RANGE 1e200
#define LEAST_PIVOT 1e-15

bool gram_serves(const struct job *job, const struct budget *budget)
{
    const struct spec *spec = job->spec;
    if (job->inputs->matrix.source)
        return job->inputs->gram;
    /* Without an intercept, it takes the rows to tell whether a column stands in for one. */
    bool needs_rows =
        spec->params.has_rcond || spec->output.fitted || spec->output.residuals ||
        (!spec->params.icpt && (spec->output.statistics || spec->matrix.categorical.count));
    return !needs_rows && job->type == REAL64 && !budget->gpus && budget->nodes <= 1 &&
           inputs_can_sum(job->inputs, budget->cpus, budget->host_bytes);
}

/* Of [A B], whose A has the ones only as an intercept, and the rows of a ridge. */
static quad entry(const struct job *job, int64_t i, int64_t j)
{
    bool lacks_ones = !job->spec->params.icpt;
    bool is_penalised = i == j && i < job->inputs->given.matrix.info.cols;
    return gram_entry(job->inputs->gram, i + (lacks_ones && i >= job->cols),
                      j + (lacks_ones && j >= job->cols)) +
           (is_penalised ? job->spec->params.reg : 0);
}

/* As U' D U, with U by columns and D on its diagonal. One target is no pivot for another. */
static int factor(struct tsqr *tsqr)
{
    const struct job *job = tsqr->job;
    int64_t width = tsqr->width;
    for (int64_t j = 0; j < width; j++) {
        quad *column = tsqr->gram_factor + j * width, squares = entry(job, j, j), pivot = squares;
        int64_t count = min64(j, job->cols);
        for (int64_t i = 0; i < count; i++) {
            column[i] = entry(job, i, j);
            for (int64_t k = 0; k < i; k++)
                column[i] -= tsqr->gram_factor[i * width + k] * column[k];
        }
        for (int64_t i = 0; i < count; i++) {
            quad above = tsqr->gram_factor[i * width + i], product = column[i];
            view_set(tsqr->triangle, i, j, (double)(product / sqrt((double)above)));
            column[i] = product / above;
            pivot -= column[i] * product;
        }
        if (!(squares > 1 / RANGE && squares < RANGE && pivot > LEAST_PIVOT * squares))
            return STATUS_NEEDS_ROWS;
        column[j] = pivot;
        view_set(tsqr->triangle, j, j, sqrt((double)pivot));
    }
    return STATUS_OK;
}

int gram_reduce(struct tsqr *tsqr, struct arena *arena)
{
    tsqr->gram_factor = arena_keep(arena, IN_HOST, "R in quadruple precision",
                                   tsqr->width * tsqr->width * sizeof(quad));
    if (!tsqr->run || arena->status)
        return arena->status;
    meter_phase("factor");
    meter_count(COUNT_FLOPS, tsqr->fit->flops);
    return factor(tsqr);
}

void gram_solve(const struct tsqr *tsqr, int64_t rhs, double *x, struct carried *carried)
{
    const struct job *job = tsqr->job;
    quad exact[GRAM_MOST_WIDTH];
    for (int64_t i = job->cols; i--;) {
        exact[i] = tsqr->gram_factor[(job->cols + rhs) * tsqr->width + i];
        for (int64_t k = i + 1; k < job->cols; k++)
            exact[i] -= tsqr->gram_factor[k * tsqr->width + i] * exact[k];
        x[i] = (double)exact[i];
    }
    carried->gradient = 0;
    for (int64_t i = 0; i < job->cols; i++) {
        quad sum = entry(job, i, job->cols + rhs);
        for (int64_t k = 0; k < job->cols; k++)
            sum -= entry(job, i, k) * x[k];
        carried->gradient = hypot(carried->gradient, (double)sum);
    }
    carried->normal_error = (double)tsqr->width * gram_error(job->inputs->gram);
}
