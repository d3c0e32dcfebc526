#include "matrix/formats/convert.h"

#include "base/sizes.h"
#include "base/status.h"
#include "matrix/blocks.h"
#include "matrix/formats/npz_write.h"
#include "matrix/formats/result_file.h"
#include "matrix/formats/result_text.h"
#include "spec/input.h"

#include <limits.h>
#include <stdio.h>

enum { ROWS_AT_ONCE = 65536, ENTRIES_AT_ONCE = 262144 };

static int write_sparse(const struct source *source, const char *path, enum input_format format,
                        struct arena *arena)
{
    const struct matrix_info *info = &source->info;
    struct sparse_rows rows = {ROWS_AT_ONCE, max64(ENTRIES_AT_ONCE, info->max_row_nnz),
                               .type = element_of(element_is_complex(info->type), true)};
    rows.starts = arena_take(arena, IN_HOST, "row starts", (rows.max_rows + 1) * sizeof(int64_t));
    rows.columns = arena_take(arena, IN_HOST, "columns", rows.max_nnz * sizeof(int32_t));
    rows.values = arena_take(arena, IN_HOST, "values", rows.max_nnz * element_size(rows.type));
    char *buffer = arena_take(arena, IN_HOST, "write buffer", RESULT_BUFFER_BYTES);
    TRY(arena->status);
    return format == FORMAT_NPZ ? npz_write(source, path, &rows, buffer)
                                : result_text_write(source, path, false, &rows, buffer);
}

static int put_block(void *file, int64_t row, int64_t col, struct view block, bool transposed)
{
    return result_file_write(file, row, col, block, transposed);
}

int source_convert(const struct source *source, const char *folder, const char *name,
                   enum input_format format, struct arena *arena)
{
    const struct matrix_info *info = &source->info;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s.%s", folder, name, input_format_names[format]) >=
        PATH_MAX)
        return fail(STATUS_INPUT, "%s: the path is too long", folder);
    arena_phase(arena, "convert");
    if (info->sparse && (format == FORMAT_NPZ || format == FORMAT_MTX))
        return write_sparse(source, path, format, arena);
    char *blocks = arena_take(arena, IN_HOST, "blocks", BLOCKS_BUFFER_BYTES);
    char *buffer = arena_take(arena, IN_HOST, "write buffer", RESULT_BUFFER_BYTES);
    TRY(arena->status);
    if (format != FORMAT_NPY)
        return result_text_write(source, path, format == FORMAT_CSV, NULL, buffer);
    struct result_file *file;
    struct result_shape shape = {info->type, info->rows, info->cols, info->is_vector,
                                 .by_rows = info->order != BY_COLUMNS};
    TRY(result_file_open(&file, folder, name, RESULT_NPY, shape, buffer));
    return result_file_close(file, source_visit_blocks(source, put_block, file, blocks));
}
