#include "matrix/ingest/sparse_arrays.h"

#include "matrix/binary/sparse_file.h"
#include "matrix/ingest/entry_pile.h"
#include "matrix/ingest/sparse_writer.h"

enum { CURSOR_VALUES = 32768, OUT_OF_ORDER = -1 };

/* Reads one of the arrays from its start to its end. */
struct cursor {
    const struct source *source;
    char *buffer;
    struct view held;
    int64_t first, used;
};

struct walk {
    const struct sparse_arrays *arrays;
    struct cursor values, outer, indices;
    struct entry_sink sink;
};

static int next_value(struct cursor *cursor, double value[2])
{
    struct view *held = &cursor->held;
    if (cursor->used == held->rows) {
        cursor->first += held->rows;
        cursor->used = 0;
        held->rows = min64(CURSOR_VALUES, cursor->source->info.rows - cursor->first);
        if (!held->rows)
            return fail(STATUS_INPUT,
                        "%s: truncated: its %jd values are fewer than the indices need",
                        cursor->source->name, (intmax_t)cursor->first);
        TRY(source_read_block(cursor->source, cursor->first, 0, *held, false, cursor->buffer));
    }
    const double *next = view_at(*held, cursor->used++, 0);
    value[0] = next[0];
    value[1] = element_is_complex(held->type) ? next[1] : 0;
    return STATUS_OK;
}

static int next_integer(struct cursor *cursor, int64_t least, int64_t most, int64_t *integer)
{
    double value[2];
    TRY(next_value(cursor, value));
    bool within = value[0] >= (double)least && value[0] <= (double)most && value[1] == 0;
    *integer = within ? (int64_t)value[0] : 0;
    if (within && (double)*integer == value[0])
        return STATUS_OK;
    return fail(STATUS_INPUT, "%s: value %jd is %.17g; it must be a whole number from %jd to %jd",
                cursor->source->name, (intmax_t)(cursor->first + cursor->used), value[0],
                (intmax_t)least, (intmax_t)most);
}

static int give(struct walk *walk, int64_t row, int64_t col)
{
    struct entry entry = {.key = entry_key(row, col, false)};
    TRY(next_value(&walk->values, entry.value));
    return walk->sink.take(walk->sink.context, &entry);
}

/* CSR and CSC are BSR with blocks of one entry. */
static int walk_compressed(struct walk *walk)
{
    const struct sparse_arrays *arrays = walk->arrays;
    bool by_columns = arrays->layout == LAYOUT_CSC;
    int64_t high = max64(arrays->block_rows, 1), wide = max64(arrays->block_cols, 1);
    int64_t lines = by_columns ? arrays->cols : arrays->rows / high;
    int64_t length = by_columns ? arrays->rows : arrays->cols / wide;
    int64_t count = walk->indices.source->info.rows, first, end, index;
    TRY(next_integer(&walk->outer, 0, 1, &first));
    int64_t base = arrays->one_based ? arrays->one_based == STATED_YES : first, at = first;
    for (int64_t line = 0; line < lines; line++) {
        TRY(next_integer(&walk->outer, line + 1 < lines ? at : first + count, first + count, &end));
        for (; at < end; at++) {
            TRY(next_integer(&walk->indices, base, base + length - 1, &index));
            index -= base;
            if (high * wide == 1)
                TRY(give(walk, by_columns ? index : line, by_columns ? line : index));
            for (int64_t i = 0; high * wide > 1 && i < high * wide; i++)
                TRY(give(walk, line * high + i / wide, index * wide + i % wide));
        }
    }
    return STATUS_OK;
}

static int walk_coordinates(struct walk *walk)
{
    for (int64_t i = 0, row, col; i < walk->values.source->info.rows; i++) {
        TRY(next_integer(&walk->outer, 0, walk->arrays->rows - 1, &row));
        TRY(next_integer(&walk->indices, 0, walk->arrays->cols - 1, &col));
        TRY(give(walk, row, col));
    }
    return STATUS_OK;
}

/* Each diagonal is stored by column, padded with what lies outside the matrix, and with zeros. */
static int walk_diagonals(struct walk *walk)
{
    int64_t count = walk->outer.source->info.rows, offset;
    int64_t length = walk->values.source->info.rows / max64(count, 1);
    for (int64_t i = 0; i < count; i++) {
        TRY(next_integer(&walk->outer, -MAX_ROWS_OF_INPUT, MAX_ROWS_OF_INPUT, &offset));
        for (int64_t col = 0; col < length; col++) {
            struct entry entry = {.key = entry_key(col - offset, col, false)};
            TRY(next_value(&walk->values, entry.value));
            if (col >= offset && col - offset < walk->arrays->rows && col < walk->arrays->cols &&
                (entry.value[0] != 0 || entry.value[1] != 0))
                TRY(walk->sink.take(walk->sink.context, &entry));
        }
    }
    return STATUS_OK;
}

static int walk_entries(const struct sparse_arrays *arrays, const struct workspace *workspace,
                        struct entry_sink sink)
{
    struct walk walk = {arrays, .sink = sink};
    struct cursor *cursors[] = {&walk.values, &walk.outer, &walk.indices};
    for (int i = 0; i < SPARSE_ARRAYS; i++) {
        const struct reading *part = &arrays->parts[i];
        char *held = workspace->windows + SOURCE_BUFFER_BYTES + i * CURSOR_VALUES * 16;
        enum element type = element_of(element_is_complex(part->found.matrix.type), true);
        *cursors[i] = (struct cursor){part->matrix, workspace->windows,
                                      .held = {held, 0, 1, CURSOR_VALUES, type}};
    }
    return arrays->layout == LAYOUT_DIA   ? walk_diagonals(&walk)
           : arrays->layout == LAYOUT_COO ? walk_coordinates(&walk)
                                          : walk_compressed(&walk);
}

