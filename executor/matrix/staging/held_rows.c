#include "matrix/staging/held_rows.h"

#include "base/status.h"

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
    return source_read_block(source->inner, row - source->held.first, col, to, transposed, buffer);
}

static int read_sparse(const struct source *source, int64_t row, struct sparse_rows *to,
                       void *buffer)
{
    TRY(check_held(source, row, 1));
    return source_read_sparse(source->inner, row - source->held.first, to, buffer);
}

static int read_labels(const struct source *source, int64_t row, int64_t count, int32_t *to,
                       void *buffer)
{
    TRY(check_held(source, row, count));
    return source_read_labels(source->inner, row - source->held.first, count, to, buffer);
}

int held_rows_open(struct source **source, const struct matrix_info *whole, struct share held,
                   const char *name)
{
    static const struct source_ops ops = {
        .read_block = read_block, .read_sparse = read_sparse, .read_labels = read_labels};
    if (!*source)
        TRY(source_create(source, &(struct source){&ops, .name = name}, sizeof **source));
    (*source)->held = held; /* the inner one's too, for the row numbers in its messages */
    TRY(source_wrap(source, &ops));
    (*source)->info = *whole;
    return STATUS_OK;
}
