/* Some columns of another source, read in place. */
#include "matrix/staging/column_choice.h"
#include "matrix/staging/trained_columns.h"

struct column_source {
    struct source source;
    const struct source *table;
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

/* A source that replaces its table takes it over. */
static int open_columns(struct source **source, struct source *table,
                        const struct column_choice *choice)
{
    static const struct source_ops ops = {.read_block = read_block};
    if (!table)
        return STATUS_OK;
    struct column_source made = {{.ops = &ops,
                                  .info = narrowed(table->info, choice),
                                  .name = table->name,
                                  .held = table->held,
                                  .inner = *source == table ? table : NULL},
                                 table,
                                 *choice};
    return source_create(source, &made, sizeof made);
}

static struct column_choice one_run(int64_t first, int64_t count)
{
    return (struct column_choice){count, -1, 1, {{first, count}}};
}

static int open_target(struct reading *reading, struct source *table, struct matrix_info info,
                       struct column_choice choice)
{
    reading->found.target = narrowed(info, &choice);
    reading->found.target.parse_bytes = 0;
    reading->found.matrix.carries_target = true;
    return open_columns(&reading->target, table, &choice);
}

int split_rhs(struct reading *reading, struct matrix_info info)
{
    int64_t targets = reading->columns.rhs.cols - reading->columns.has_weights;
    if (targets && reading->labels)
        return fail(STATUS_INPUT, "%s: %s.target must be one column", reading->spec.place,
                    reading->spec.key);
    if (targets)
        TRY(open_target(reading, reading->rhs, info, one_run(0, targets)));
    struct column_choice last = one_run(targets, 1);
    return reading->columns.has_weights ? open_columns(&reading->weights, reading->rhs, &last)
                                        : STATUS_OK;
}

int choose_source_columns(struct reading *reading)
{
    const struct input_spec *spec = &reading->spec;
    struct findings *found = &reading->found;
    struct column_map *map = &reading->columns;
    struct matrix_info whole = found->matrix;
    bool picks =
        spec->columns.count || spec->ignore.count || spec->target_column || spec->weights_column;
    if (!picks && (whole.sparse || !json_object_get(spec->trained, "width")))
        return STATUS_OK;
    if (whole.sparse)
        return fail(STATUS_INPUT,
                    "%s: is sparse, and 'column', 'columns', 'ignore', 'target' and 'weights' "
                    "are for dense tables; remove them from %s",
                    spec->path, spec->key);
    map->width = whole.cols;
    TRY(choose_columns(map, spec, (struct column_names){0}));
    TRY(trained_columns_take(map, spec));
    found->matrix = narrowed(whole, &map->choice);
    if (map->choice.target >= 0)
        TRY(open_target(reading, reading->matrix, whole, one_run(map->choice.target, 1)));
    if (map->rhs.cols) {
        TRY(open_columns(&reading->rhs, reading->matrix, &map->rhs));
        TRY(split_rhs(reading, narrowed(whole, &map->rhs)));
    }
    return open_columns(&reading->matrix, reading->matrix, &map->choice);
}
