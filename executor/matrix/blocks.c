#include "matrix/blocks.h"

#include "base/sizes.h"
#include "base/status.h"

int source_visit_blocks(const struct source *source, block_visitor *visit, void *context,
                        char *buffer)
{
    const struct matrix_info *info = &source->info;
    bool by_rows = info->order != BY_COLUMNS;
    int64_t lines = by_rows ? info->rows : info->cols, length = by_rows ? info->cols : info->rows;
    int64_t room = (BLOCKS_BUFFER_BYTES - SOURCE_BUFFER_BYTES) / element_size(info->type);
    int64_t step = max64(1, room / length);
    for (int64_t line = 0; line < lines; line += step)
        for (int64_t at = 0; at < length; at += room) {
            struct view block = view_of(buffer + SOURCE_BUFFER_BYTES, info->type,
                                        min64(room, length - at), min64(step, lines - line));
            int64_t row = by_rows ? line : at, col = by_rows ? at : line;
            TRY(source_read_block(source, row, col, block, by_rows, buffer));
            TRY(visit(context, row, col, block, by_rows));
        }
    return STATUS_OK;
}
