#include "jobs/linear/dense/slabs/matrix_file.h"

#include "base/sizes.h"
#include "base/status.h"
#include "matrix/blocks.h"
#include "store/file_index.h"

#define PAGES_FILE "matrix"
#define SUMS_FILE "matrix.sums"

uint64_t matrix_file_bytes(const struct matrix_info *info)
{
    return bytes_mul3(info->rows, info->cols, element_size(info->type));
}

/* Only along its lines. */
static int read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    (void)buffer;
    struct paged_file *pages = &((struct matrix_file *)source)->pages;
    const struct matrix_info *info = &source->info;
    int64_t size = (int64_t)element_size(info->type), most = (int64_t)pages->span / size;
    int64_t length = transposed ? info->cols : info->rows,
            first = transposed ? row * length + col : col * length + row;
    for (int64_t line = 0; line < to.cols; line++)
        for (int64_t at = 0; at < to.rows; at += most) {
            struct view run = view_of(NULL, info->type, min64(most, to.rows - at), 1);
            TRY(paged_read(pages, (first + line * length + at) * size, run.rows * size, &run.data));
            view_copy(view_block(to, at, line, run.rows, 1), run);
        }
    return STATUS_OK;
}

void matrix_file_take(struct matrix_file *file, const struct matrix_info *info, struct arena *arena)
{
    static const struct source_ops ops = {.read_block = read_block};
    file->source = (struct source){&ops, *info, .name = PAGES_FILE};
    file->pages =
        paged_take(arena, "window on the kept matrix", true, matrix_file_bytes(info), 0, false);
}

static int append_block(void *context, int64_t row, int64_t col, struct view block, bool transposed)
{
    (void)row, (void)col, (void)transposed;
    struct paged_file *pages = context;
    uint64_t bytes = block.rows * block.cols * element_size(block.type);
    struct paged_file from = paged_in_memory(block.data, bytes);
    from.length = bytes;
    return paged_copy(pages, &from, 0, bytes);
}

int matrix_file_write(struct matrix_file *file, const struct source *from, void *buffer,
                      const char *folder, json_t *layout)
{
    struct paged_file *pages = &file->pages;
    json_object_set_new(
        layout, "matrix",
        json_pack("{si sb}", "type", from->info.type, "by_rows", from->info.order != BY_COLUMNS));
    int status = paged_open(pages, folder, PAGES_FILE, FILE_CREATE, 0);
    if (!status)
        status = source_visit_blocks(from, append_block, pages, buffer);
    if (!status)
        status = paged_sync(pages);
    paged_close(pages);
    TRY(status);
    return index_write(folder, SUMS_FILE, pages->sums, paged_sums_bytes(pages->length),
                       json_object_get(layout, "files"));
}

bool matrix_file_describe(const json_t *layout, int64_t rows, int64_t cols,
                          struct matrix_info *info)
{
    int type, by_rows;
    if (json_unpack(json_object_get(layout, "matrix"), "{si sb}", "type", &type, "by_rows",
                    &by_rows))
        return false;
    *info =
        dense_info(rows, cols, (enum element)(type & COMPLEX128), by_rows ? BY_ROWS : BY_COLUMNS);
    return true;
}

int matrix_file_open(struct matrix_file *file, const char *folder, const json_t *layout)
{
    uint64_t bytes = matrix_file_bytes(&file->source.info);
    TRY(index_read(folder, SUMS_FILE, file->pages.sums, paged_sums_bytes(bytes),
                   json_object_get(layout, "files")));
    return paged_open(&file->pages, folder, PAGES_FILE, FILE_INPUT, bytes);
}
