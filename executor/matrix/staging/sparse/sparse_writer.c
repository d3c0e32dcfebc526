#include "matrix/staging/sparse/sparse_writer.h"

#include "matrix/staging/exchange.h"
#include "matrix/staging/files/sparse_file.h"

int sparse_writer_open(struct sparse_writer *writer, struct ingest_workspace *workspace,
                       bool is_complex)
{
    *writer = (struct sparse_writer){.is_complex = is_complex};
    TRY(workspace_spool(workspace, SPOOL_STARTS, &writer->starts));
    TRY(workspace_spool(workspace, SPOOL_COLUMNS, &writer->columns));
    TRY(workspace_spool(workspace, SPOOL_VALUES, &writer->values));
    return spool_put(writer->starts, &writer->row_start, sizeof writer->row_start);
}

/* Each node's starts begin with a 0, and count from its own first entry. */
struct joined_starts {
    struct sparse_writer *writer;
    int64_t entries_before;
    bool at_zero;
};

static int begin_starts(void *context, int node)
{
    struct joined_starts *joined = context;
    *joined = (struct joined_starts){joined->writer, joined->writer->row_start, true};
    return node ? STATUS_OK : spool_put(joined->writer->starts, &(int64_t){0}, sizeof(int64_t));
}

static int take_starts(void *context, const void *values, uint64_t bytes)
{
    struct joined_starts *joined = context;
    const int64_t *starts = values;
    for (uint64_t i = joined->at_zero; i < bytes / sizeof *starts; i++)
        TRY(sparse_writer_end_row(joined->writer, joined->entries_before + starts[i]));
    joined->at_zero = false;
    return STATUS_OK;
}

int sparse_writer_exchange(struct sparse_writer *writer, const struct reading *reading,
                           const struct ingest_workspace *workspace)
{
    struct joined_starts joined = {.writer = writer};
    writer->rows = writer->row_start = 0;
    TRY(exchange_into(reading, workspace, writer->starts,
                      (struct exchange_sink){&joined, take_starts, begin_starts}));
    writer->nnz = writer->row_start;
    TRY(exchange_spool(reading, workspace, writer->columns));
    return exchange_spool(reading, workspace, writer->values);
}

int sparse_writer_finish(struct sparse_writer *writer, struct reading *reading, int64_t rows,
                         int64_t cols)
{
    while (writer->rows < rows)
        TRY(sparse_writer_end_row(writer, writer->nnz));
    struct matrix_info *info = &reading->found.matrix;
    *info = sparse_info(rows, cols, writer->nnz, max64(writer->max_row_nnz, 1),
                        element_of(writer->is_complex, true));
    reading->found.needs.kept_scratch = info->read_bytes;
    if (!writer->starts->data.file.path)
        return STATUS_OK;
    TRY(spool_finish(writer->starts));
    TRY(spool_finish(writer->columns));
    TRY(spool_finish(writer->values));
    return sparse_file_open(&reading->matrix, &writer->starts->data, &writer->columns->data,
                            &writer->values->data, info, reading->spec.path);
}
