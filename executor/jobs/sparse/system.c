#include "jobs/sparse/system.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"

#include <math.h>
#include <string.h>

void system_keep(struct system *system, struct arena *arena, enum element type, int64_t rows,
                 int64_t cols, int64_t nnz, int64_t spare)
{
    double *scales = arena_keep(arena, IN_HOST, "scales", bytes_mul(rows + cols, sizeof *scales));
    *system = (struct system){csr_take(arena, "sparse matrix", type, rows, cols, nnz, spare, true),
                              .row_scales = scales, .col_scales = scales ? scales + rows : NULL};
}

int system_take(struct system *system, const struct job *job, struct arena *arena)
{
    const struct matrix_info *info = &job->inputs->matrix.info;
    const struct sparse_model *model = job->model;
    /* A plan's analysis may have read all of a file that its probe only sampled. */
    int64_t nnz = info->estimated ? model->analysis.nnz : info->nnz;
    system_keep(system, arena, job->type, job->rows, job->cols, nnz, info->max_row_nnz);
    system->column_sums =
        arena_take(arena, IN_HOST, "column sums", bytes_mul(job->cols, sizeof(double)));
    system->read_buffer = arena_take(arena, IN_HOST, "read buffer", SOURCE_BUFFER_BYTES);
    return arena->status;
}

static double scale_for(double length)
{
    return length > 0 ? ldexp(1, (int)max64(-1022, min64(-(int64_t)ilogb(length), 1022))) : 1;
}

static void measure(struct system *system)
{
    const struct csr *matrix = &system->matrix;
    system->one_norm = system->infinity_norm = 0;
    memset(system->column_sums, 0, matrix->cols * sizeof *system->column_sums);
    for (int64_t row = 0; row < matrix->rows; row++) {
        double sum = 0;
        for (int64_t entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++) {
            int32_t col = matrix->columns[entry];
            double size =
                csr_magnitude(matrix, entry) * system->row_scales[row] * system->col_scales[col];
            sum += size;
            system->column_sums[col] += size;
        }
        system->infinity_norm = fmax(system->infinity_norm, sum);
    }
    for (int64_t col = 0; col < matrix->cols; col++)
        system->one_norm = fmax(system->one_norm, system->column_sums[col]);
}

static void equilibrate(struct system *system)
{
    const struct csr *matrix = &system->matrix;
    memset(system->col_scales, 0, matrix->cols * sizeof *system->col_scales);
    for (int64_t row = 0; row < matrix->rows; row++) {
        int64_t start = matrix->starts[row], end = matrix->starts[row + 1];
        double length = 0;
        for (int64_t entry = start; matrix->rows <= matrix->cols && entry < end; entry++)
            length = hypot(length, csr_magnitude(matrix, entry));
        system->row_scales[row] = scale_for(length);
        for (int64_t entry = start; matrix->rows >= matrix->cols && entry < end; entry++) {
            double *column = &system->col_scales[matrix->columns[entry]];
            *column = hypot(*column, csr_magnitude(matrix, entry) * system->row_scales[row]);
        }
    }
    for (int64_t col = 0; col < matrix->cols; col++)
        system->col_scales[col] = scale_for(system->col_scales[col]);
    measure(system);
}

int system_read(struct system *system, const struct source *source)
{
    enum activity before = meter_switch(ACTIVITY_PARSE);
    int status = csr_read(&system->matrix, source, system->read_buffer);
    if (!status)
        equilibrate(system);
    meter_switch(before);
    return status;
}

int system_read_analysed(struct system *system, const struct job *job)
{
    const struct sparse_model *model = job->model;
    const struct source *source = job->inputs->matrix.source;
    TRY(system_read(system, source));
    if (csr_pattern_hash(&system->matrix) != model->analysis.pattern_hash)
        return fail(STATUS_INPUT, "%s has changed since it was analysed%s", source->name,
                    model->origin == ANALYSIS_SAVED ? "; run matfit inspect --save again" : "");
    return STATUS_OK;
}
