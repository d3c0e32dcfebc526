#include "matrix/ingest/sparse_writer.h"

#include "matrix/binary/sparse_file.h"

int sparse_writer_open(struct sparse_writer *writer, const struct workspace *workspace,
                       bool is_complex)
{
    *writer = (struct sparse_writer){.is_complex = is_complex};
    TRY(workspace_spool(workspace, SPOOL_STARTS, &writer->starts));
    TRY(workspace_spool(workspace, SPOOL_COLUMNS, &writer->columns));
    TRY(workspace_spool(workspace, SPOOL_VALUES, &writer->values));
    return spool_put(&writer->starts, &writer->row_start, sizeof writer->row_start);
}

void sparse_writer_close(struct sparse_writer *writer)
{
    data_file_close(&writer->starts.data);
    data_file_close(&writer->columns.data);
    data_file_close(&writer->values.data);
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
    if (!writer->starts.data.file.path)
        return STATUS_OK;
    TRY(spool_finish(&writer->starts));
    TRY(spool_finish(&writer->columns));
    TRY(spool_finish(&writer->values));
    struct sparse_files files = {&writer->starts.data, &writer->columns.data, &writer->values.data};
    return sparse_file_open(&reading->matrix, files, info, reading->spec.path);
}
