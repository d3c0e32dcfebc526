#include "jobs/linear/sparse/qr/dependent.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/shapes.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_LISTED = 1000 };

uint64_t dependence_bytes(const struct job *job)
{
    return job->spec->params.has_rcond ? bytes_mul(job->cols, sizeof(double) + sizeof(bool)) : 0;
}

int dependence_open(struct dependence *self, const struct job *job)
{
    *self = (struct dependence){.is_known = !dependence_bytes(job)};
    if (self->is_known)
        return STATUS_OK;
    self->norms = calloc(job->cols, sizeof *self->norms + sizeof *self->dropped);
    if (!self->norms)
        return fail_errno(STATUS_SYSTEM, "cannot look for dependent columns");
    self->dropped = (bool *)(self->norms + job->cols);
    return STATUS_OK;
}

void dependence_close(struct dependence *self)
{
    free(self->norms);
}

/* A dependent column's pivot is the tiny entry, or the rounding, times the size of its combination.
 */
static double tolerance(const struct job *job)
{
    return fmax(job->spec->params.rcond, sqrt(element_epsilon(job->type)) / 10);
}

void dependence_apply(struct dependence *self, const struct job *job, struct csr *matrix)
{
    struct view values = csr_values(matrix);
    double tiny = fmax(tolerance(job) * 1e-4, 10 * element_epsilon(job->type));
    for (int64_t entry = 0; entry < matrix->nnz; entry++) {
        int32_t col = matrix->columns[entry];
        if (!self->is_known)
            self->norms[col] = hypot(self->norms[col], cabs(view_get(values, entry, 0)));
        else if (self->dropped[col])
            view_set(values, entry, 0, 0);
    }
    for (int64_t col = 0, entry = matrix->nnz - matrix->cols; col < matrix->cols; col++, entry++) {
        double norm = self->norms[col] > 0 ? self->norms[col] : 1;
        if (!self->is_known)
            view_set(values, entry, 0, fmax(creal(view_get(values, entry, 0)), tiny * norm));
        else if (self->dropped[col])
            view_set(values, entry, 0, norm);
    }
}

void dependence_find(struct dependence *self, const struct job *job, const double *pivots,
                     const int32_t *places, const double *scales, json_t *result)
{
    const struct source *matrix = job->inputs->matrix.source;
    json_t *names = json_array();
    int64_t first = 0;
    for (int64_t col = 0; col < job->cols; col++) {
        self->dropped[col] = self->norms[col] == 0 ||
                             pivots[places[col]] / scales[col] < tolerance(job) * self->norms[col];
        first = self->count ? first : col;
        if (self->dropped[col] && self->count++ < MOST_LISTED)
            json_array_append_new(names,
                                  printable_text(matrix_column_name(matrix->columns, col).text));
    }
    self->is_known = true;
    json_object_set_new(result, "rank", json_integer(job->cols - self->count));
    json_object_set_new(result, "dropped_columns", names);
    if (self->count)
        job_warning(
            "%s has %jd dependent columns, the first of them column %s: their unknowns are zero, "
            "and result.dropped_columns lists them",
            job_matrix_name(job), (intmax_t)self->count, source_column_text(matrix, first).text);
}
