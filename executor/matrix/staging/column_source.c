/* Some columns of another source, read in place. */
#include "matrix/staging/column_choice.h"

#include <stdlib.h>

struct column_source {
    struct source source;
    struct source *table;
    bool owns_table;
    struct column_choice choice;
};

static int read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    const struct column_source *self = (const struct column_source *)source;
    int64_t end = col + (transposed ? to.rows : to.cols), start = 0;
    for (int i = 0; i < self->choice.run_count; start += self->choice.runs[i++].count) {
        struct column_run run = self->choice.runs[i];
        int64_t from = max64(col, start), count = min64(end, start + run.count) - from;
        if (count > 0)
            TRY(source_read_block(self->table, row, run.first + from - start,
                                  transposed ? view_rows(to, from - col, count)
                                             : view_cols(to, from - col, count),
                                  transposed, buffer));
    }
    return STATUS_OK;
}

static void close_columns(struct source *source)
{
    struct column_source *self = (struct column_source *)source;
    if (self->owns_table)
        source_close(&self->table);
    free(self);
}

static struct matrix_info narrowed(struct matrix_info info, const struct column_choice *choice)
{
    double passes = info.order == BY_ROWS ? choice->run_count : (double)choice->cols / info.cols;
    info.read_bytes = (uint64_t)(passes * (double)info.read_bytes);
    info.max_row_nnz = info.cols = choice->cols;
    info.nnz = bytes_mul(info.rows, info.cols);
    info.share_nnz = bytes_mul(info.share_rows, info.cols);
    info.is_vector = info.cols == 1;
    return info;
}

static int open_columns(struct source **source, struct source *table, bool owns_table,
                        const struct column_choice *choice)
{
    static const struct source_ops ops = {.read_block = read_block, .close = close_columns};
    if (!table)
        return STATUS_OK;
    struct column_source made = {{.ops = &ops,
                                  .info = narrowed(table->info, choice),
                                  .name = table->name,
                                  .held = table->held},
                                 table,
                                 owns_table,
                                 *choice};
    return source_create(source, &made, sizeof made);
}

int choose_source_columns(struct reading *reading)
{
    const struct input_spec *spec = &reading->spec;
    struct findings *found = &reading->found;
    if (!spec->columns.count && !spec->ignore.count && !spec->target_column)
        return STATUS_OK;
    if (found->matrix.sparse)
        return fail(STATUS_INPUT,
                    "%s: is sparse, and 'column', 'columns', 'ignore' and 'target' "
                    "are for dense tables; remove them from %s",
                    spec->path, spec->key);
    struct column_choice choice;
    TRY(choose_columns(&choice, spec, found->matrix.cols, (struct column_names){0}));
    reading->columns = (struct column_map){found->matrix.cols, .choice = choice};
    if (choice.target >= 0) {
        struct column_choice one = {1, -1, 1, {{choice.target, 1}}};
        TRY(open_columns(&reading->target, reading->matrix, false, &one));
        found->target = narrowed(found->matrix, &one);
        found->target.parse_bytes = 0;
    }
    found->matrix = narrowed(found->matrix, &choice);
    found->matrix.carries_target = choice.target >= 0;
    return open_columns(&reading->matrix, reading->matrix, true, &choice);
}
