#include "jobs/linear/sparse/csr.h"

#include "base/sizes.h"
#include "base/status.h"

#include <complex.h>
#include <stdlib.h>
#include <string.h>

struct csr csr_take(struct arena *arena, const char *name, enum element type, int64_t rows,
                    int64_t cols, int64_t nnz, int64_t spare, bool kept)
{
    uint64_t value_bytes = bytes_mul(nnz + spare, element_size(double_of(type)));
    uint64_t start_bytes = bytes_mul(rows + 1, sizeof(int64_t));
    uint64_t bytes =
        bytes_add(bytes_add(value_bytes, start_bytes), bytes_mul(nnz + spare, sizeof(int32_t)));
    char *data = (kept ? arena_keep : arena_take)(arena, IN_HOST, name, bytes);
    struct csr matrix = {rows, cols, nnz, double_of(type), .values = data};
    if (data) {
        matrix.starts = (int64_t *)(data + value_bytes);
        matrix.columns = (int32_t *)(data + value_bytes + start_bytes);
    }
    return matrix;
}

int csr_visit(const struct source *source, csr_visitor *visitor, void *context)
{
    enum { RUN_ROWS = 1 << 15, RUN_ENTRIES = 1 << 17 };
    const struct matrix_info *info = &source->info;
    struct sparse_rows run = {RUN_ROWS, max64(RUN_ENTRIES, info->max_row_nnz),
                              .type = double_of(info->type)};
    void *buffer = aligned_alloc(4 * KIB, SOURCE_BUFFER_BYTES);
    run.starts = calloc(RUN_ROWS + 1, sizeof *run.starts);
    run.columns = calloc(run.max_nnz, sizeof *run.columns);
    run.values = calloc(run.max_nnz, element_size(run.type));
    int status = buffer && run.starts && run.columns && run.values
                     ? STATUS_OK
                     : fail_errno(STATUS_SYSTEM, "%s: cannot read", source->name);
    for (int64_t row = 0; !status && run.starts && row < info->rows; row += run.rows)
        if (!(status = source_read_sparse(source, row, &run, buffer)))
            status = visitor(context,
                             &(struct csr){run.rows, info->cols, run.starts[run.rows], run.type,
                                           run.starts, run.columns, run.values},
                             row);
    free(buffer);
    free(run.starts);
    free(run.columns);
    free(run.values);
    return status;
}

void csr_adjoint(struct csr *to, const struct csr *from)
{
    memset(to->starts, 0, (to->rows + 1) * sizeof *to->starts);
    for (int64_t entry = 0; entry < from->nnz; entry++)
        to->starts[from->columns[entry]]++;
    for (int64_t row = 0; row < to->rows; row++)
        to->starts[row + 1] += to->starts[row];
    /* Filling each row from its end leaves `starts` at its beginning. */
    for (int64_t row = from->rows - 1; row >= 0; row--)
        for (int64_t entry = from->starts[row]; entry < from->starts[row + 1]; entry++) {
            int64_t at = --to->starts[from->columns[entry]];
            to->columns[at] = (int32_t)row;
            if (to->values)
                view_set(csr_values(to), at, 0, conj(view_get(csr_values(from), entry, 0)));
        }
}
