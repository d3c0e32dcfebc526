/* Builds a sparse source in scratch from entries that come row by row, columns ascending. */
#ifndef MATFIT_MATRIX_STAGING_SPARSE_SPARSE_WRITER_H
#define MATFIT_MATRIX_STAGING_SPARSE_SPARSE_WRITER_H

#include "matrix/staging/reading.h"

struct sparse_writer {
    struct spool *starts, *columns, *values;
    bool is_complex;
    int64_t rows, nnz, max_row_nnz;
    int64_t row_start;
};

int sparse_writer_open(struct sparse_writer *writer, struct ingest_workspace *workspace,
                       bool is_complex);

/* Entries may run ahead of the ends of their rows. */
static inline int sparse_writer_put(struct sparse_writer *writer, const int32_t *columns,
                                    const double *values, int64_t count)
{
    writer->nnz += count;
    TRY(spool_put(writer->columns, columns, count * sizeof *columns));
    return spool_put(writer->values, values, count * sizeof *values << writer->is_complex);
}

/* `end` counts all the entries up to the end of the row. */
static inline int sparse_writer_end_row(struct sparse_writer *writer, int64_t end)
{
    writer->rows++;
    writer->max_row_nnz = max64(writer->max_row_nnz, end - writer->row_start);
    writer->row_start = end;
    return spool_put(writer->starts, &end, sizeof end);
}

/* Collective. Leaves the writer with every node's rows, in the order of the nodes. */
int sparse_writer_exchange(struct sparse_writer *writer, const struct reading *reading,
                           const struct ingest_workspace *workspace);

/* Makes the reading's matrix, of at least as many rows as were ended, and describes it. */
int sparse_writer_finish(struct sparse_writer *writer, struct reading *reading, int64_t rows,
                         int64_t cols);

#endif
