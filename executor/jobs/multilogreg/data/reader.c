#include "jobs/multilogreg/data/reader.h"

#include "base/file.h"
#include "base/sizes.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>

int64_t baseline_of(const struct source *target)
{
    const double *values = target->class_values;
    int64_t classes = target->info.classes;
    return values && values[0] <= 0 && (classes < 2 || values[1] > 0) ? 0 : classes - 1;
}

int find_label(const struct source *target, struct named_label label, int64_t *place)
{
    const char *text = label.text;
    if (target->class_values)
        text = !strcasecmp(text, "true") ? "1" : !strcasecmp(text, "false") ? "0" : text;
    char *end;
    double value = strtod(text, &end);
    for (*place = 0; *place < target->info.classes; ++*place)
        if (target->class_values ? *text && !*end && value == target->class_values[*place]
                                 : !strcmp(text, target->class_names[*place]))
            return STATUS_OK;
    return fail(STATUS_INPUT,
                "%s: no row of %s has the label '%s'; its labels run from '%s' to '%s'",
                label.place, target->name, label.text, target->class_names[0],
                target->class_names[target->info.classes - 1]);
}

static int64_t block_capacity(const struct shape *shape, int64_t rows)
{
    if (!shape->sparse)
        return bytes_mul(rows, shape->features);
    double mean = (double)shape->nnz / (double)shape->rows * (double)rows;
    return max64(1, min64(shape->nnz, (int64_t)(1.125 * mean) + shape->max_row_nnz));
}

void reader_take(struct reader *reader, const struct shape *shape, const struct inputs *inputs,
                 int64_t block_rows, int threads, int slots_per_thread, struct arena *arena)
{
    const struct input *target = &inputs->target;
    *reader = (struct reader){.shape = *shape,
                              .matrix = inputs->matrix.source,
                              .target = target->source,
                              .block_rows = block_rows,
                              .block_nnz = block_capacity(shape, block_rows),
                              .blocks = divide_up(shape->rows, block_rows),
                              .slots_per_thread = slots_per_thread};
    reader->slot_bytes = round_up(chunk_bytes(shape, block_rows, reader->block_nnz), FILE_ALIGN);
    reader->slots = arena_keep(arena, IN_PINNED, "chunks being read",
                               bytes_mul3(threads, slots_per_thread, reader->slot_bytes));
    if (!inputs->matrix.info.generated || (target->present && !target->info.generated) ||
        inputs->weights.present)
        reader->source_buffers =
            arena_keep(arena, IN_HOST, "read buffers", threads * SOURCE_BUFFER_BYTES);
}

void *reader_buffer(const struct reader *reader, int thread)
{
    return reader->source_buffers ? reader->source_buffers + thread * SOURCE_BUFFER_BYTES : NULL;
}

struct chunk reader_slot(const struct reader *reader, int thread, int slot, int64_t row,
                         int64_t end)
{
    char *data = reader->slots + (thread * reader->slots_per_thread + slot) * reader->slot_bytes;
    struct chunk chunk = chunk_at(&reader->shape, data, reader->block_rows, reader->block_nnz);
    chunk.first_row = row;
    chunk.rows = end - row;
    return chunk;
}

int reader_read_rows(const struct reader *reader, int thread, int slot, int64_t row, int64_t end,
                     struct chunk *chunk)
{
    const struct shape *shape = &reader->shape;
    *chunk = reader_slot(reader, thread, slot, row, end);
    if (!shape->sparse) {
        chunk->nnz = chunk->rows * shape->features;
        struct view to = view_of(chunk->values, shape->type, shape->features, chunk->rows);
        return source_read_block(reader->matrix, reader->first_row + row, 0, to, true,
                                 reader_buffer(reader, thread));
    }
    struct sparse_rows to = {.max_rows = chunk->rows,
                             .max_nnz = reader->block_nnz,
                             .type = shape->type,
                             .starts = chunk->starts,
                             .columns = chunk->columns,
                             .values = chunk->values};
    TRY(source_read_sparse(reader->matrix, reader->first_row + row, &to,
                           reader_buffer(reader, thread)));
    chunk->rows = to.rows;
    chunk->nnz = to.starts[to.rows];
    return STATUS_OK;
}

int reader_read_labels(const struct reader *reader, int thread, struct chunk *chunk)
{
    if (!reader->target)
        return STATUS_OK;
    TRY(source_read_labels(reader->target, reader->first_row + chunk->first_row, chunk->rows,
                           chunk->labels, reader_buffer(reader, thread)));
    for (int64_t row = 0; row < chunk->rows; row++)
        chunk->labels[row] = (int32_t)class_of_label(chunk->labels[row], reader->shape.baseline,
                                                     reader->target->info.classes);
    return STATUS_OK;
}
