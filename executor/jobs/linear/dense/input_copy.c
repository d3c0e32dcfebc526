#include "jobs/linear/dense/input_copy.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"

#define THREAD_STEP_BYTES (32 * MIB)

static int read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    (void)buffer;
    const struct input_copy *copy = (const struct input_copy *)source;
    int64_t at = copy->by_rows ? col : row, line = copy->by_rows ? row : col;
    if (copy->by_rows == transposed)
        view_copy(to, view_block(copy->lines, at, line, to.rows, to.cols));
    else
        view_transpose(to, view_block(copy->lines, at, line, to.cols, to.rows));
    if (copy->by_rows)
        view_conjugate(to);
    return STATUS_OK;
}

void input_copy_layout(struct input_copy *copy, const struct input *input, enum element type,
                       const char *name, struct arena *arena)
{
    static const struct source_ops ops = {.read_block = read_block};
    const struct matrix_info *info = &input->info;
    bool by_rows = !reads_by_columns(info, false);
    *copy = (struct input_copy){{.ops = &ops, .info = *info}, input->source, .by_rows = by_rows};
    copy->lines = arena_keep_view(arena, IN_HOST, name, type, by_rows ? info->cols : info->rows,
                                  by_rows ? info->rows : info->cols);
    copy->source.info.type = type;
}

int input_copy_fill(const struct input_copy *copy, const struct block_reader *reader,
                    struct run *run)
{
    struct block_reader original = reader_of(*reader, copy->original, NULL);
    int status = STATUS_OK;
    int64_t count = copy->lines.cols;
    int64_t step = reader->threads *
                   divide_up(THREAD_STEP_BYTES, copy->lines.rows * element_size(copy->lines.type));
    enum activity before = meter_switch(ACTIVITY_PARSE);
    for (int64_t first = 0; first < count && !status; first += step) {
        int64_t end = min64(first + step, count);
        status = checkpoint_stopping(run->checkpoint)
                     ? STATUS_MUST_STOP
                     : reader_read(&original, copy->by_rows, 0, first,
                                   view_cols(copy->lines, first, end - first));
        meter_progress((double)end / (double)count, first / step + 1, divide_up(count, step));
    }
    meter_switch(before);
    return status;
}
