#include "jobs/linear/matrix/reader.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/matrix/scaling.h"
#include "jobs/linear/matrix/vectors.h"

#define DOUBLES_BYTES SOURCE_BUFFER_BYTES

int reader_threads(const struct job *job, int cpus)
{
    uint64_t entries = bytes_mul(job->rows, bytes_add(job->cols, job->inputs->target.info.cols));
    return (int)min64(cpus, 1 + entries / (2 * MIB));
}

struct block_reader reader_layout(int threads, enum element type, struct arena *arena)
{
    uint64_t bytes = element_is_double(type) ? 0 : threads * DOUBLES_BYTES;
    return (struct block_reader){
        threads, arena_keep(arena, IN_HOST, "input buffers", threads * SOURCE_BUFFER_BYTES),
        arena_keep(arena, IN_HOST, "input in double", bytes), .doubles_bytes = bytes};
}

bool reads_by_columns(const struct matrix_info *info, bool adjoint)
{
    return info->order == BY_BOTH || (info->order == BY_COLUMNS) != adjoint;
}

static int read_scaled(const struct block_reader *reader, int thread, bool adjoint, int64_t row,
                       int64_t col, struct view to)
{
    TRY(source_read_block(reader->source, adjoint ? col : row, adjoint ? row : col, to, adjoint,
                          reader->buffers + thread * SOURCE_BUFFER_BYTES));
    if (adjoint && element_is_complex(reader->source->info.type))
        view_conjugate(to);
    if (reader->scaling)
        scaling_apply(reader->scaling, adjoint, row, col, to);
    return STATUS_OK;
}

/* A tile at a time, in the order of the source's lines. */
static int read_through_doubles(const struct block_reader *reader, int thread, bool adjoint,
                                int64_t row, int64_t col, struct view to)
{
    bool across = !reads_by_columns(&reader->source->info, adjoint);
    int64_t entries = DOUBLES_BYTES / element_size(double_of(to.type));
    int64_t length = across ? to.cols : to.rows, lines = across ? to.rows : to.cols;
    int64_t run = min64(length, entries), step = entries / run;
    for (int64_t line = 0; line < lines; line += step)
        for (int64_t at = 0; at < length; at += run) {
            struct view tile = view_of(reader->doubles + thread * DOUBLES_BYTES, double_of(to.type),
                                       min64(run, length - at), min64(step, lines - line));
            TRY(read_scaled(reader, thread, adjoint != across, (across ? col : row) + at,
                            (across ? row : col) + line, tile));
            if (across) {
                view_conjugate(tile);
                view_transpose(view_block(to, line, at, tile.cols, tile.rows), tile);
            } else {
                view_copy(view_block(to, at, line, tile.rows, tile.cols), tile);
            }
        }
    return STATUS_OK;
}

int reader_read_as(const struct block_reader *reader, int thread, bool adjoint, int64_t row,
                   int64_t col, struct view to)
{
    const struct matrix_info *info = &reader->source->info;
    bool scales = reader->scaling && reader->scaling->level;
    if (!to.rows || !to.cols)
        return STATUS_OK;
    if (element_is_double(to.type) || !(scales || element_is_double(info->type)))
        return read_scaled(reader, thread, adjoint, row, col, to);
    return read_through_doubles(reader, thread, adjoint, row, col, to);
}

int reader_read(const struct block_reader *reader, bool adjoint, int64_t row, int64_t col,
                struct view to)
{
    int status = STATUS_OK, threads = reader->threads;
    bool by_columns = reads_by_columns(&reader->source->info, adjoint) && to.cols >= threads;
    int64_t lines = by_columns ? to.cols : to.rows;
#pragma omp parallel for num_threads(threads) reduction(failure : status)
    for (int thread = 0; thread < threads; thread++) {
        int64_t first = lines * thread / threads, count = lines * (thread + 1) / threads - first;
        int read = by_columns ? reader_read_as(reader, thread, adjoint, row, col + first,
                                               view_cols(to, first, count))
                              : reader_read_as(reader, thread, adjoint, row + first, col,
                                               view_rows(to, first, count));
        status = read ? read : status;
    }
    return status;
}
