/* Blocks go to their places in a binary file. For a text format that file is temporary, and is
 * written out at the end. */
#include "matrix/formats/result_file.h"

#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "matrix/formats/numpy/npy_header.h"
#include "matrix/formats/result_text.h"
#include "matrix/staging/files/spool.h"

#include <stdio.h>
#include <stdlib.h>

#define PENDING_BYTES (2 * MIB)

struct result_file {
    char path[PATH_MAX];
    enum result_format format;
    enum element type;
    struct stored_array array;
    struct spool pending; /* gathers neighbouring blocks into one write */
};

static int create(struct result_file *file, const char *folder, const char *name)
{
    char file_name[NAME_MAX + 1];
    snprintf(file_name, sizeof file_name, "%s.%s", name, RESULT_FORMAT_NAMES[file->format]);
    TRY(path_join(file->path, folder, file_name));
    if (file->format != RESULT_NPY)
        return scratch_file_open(&file->pending.data.file, folder);
    /* A page of header lets large blocks go by direct I/O. */
    file->array.offset = stored_bytes(&file->array) > MIB ? FILE_ALIGN : NPY_SHORT_HEADER;
    npy_header_write(file->pending.buffer, &file->array);
    file->pending.used = file->array.offset;
    return file_open(&file->pending.data.file, file->path, FILE_CREATE);
}

int result_file_open(struct result_file **file, const char *folder, const char *name,
                     enum result_format format, struct result_shape shape, void *buffer)
{
    *file = malloc(sizeof **file);
    if (!*file)
        return fail_errno(STATUS_SYSTEM, "%s: cannot create %s", folder, name);
    **file = (struct result_file){
        .format = format,
        .type = shape.type,
        .array = {dtype_of(shape.type), shape.rows, shape.cols,
                  .by_columns = !shape.by_rows && shape.cols > 1 && shape.rows > 1,
                  .is_vector = shape.is_vector && shape.cols == 1},
        .pending = {.buffer = buffer, .capacity = PENDING_BYTES}};
    int status = create(*file, folder, name);
    if (status) {
        free(*file);
        *file = NULL;
    }
    return status;
}

void result_file_hold_integers(struct result_file *file)
{
    if (file->format != RESULT_NPY)
        return;
    file->array.dtype.kind = 'i';
    npy_header_write(file->pending.buffer, &file->array);
}

/* Writes `lines`, whose columns (with `crosswise`, rows) follow each other in the file from entry
 * `first` on. They fit in half the buffer. */
static int put_adjacent(struct result_file *file, int64_t first, struct view lines, bool crosswise)
{
    struct spool *pending = &file->pending;
    uint64_t size = element_size(file->type), bytes = lines.rows * lines.cols * size;
    uint64_t offset = file->array.offset + first * size;
    if (offset != spool_size(pending)) {
        TRY(spool_flush(pending));
        pending->written = offset;
    }
    if (pending->used + bytes > pending->capacity)
        TRY(spool_flush_pages(pending));
    char *at = pending->buffer + pending->used;
    if (crosswise)
        view_transpose(view_of(at, file->type, lines.cols, lines.rows), lines);
    else
        view_copy(view_of(at, file->type, lines.rows, lines.cols), lines);
    for (uint64_t i = 0; file->array.dtype.kind == 'i' && i < bytes; i += size) {
        int64_t index = (int64_t) * (const double *)(at + i);
        memcpy(at + i, &index, sizeof index);
    }
    pending->used += bytes;
    return STATUS_OK;
}

int result_file_write(struct result_file *file, int64_t row, int64_t col, struct view block,
                      bool transposed)
{
    bool by_columns = file->array.by_columns || file->array.cols == 1;
    bool crosswise = by_columns == transposed;
    int64_t line_length = by_columns ? file->array.rows : file->array.cols;
    int64_t first = by_columns ? col * line_length + row : row * line_length + col;
    int64_t lines = crosswise ? block.rows : block.cols;
    int64_t length = crosswise ? block.cols : block.rows;
    uint64_t bytes = bytes_mul3(lines, length, element_size(file->type));
    /* A large block that lies as it will in the file needs no gathering. */
    if (!crosswise && block.type == file->type && file->array.dtype.kind != 'i' &&
        length == line_length && block.stride == length && bytes > PENDING_BYTES) {
        uint64_t offset = file->array.offset + first * element_size(file->type);
        if (((uintptr_t)block.data | offset) % FILE_ALIGN == 0) {
            TRY(spool_flush(&file->pending));
            return file_write(&file->pending.data.file, block.data, bytes, offset);
        }
    }
    int64_t room = PENDING_BYTES / 2 / element_size(file->type);
    int64_t step = length && length == line_length ? max64(1, room / length) : 1;
    for (int64_t line = 0; line < lines; line += step)
        for (int64_t at = 0; at < length; at += room) {
            int64_t count = min64(step, lines - line), run = min64(room, length - at);
            TRY(put_adjacent(file, first + line * line_length + at,
                             block_part(block, crosswise, at, line, run, count), crosswise));
        }
    return STATUS_OK;
}

static int complete(struct result_file *file)
{
    TRY(spool_flush(&file->pending));
    if (file->format == RESULT_NPY)
        return file_sync(&file->pending.data.file);
    struct source *values;
    TRY(dense_file_open(&values, &file->pending.data, &file->array, file->path));
    int status = result_text_write(values, file->path, file->format == RESULT_CSV, NULL,
                                   file->pending.buffer);
    source_close(&values);
    return status;
}

int result_file_close(struct result_file *file, int status)
{
    if (!file)
        return status;
    if (!status)
        status = complete(file);
    file_close(&file->pending.data.file);
    free(file);
    return status;
}
