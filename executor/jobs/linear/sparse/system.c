#include "jobs/linear/sparse/system.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/sparse/share.h"

#include <math.h>
#include <string.h>

static void take_scales(struct system *system, struct csr matrix, struct arena *arena, bool kept)
{
    double *scales = (kept ? arena_keep : arena_take)(
        arena, IN_HOST, "scales", bytes_mul(matrix.rows + matrix.cols, sizeof *scales));
    *system = (struct system){matrix, .row_scales = scales,
                              .col_scales = scales ? scales + matrix.rows : NULL};
}

void system_keep(struct system *system, struct arena *arena, enum element type, int64_t rows,
                 int64_t cols, int64_t nnz, int64_t spare)
{
    take_scales(system, csr_take(arena, "sparse matrix", type, rows, cols, nnz, spare, true), arena,
                true);
}

/* A plan's analysis may have read all of a file that its probe only sampled. */
static int64_t entry_count(const struct job *job)
{
    const struct matrix_info *info = &job->inputs->matrix.info;
    const struct sparse_model *model = job->model;
    return info->estimated ? model->analysis.nnz : info->nnz;
}

static void take_buffers(struct system *system, struct arena *arena)
{
    system->column_sums =
        arena_take(arena, IN_HOST, "column sums", bytes_mul(system->matrix.cols, sizeof(double)));
    system->read_buffer = arena_take(arena, IN_HOST, "read buffer", SOURCE_BUFFER_BYTES);
}

int system_take(struct system *system, const struct job *job, struct arena *arena)
{
    system_keep(system, arena, job->type, job->rows, job->cols, entry_count(job),
                job->inputs->matrix.info.max_row_nnz);
    take_buffers(system, arena);
    return arena->status;
}

int64_t system_take_share(struct system *system, const struct job *job, int nodes,
                          struct ranks *ranks, struct arena *arena)
{
    int64_t nnz = divide_up(entry_count(job), nodes), spare = job->inputs->matrix.info.max_row_nnz;
    take_scales(system,
                csr_take(arena, "share of the sparse matrix", job->type, job->rows, job->cols, nnz,
                         spare, false),
                arena, false);
    system->ranks = ranks;
    take_buffers(system, arena);
    return nnz + spare;
}

static double scale_for(double length)
{
    return length > 0 ? ldexp(1, (int)max64(-1022, min64(-(int64_t)ilogb(length), 1022))) : 1;
}

static int measure(struct system *system)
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
    TRY(ranks_sum(system->ranks, system->column_sums, matrix->cols, REAL64));
    for (int64_t col = 0; col < matrix->cols; col++)
        system->one_norm = fmax(system->one_norm, system->column_sums[col]);
    return ranks_max(system->ranks, &system->infinity_norm, 1);
}

/* From each share's lengths to the whole's. Squared as they are, short ones would vanish. */
static int join_column_lengths(struct system *system)
{
    double *lengths = system->col_scales, *longest = system->column_sums;
    int64_t cols = system->matrix.cols;
    memcpy(longest, lengths, cols * sizeof *lengths);
    TRY(ranks_max(system->ranks, longest, cols));
    for (int64_t col = 0; col < cols; col++)
        lengths[col] = longest[col] > 0 ? pow(lengths[col] / longest[col], 2) : 0;
    TRY(ranks_sum(system->ranks, lengths, cols, REAL64));
    for (int64_t col = 0; col < cols; col++)
        lengths[col] = longest[col] * sqrt(lengths[col]);
    return STATUS_OK;
}

static int equilibrate(struct system *system)
{
    const struct csr *matrix = &system->matrix;
    memset(system->col_scales, 0, matrix->cols * sizeof *system->col_scales);
    for (int64_t row = 0; row < matrix->rows; row++) {
        int64_t start = matrix->starts[row], end = matrix->starts[row + 1];
        double length = 0;
        for (int64_t entry = start; matrix->rows <= matrix->cols && entry < end; entry++)
            length = hypot(length, csr_magnitude(matrix, entry));
        system->row_scales[row] = length;
    }
    TRY(ranks_max(system->ranks, system->row_scales, matrix->rows));
    for (int64_t row = 0; row < matrix->rows; row++) {
        int64_t start = matrix->starts[row], end = matrix->starts[row + 1];
        system->row_scales[row] = scale_for(system->row_scales[row]);
        for (int64_t entry = start; matrix->rows >= matrix->cols && entry < end; entry++) {
            double *column = &system->col_scales[matrix->columns[entry]];
            *column = hypot(*column, csr_magnitude(matrix, entry) * system->row_scales[row]);
        }
    }
    if (system->ranks)
        TRY(join_column_lengths(system));
    for (int64_t col = 0; col < matrix->cols; col++)
        system->col_scales[col] = scale_for(system->col_scales[col]);
    return measure(system);
}

int system_read(struct system *system, const struct source *source, uint64_t *pattern_hash)
{
    struct csr *matrix = &system->matrix;
    enum activity before = meter_switch(ACTIVITY_PARSE);
    int status = system->ranks
                     ? share_read(matrix, source, system->ranks, system->read_buffer, pattern_hash)
                     : csr_read(matrix, source, system->read_buffer);
    if (!status && !system->ranks)
        *pattern_hash = csr_pattern_hash(matrix);
    if (!status)
        status = equilibrate(system);
    meter_switch(before);
    return status;
}

int system_read_analysed(struct system *system, const struct job *job)
{
    const struct sparse_model *model = job->model;
    const struct source *source = job->inputs->matrix.source;
    uint64_t pattern_hash = 0;
    TRY(system_read(system, source, &pattern_hash));
    if (pattern_hash != model->analysis.pattern_hash)
        return fail(STATUS_INPUT, "%s has changed since it was analysed%s", source->name,
                    model->origin == ANALYSIS_SAVED ? "; run matfit inspect --save again" : "");
    return STATUS_OK;
}
