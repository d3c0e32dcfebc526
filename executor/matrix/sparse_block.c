#include "matrix/sparse_block.h"

#include "base/sizes.h"
#include "base/status.h"

void sparse_scatter(struct view to, bool transposed, int64_t row, int64_t first_col,
                    const int32_t *columns, struct view values)
{
    struct view line = transposed ? view_cols(to, row, 1) : view_rows(to, row, 1);
    int64_t width = transposed ? to.rows : to.cols, step = transposed ? 1 : to.stride;
    bool plain = to.type == REAL64 && values.type == REAL64;
    for (int64_t i = 0; i < values.rows && columns[i] - first_col < width; i++) {
        int64_t col = columns[i] - first_col;
        if (col >= 0 && plain)
            ((double *)line.data)[col * step] = ((const double *)values.data)[i];
        else if (col >= 0)
            view_set(line, col * step, 0, view_get(values, i, 0));
    }
}

int read_block_from_sparse(const struct source *source, int64_t row, int64_t col, struct view to,
                           bool transposed, void *buffer)
{
    enum { MAX_ROWS = 4095, STARTS_BYTES = (MAX_ROWS + 1) * sizeof(int64_t) };
    struct sparse_rows part = {.type = element_of(element_is_complex(source->info.type), true)};
    part.max_nnz = (SOURCE_BUFFER_BYTES - STARTS_BYTES) / (element_size(part.type) + 4);
    part.starts = buffer;
    part.values = (char *)buffer + STARTS_BYTES;
    struct view values = view_of(part.values, part.type, part.max_nnz, 1);
    part.columns = view_at(values, part.max_nnz, 0);
    if (source->info.max_row_nnz > part.max_nnz)
        return fail(STATUS_INPUT, "%s: rows of more than %jd entries cannot be made dense",
                    source->name, (intmax_t)part.max_nnz);

    view_zero(to);
    int64_t rows = transposed ? to.cols : to.rows;
    for (int64_t done = 0; done < rows; done += part.rows) {
        part.max_rows = min64(MAX_ROWS, rows - done);
        TRY(source_read_sparse(source, row + done, &part, NULL));
        for (int64_t i = 0; i < part.rows; i++)
            sparse_scatter(to, transposed, done + i, col, part.columns + part.starts[i],
                           view_rows(values, part.starts[i], part.starts[i + 1] - part.starts[i]));
    }
    return STATUS_OK;
}
