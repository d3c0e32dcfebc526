#include "jobs/linear/reader.h"

#include "base/sizes.h"

int reader_threads(const struct job *job, int cpus)
{
    uint64_t entries = bytes_mul(job->rows, bytes_add(job->cols, job->inputs->target.info.cols));
    return (int)min64(cpus, 1 + entries / (2 * MIB));
}

struct reader reader_layout(int threads, struct arena *arena)
{
    return (struct reader){
        threads, arena_keep(arena, IN_HOST, "input buffers", threads * SOURCE_BUFFER_BYTES)};
}

bool reads_by_columns(const struct matrix_info *info, bool adjoint)
{
    return info->order == BY_BOTH || (info->order == BY_COLUMNS) != adjoint;
}

int reader_read_as(const struct reader *reader, int thread, const struct source *source,
                   bool adjoint, int64_t row, int64_t col, struct view to)
{
    if (!to.rows || !to.cols)
        return 0;
    int status = source_read_block(source, adjoint ? col : row, adjoint ? row : col, to, adjoint,
                                   reader->buffers + thread * SOURCE_BUFFER_BYTES);
    if (adjoint && element_is_complex(source->info.type))
        view_conjugate(to);
    return status;
}

int reader_read(const struct reader *reader, const struct source *source, bool adjoint, int64_t row,
                int64_t col, struct view to)
{
    int status = 0, threads = reader->threads;
    bool by_columns = reads_by_columns(&source->info, adjoint) && to.cols >= threads;
    int64_t lines = by_columns ? to.cols : to.rows;
#pragma omp parallel for num_threads(threads) reduction(failure : status)
    for (int thread = 0; thread < threads; thread++) {
        int64_t first = share_start(lines, thread, threads);
        int64_t count = share_start(lines, thread + 1, threads) - first;
        int read = by_columns ? reader_read_as(reader, thread, source, adjoint, row, col + first,
                                               view_cols(to, first, count))
                              : reader_read_as(reader, thread, source, adjoint, row + first, col,
                                               view_rows(to, first, count));
        status = read ? read : status;
    }
    return status;
}
