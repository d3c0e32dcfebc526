#include "matrix/staging/held_rows.h"

#include "base/status.h"

struct held_rows {
    struct source source;
    struct source *own;
};

static const struct source *own_of(const struct source *source)
{
    return ((const struct held_rows *)source)->own;
}

static int check_held(const struct source *source, int64_t row, int64_t count)
{
    struct share held = source->held;
    if (held.count && row >= held.first && row + count <= held.first + held.count)
        return STATUS_OK;
    return fail(STATUS_SYSTEM, "%s: rows from %jd on are on another node", source->name,
                (intmax_t)row + 1);
}

static int read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    TRY(check_held(source, row, transposed ? to.cols : to.rows));
    return source_read_block(own_of(source), row - source->held.first, col, to, transposed, buffer);
}

static int read_sparse(const struct source *source, int64_t row, struct sparse_rows *to,
                       void *buffer)
{
    TRY(check_held(source, row, 1));
    return source_read_sparse(own_of(source), row - source->held.first, to, buffer);
}

static int read_labels(const struct source *source, int64_t row, int64_t count, int32_t *to,
                       void *buffer)
{
    TRY(check_held(source, row, count));
    return source_read_labels(own_of(source), row - source->held.first, count, to, buffer);
}

static void close_rows(struct source *source)
{
    source_close(&((struct held_rows *)source)->own);
}

int held_rows_open(struct source **source, const struct matrix_info *whole, struct share held,
                   const char *name)
{
    static const struct source_ops ops = {.read_block = read_block,
                                          .read_sparse = read_sparse,
                                          .read_labels = read_labels,
                                          .close = close_rows};
    struct held_rows made = {*source ? **source : (struct source){.name = name}, *source};
    made.source.ops = &ops;
    made.source.info = *whole;
    made.source.held = held;
    if (made.own)
        made.own->held = held; /* for the row numbers in its messages */
    return source_create(source, &made, sizeof made);
}