struct in_order {
    struct sparse_writer writer;
    uint64_t least_key;
};

static int take_in_order(void *context, const struct entry *entry)
{
    struct in_order *rows = context;
    int32_t col = key_col(entry->key);
    if (entry->key < rows->least_key)
        return OUT_OF_ORDER;
    rows->least_key = entry->key + 1;
    while (rows->writer.rows < key_row(entry->key))
        TRY(sparse_writer_end_row(&rows->writer, rows->writer.nnz));
    return sparse_writer_put(&rows->writer, &col, entry->value, 1);
}

static int take_any(void *context, const struct entry *entry)
{
    return entry_pile_put(context, entry, 1);
}

/* Most are in order already, and need no sorting. */
static int copy_entries(const struct sparse_arrays *arrays, struct reading *reading,
                        const struct workspace *workspace, bool is_complex)
{
    struct in_order rows = {0};
    int status = sparse_writer_open(&rows.writer, workspace, is_complex);
    if (!status)
        status = walk_entries(arrays, workspace, (struct entry_sink){&rows, take_in_order});
    if (!status)
        status = sparse_writer_finish(&rows.writer, reading, arrays->rows, arrays->cols);
    sparse_writer_close(&rows.writer);
    if (status != OUT_OF_ORDER)
        return status;

    struct entry_pile pile;
    status = entry_pile_open(&pile, reading, workspace, is_complex);
    if (!status)
        status = walk_entries(arrays, workspace, (struct entry_sink){&pile, take_any});
    if (!status)
        status = entry_pile_finish(&pile, arrays->rows, arrays->cols, pile.count);
    data_file_close(&pile.spool.data);
    return status;
}

static int check_lengths(const struct sparse_arrays *arrays)
{
    int64_t high = max64(arrays->block_rows, 1), wide = max64(arrays->block_cols, 1);
    int64_t values = arrays->parts[ARRAY_VALUES].found.matrix.rows;
    int64_t needed[SPARSE_ARRAYS] = {values, values, values / high / wide};
    if (arrays->layout != LAYOUT_COO)
        needed[ARRAY_OUTER] =
            1 + (arrays->layout == LAYOUT_CSC ? arrays->cols : arrays->rows / high);
    for (int i = 0; i < SPARSE_ARRAYS && arrays->layout != LAYOUT_DIA; i++) {
        const struct matrix_info *info = &arrays->parts[i].found.matrix;
        bool estimated = info->estimated || arrays->parts[ARRAY_VALUES].found.matrix.estimated;
        if (info->cols != 1)
            return fail(STATUS_INPUT, "%s: has %jd columns; it must have one value on each line",
                        arrays->parts[i].spec.path, (intmax_t)info->cols);
        if (info->rows != needed[i] && !estimated)
            return fail(STATUS_INPUT,
                        "%s: has %jd values, but %jd x %jd with %jd entries needs %jd",
                        arrays->parts[i].spec.path, (intmax_t)info->rows, (intmax_t)arrays->rows,
                        (intmax_t)arrays->cols, (intmax_t)values, (intmax_t)needed[i]);
    }
    return STATUS_OK;
}

int sparse_arrays_read(struct sparse_arrays *arrays, struct reading *reading,
                       struct workspace *workspace)
{
    struct findings *found = &reading->found;
    const struct matrix_info *values = &arrays->parts[ARRAY_VALUES].found.matrix;
    bool is_complex = element_is_complex(values->type);
    TRY(entries_check_shape(reading->spec.path, arrays->rows, arrays->cols));
    TRY(check_lengths(arrays));
    if (!workspace_writes(workspace)) {
        found->matrix = sparse_info(arrays->rows, arrays->cols, values->rows, 0, values->type);
        found->matrix.estimated = true;
        found->rows_known = !arrays->parts[ARRAY_OUTER].found.matrix.estimated;
    } else {
        TRY(copy_entries(arrays, reading, workspace, is_complex));
    }
    uint64_t entry_bytes = bytes_mul(values->rows, entry_size(is_complex));
    found->matrix.parse_bytes = entry_bytes / 4 + 1; /* as much time as that much text */
    found->needs = (struct workspace_needs){.window_bytes = entry_bytes + 1,
                                            .kept_scratch = found->matrix.read_bytes,
                                            .passing_scratch = entries_sort_scratch(entry_bytes)};
    for (int i = 0; i < SPARSE_ARRAYS; i++) {
        const struct findings *part = &arrays->parts[i].found;
        found->matrix.parse_bytes = bytes_add(found->matrix.parse_bytes, part->matrix.parse_bytes);
        found->needs.window_bytes = max64(found->needs.window_bytes, part->needs.window_bytes);
        found->needs.library_bytes = max64(found->needs.library_bytes, part->needs.library_bytes);
        found->needs.passing_scratch =
            bytes_add(found->needs.passing_scratch, part->needs.kept_scratch);
    }
    return STATUS_OK;
}

void sparse_arrays_close(struct sparse_arrays *arrays)
{
    for (int i = 0; i < SPARSE_ARRAYS; i++)
        reading_close(&arrays->parts[i]);
}
