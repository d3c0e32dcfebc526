#include "jobs/linear/matrix/source_operator.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/matrix/vectors.h"

#define THREAD_CHUNK_BYTES (2 * MIB)
#define GENERATED_CHUNK_BYTES (512 * KIB)
/* Most jobs never fill it, so many threads share this much. */
#define TEAM_CHUNK_BYTES (16 * MIB)
enum { SPARSE_CHUNK_ENTRIES = 1 << 16 };

/* The lines from `first` on, or for an operator with bands those rows. */
static int visit_chunk(struct source_operator *self, int64_t first, int64_t count,
                       matrix_visitor *visitor, void *context)
{
    bool banded = self->base.band_rows;
    struct matrix_block block = {
        banded || self->by_rows ? first : 0, banded || self->by_rows ? 0 : first,
        banded ? view_rows(self->chunk, 0, count) : view_cols(self->chunk, 0, count),
        .adjoint = self->by_rows};
    if (checkpoint_stopping(self->checkpoint))
        return STATUS_MUST_STOP;
    if (self->chunk_first != first || self->chunk_version != self->base.scaling->version)
        TRY(reader_read(&self->reader, self->by_rows, banded ? first : 0, banded ? 0 : first,
                        block.values));
    self->chunk_first = first;
    self->chunk_version = self->base.scaling->version;
    visitor(context, &block);
    return STATUS_OK;
}

static int visit_dense(struct linear_operator *matrix, struct share band, matrix_visitor *visitor,
                       void *context)
{
    struct source_operator *self = (struct source_operator *)matrix;
    if (matrix->band_rows) {
        int64_t done = band.first + band.count - matrix->own_rows.first;
        meter_progress((double)done / (double)matrix->own_rows.count,
                       divide_up(done, matrix->band_rows),
                       divide_up(matrix->own_rows.count, matrix->band_rows));
        return visit_chunk(self, band.first, band.count, visitor, context);
    }
    int64_t count = self->by_rows ? matrix->scaling->rows : matrix->scaling->cols;
    int64_t step = self->chunk.cols, chunks = divide_up(count, step);
    for (int64_t at = ranks_rank(matrix->ranks); at < chunks; at += ranks_size(matrix->ranks)) {
        TRY(visit_chunk(self, at * step, min64(step, count - at * step), visitor, context));
        meter_progress((double)(at + 1) / (double)chunks, at + 1, chunks);
    }
    return STATUS_OK;
}

static int visit_sparse(struct linear_operator *matrix, struct share band, matrix_visitor *visitor,
                        void *context)
{
    struct source_operator *self = (struct source_operator *)matrix;
    struct sparse_rows *rows = &self->sparse;
    for (int64_t row = 0; row < band.count; row += rows->rows) {
        TRY(source_read_sparse(self->reader.source, row, rows, self->reader.buffers));
        visitor(context, &(struct matrix_block){
                             row, 0, self->chunk, false, rows->rows, rows->starts, rows->columns,
                             matrix->scaling->row_scales, matrix->scaling->col_scales});
    }
    return STATUS_OK;
}

static void take_sparse(struct source_operator *matrix, const struct matrix_info *info,
                        enum element type, struct arena *arena)
{
    int64_t entries = max64(SPARSE_CHUNK_ENTRIES, info->max_row_nnz);
    matrix->chunk = arena_take_view(arena, IN_HOST, "chunk of the input", type, entries, 1);
    int64_t *starts = arena_take(arena, IN_HOST, "its rows and columns",
                                 (entries + 1) * (sizeof(int64_t) + sizeof(int32_t)));
    matrix->sparse = (struct sparse_rows){entries,
                                          entries,
                                          type,
                                          0,
                                          starts,
                                          starts ? (int32_t *)(starts + entries + 1) : NULL,
                                          matrix->chunk.data};
}

void source_operator_take(struct source_operator *matrix, const struct matrix_info *info,
                          struct block_reader reader, struct scaling *scaling,
                          struct operator_choices choices, struct arena *arena)
{
    enum element type = double_of(choices.type);
    bool sparse = choices.sparse && info->sparse;
    bool by_rows = !choices.band_rows && !reads_by_columns(info, false);
    *matrix = (struct source_operator){{sparse ? visit_sparse : visit_dense, scaling, NULL,
                                        reader.threads, sparse, .band_rows = choices.band_rows},
                                       reader_of(reader, reader.source, scaling),
                                       NULL,
                                       by_rows,
                                       .chunk_first = -1};
    if (sparse) {
        take_sparse(matrix, info, type, arena);
        return;
    }
    int64_t length = choices.band_rows ? choices.band_rows
                     : by_rows         ? scaling->cols
                                       : scaling->rows;
    int64_t count = by_rows ? scaling->rows : scaling->cols;
    int64_t bytes = min64(info->generated ? GENERATED_CHUNK_BYTES : THREAD_CHUNK_BYTES,
                          TEAM_CHUNK_BYTES / reader.threads);
    int64_t each = max64(1, bytes / (length * (int64_t)element_size(type)));
    int64_t lines = choices.band_rows ? count : max64(each * reader.threads, choices.least_lines);
    /* It reads in double precision, which leaves the reader's own room for doubles free. */
    matrix->chunk = view_of(reader.doubles, type, length, min64(lines, count));
    uint64_t needed = bytes_mul3(length, matrix->chunk.cols, element_size(type));
    if (needed <= reader.doubles_bytes)
        return;
    /* A chunk that is the whole matrix must last from one visit to the next. */
    if (lines < count && needed <= bytes_mul3(choices.spare.rows, choices.spare.cols,
                                              element_size(choices.spare.type)))
        matrix->chunk.data = choices.spare.data;
    else
        matrix->chunk =
            arena_take_view(arena, IN_HOST, "chunk of the input", type, length, matrix->chunk.cols);
}

void source_operator_start(struct source_operator *matrix, const struct run *run)
{
    matrix->checkpoint = run->checkpoint;
    matrix->base.ranks = run->ranks;
    matrix->base.own_rows = source_share(matrix->reader.source, run->ranks);
}
