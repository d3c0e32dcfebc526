#include "jobs/linear/sparse/system.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/sparse/share.h"
#include "jobs/linear/sparse/symmetry.h"

#include <complex.h>

#define BLOCK_BYTES (16 * MIB)

int64_t solve_block(const struct job *job)
{
    int64_t affordable = BLOCK_BYTES / sizeof(double) / max64(job->rows, job->cols);
    return min64(min64(rhs_count(job), MAX_BLOCK), max64(affordable, 2));
}

int64_t solve_rounds(const struct job *job)
{
    return divide_up(rhs_count(job), solve_block(job));
}

static int visit(struct linear_operator *base, struct share band, matrix_visitor *visitor,
                 void *context)
{
    const struct csr *matrix = &((struct system *)base)->matrix;
    visitor(context, &(struct matrix_block){0, 0, csr_values(matrix), false, band.count,
                                            matrix->starts, matrix->columns,
                                            base->scaling->row_scales, base->scaling->col_scales});
    return STATUS_OK;
}

static void take_scales(struct system *system, struct csr matrix, struct arena *arena, bool kept)
{
    *system =
        (struct system){{visit, &system->scaling, NULL, 1, .is_sparse = true}, .matrix = matrix};
    scaling_take(&system->scaling, matrix.rows, matrix.cols, false, kept, arena);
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
    return info->estimated ? job_analysis(job)->nnz : info->nnz;
}

static int64_t longest_row(const struct job *job)
{
    return max64(job->inputs->matrix.info.max_row_nnz, job_analysis(job)->longest_row);
}

static void take_buffers(struct system *system, const struct job *job, bool thorough,
                         struct arena *arena)
{
    system->scaler = scaler_take(&system->base, job->type, thorough, NULL, arena);
    system->read_buffer = arena_take(arena, IN_HOST, "read buffer", SOURCE_BUFFER_BYTES);
}

int system_take(struct system *system, const struct job *job, bool thorough, struct arena *arena)
{
    system_keep(system, arena, job->type, job->rows, job->cols, entry_count(job), longest_row(job));
    take_buffers(system, job, thorough, arena);
    return arena->status;
}

int64_t system_take_share(struct system *system, const struct job *job, int nodes,
                          struct ranks *ranks, struct arena *arena)
{
    int64_t nnz = divide_up(entry_count(job), nodes), spare = longest_row(job);
    take_scales(system,
                csr_take(arena, "share of the sparse matrix", job->type, job->rows, job->cols, nnz,
                         spare, false),
                arena, false);
    system->base.ranks = ranks;
    take_buffers(system, job, true, arena);
    return nnz + spare;
}

int system_read(struct system *system, const struct source *source, uint64_t *pattern_hash)
{
    enum activity before = meter_switch(ACTIVITY_PARSE);
    int status =
        share_read(&system->matrix, source, system->base.ranks, system->read_buffer, pattern_hash);
    meter_switch(before);
    return status;
}

/* A checkpoint of version 1 holds factors under these: the rows and then the columns brought to
 * unit length, but for the long side of a rectangular matrix. */
static void scale_as_version_1(struct system *system)
{
    const struct csr *matrix = &system->matrix;
    double *rows = system->scaling.row_scales, *cols = system->scaling.col_scales;
    view_zero(view_of(rows, REAL64, matrix->rows + matrix->cols, 1));
    for (int64_t row = 0; row < matrix->rows; row++) {
        int64_t start = matrix->starts[row], end = matrix->starts[row + 1];
        for (int64_t entry = start; matrix->rows <= matrix->cols && entry < end; entry++)
            rows[row] = hypot(rows[row], cabs(view_get(csr_values(matrix), entry, 0)));
        rows[row] = scale_for(rows[row]);
        for (int64_t entry = start; matrix->rows >= matrix->cols && entry < end; entry++)
            cols[matrix->columns[entry]] =
                hypot(cols[matrix->columns[entry]],
                      cabs(view_get(csr_values(matrix), entry, 0)) * rows[row]);
    }
    for (int64_t col = 0; col < matrix->cols; col++)
        cols[col] = scale_for(cols[col]);
    system->scaling.level = SCALING_EQUILIBRATED;
    system->has_old_scales = true;
}

int system_load(struct system *system, const struct job *job, int level, const json_t *state)
{
    const struct sparse_model *model = job->model;
    const struct source *source = job->inputs->matrix.source;
    uint64_t pattern_hash = 0;
    TRY(system_read(system, source, &pattern_hash));
    if (pattern_hash != model->analysis.pattern_hash)
        return fail(STATUS_INPUT, "%s has changed since it was analysed%s", source->name,
                    model->origin == ANALYSIS_SAVED ? "; run matfit inspect --save again" : "");
    system->structure = STRUCTURE_GENERAL;
    if (is_symmetric(model->analysis.structure))
        TRY(structure_find(&system->structure, &system->matrix, job, system->base.ranks,
                           system->scaler.short_sums));
    if (!state || scaling_noted_level(state))
        return scaler_run(&system->scaler, level);
    scale_as_version_1(system);
    return STATUS_OK;
}

void system_note_scales(const struct system *system, json_t *state)
{
    if (!system->has_old_scales)
        scaling_note(&system->scaling, state);
}

int system_check_scales(const struct system *system, const json_t *state)
{
    if (system->has_old_scales || scaling_is_noted(&system->scaling, state))
        return STATUS_OK;
    return fail(STATUS_INPUT, "it is of the matrix under other scales");
}

void system_take_solver(struct system *system, struct solver *solver, const struct job *job,
                        struct source_operator *named, struct arena *arena)
{
    const struct analysis *analysis = job_analysis(job);
    const struct input *matrix = &job->inputs->matrix;
    struct block_reader reader = {1, arena_take(arena, IN_HOST, "read buffer", SOURCE_BUFFER_BYTES),
                                  .source = matrix->source};
    *solver = (struct solver){job, &system->scaling, &system->summary, .matrix = &system->base};
    summary_take(&system->summary, analysis->type, job->rows, job->cols, false, arena);
    if (job->spec->factors && matrix->present) {
        source_operator_take(named, &matrix->info, reader, &system->scaling,
                             (struct operator_choices){analysis->type, 1, .sparse = true}, arena);
        solver->matrix = &named->base;
    }
    solver_layout(
        solver,
        (struct solver_choices){analysis->type, solve_block(job), analysis->job == JOB_QR, reader},
        arena);
}

/* It marks the places that it has passed, and then restores them. */
bool permutation_is_odd(int32_t *places, int64_t count)
{
    int64_t swaps = 0;
    for (int32_t first = 0; first < count; first++)
        for (int32_t at = first; places[at] >= 0; at = ~places[at]) {
            swaps += at != first;
            places[at] = ~places[at];
        }
    for (int64_t at = 0; at < count; at++)
        places[at] = ~places[at];
    return swaps % 2;
}
