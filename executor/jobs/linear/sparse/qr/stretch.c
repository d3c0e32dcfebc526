#include "jobs/linear/sparse/qr/stretch.h"

#include <complex.h>
#include <math.h>

struct builder {
    struct csr *to;
    const struct csr *from;
    int64_t rows, nnz, links;
};

static void add(struct builder *builder, int64_t col, double complex value)
{
    if (builder->to->values)
        view_set(csr_values(builder->to), builder->nnz, 0, value);
    builder->to->columns[builder->nnz++] = (int32_t)col;
}

static void add_entry(struct builder *builder, int64_t entry, double factor)
{
    const struct csr *from = builder->from;
    add(builder, from->columns[entry],
        from->values ? factor * view_get(csr_values(from), entry, 0) : 0);
}

static void add_pieces(struct builder *builder, struct dense_row dense, const int32_t *order)
{
    int64_t pieces = pieces_of(dense), start = builder->from->starts[dense.row];
    for (int64_t piece = 0, done = 0; piece < pieces; piece++) {
        for (; done < (piece + 1) * dense.length / pieces; done++)
            add_entry(builder, start + order[done], sqrt((double)pieces));
        if (piece > 0)
            add(builder, builder->from->cols + builder->links++, -1);
        if (piece < pieces - 1)
            add(builder, builder->from->cols + builder->links, 1);
        builder->to->starts[++builder->rows] = builder->nnz;
    }
}

void stretch(struct csr *to, const struct csr *from, const struct qr_tables *tables,
             int64_t dense_rows)
{
    struct builder builder = {.to = to, .from = from};
    const struct dense_row *dense = tables->dense_rows;
    const int32_t *order = tables->dense_order;
    to->starts[0] = 0;
    for (int64_t row = 0; row < from->rows; row++) {
        if (dense < tables->dense_rows + dense_rows && dense->row == row) {
            add_pieces(&builder, *dense, order);
            order += dense++->length;
            continue;
        }
        for (int64_t entry = from->starts[row]; entry < from->starts[row + 1]; entry++)
            add_entry(&builder, entry, 1);
        to->starts[++builder.rows] = builder.nnz;
    }
}
