#include "matrix/staging/sparse/sparse_walk.h"

enum { CURSOR_VALUES = 32768 };

/* Reads one of the arrays from `first` up to `end`. */
struct cursor {
    const struct source *source;
    char *buffer;
    struct view held;
    int64_t first, used, end;
};

struct walk {
    const struct sparse_arrays *arrays;
    struct cursor values, outer, indices;
    struct entry_sink sink;
};

static void seek(struct cursor *cursor, int64_t first, int64_t count)
{
    cursor->first = first;
    cursor->end = first + count;
    cursor->used = cursor->held.rows = 0;
}

static int next_value(struct cursor *cursor, double value[2])
{
    struct view *held = &cursor->held;
    if (cursor->used == held->rows) {
        cursor->first += held->rows;
        cursor->used = 0;
        held->rows = min64(CURSOR_VALUES, cursor->end - cursor->first);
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

static int check_integer(struct cursor *cursor, int64_t least, int64_t most, int64_t *integer)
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

/* The usual case, in a few instructions. */
static inline int next_integer(struct cursor *cursor, int64_t least, int64_t most, int64_t *integer)
{
    const double *next = (const double *)cursor->held.data + cursor->used;
    if (cursor->used == cursor->held.rows || cursor->held.type != REAL64 ||
        !(*next >= (double)least && *next <= (double)most && (double)(int64_t)*next == *next))
        return check_integer(cursor, least, most, integer);
    cursor->used++;
    *integer = (int64_t)*next;
    return STATUS_OK;
}

static int give(struct walk *walk, int64_t row, int64_t col)
{
    struct entry entry = {.key = entry_key(row, col, false)};
    TRY(next_value(&walk->values, entry.value));
    return walk->sink.take(walk->sink.context, &entry);
}

static int64_t count_steps(const struct sparse_arrays *arrays)
{
    bool compressed = arrays->layout != LAYOUT_COO && arrays->layout != LAYOUT_DIA;
    return arrays->parts[ARRAY_OUTER].found.matrix.rows - compressed;
}

static int find_origin(struct walk *walk, int64_t *origin)
{
    seek(&walk->outer, 0, 1);
    return next_integer(&walk->outer, 0, 1, origin);
}

/* CSR and CSC are BSR with blocks of one entry. */
static int walk_compressed(struct walk *walk, struct share own)
{
    const struct sparse_arrays *arrays = walk->arrays;
    bool by_columns = arrays->layout == LAYOUT_CSC;
    int64_t high = max64(arrays->block_rows, 1), wide = max64(arrays->block_cols, 1);
    int64_t lines = count_steps(arrays), length = by_columns ? arrays->rows : arrays->cols / wide;
    int64_t count = walk->indices.source->info.rows, first, at, end, index;
    TRY(find_origin(walk, &first));
    int64_t base = arrays->one_based ? arrays->one_based == STATED_YES : first;
    seek(&walk->outer, own.first, own.count + 1);
    TRY(next_integer(&walk->outer, first, first + count, &at));
    seek(&walk->indices, at - first, count - (at - first));
    seek(&walk->values, (at - first) * high * wide, (count - (at - first)) * high * wide);
    for (int64_t line = own.first; line < own.first + own.count; line++) {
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

static int walk_coordinates(struct walk *walk, struct share own)
{
    seek(&walk->outer, own.first, own.count);
    seek(&walk->indices, own.first, own.count);
    seek(&walk->values, own.first, own.count);
    for (int64_t i = 0, row, col = 0; i < own.count; i++) {
        TRY(next_integer(&walk->outer, 0, walk->arrays->rows - 1, &row));
        if (!walk->arrays->is_vector)
            TRY(next_integer(&walk->indices, 0, walk->arrays->cols - 1, &col));
        TRY(give(walk, row, col));
    }
    return STATUS_OK;
}

/* Each diagonal is stored by column, padded with what lies outside the matrix, and with zeros. */
static int walk_diagonals(struct walk *walk, struct share own)
{
    int64_t count = walk->outer.source->info.rows, offset;
    int64_t length = walk->values.source->info.rows / max64(count, 1);
    seek(&walk->outer, own.first, own.count);
    seek(&walk->values, own.first * length, own.count * length);
    for (int64_t i = 0; i < own.count; i++) {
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

static struct walk walk_of(const struct sparse_arrays *arrays,
                           const struct ingest_workspace *workspace)
{
    struct walk walk = {.arrays = arrays};
    struct cursor *cursors[] = {&walk.values, &walk.outer, &walk.indices};
    for (int i = 0; i < SPARSE_ARRAYS; i++) {
        const struct reading *part = &arrays->parts[i];
        char *held = workspace->windows + SOURCE_BUFFER_BYTES + i * CURSOR_VALUES * 16;
        enum element type = element_of(element_is_complex(part->found.matrix.type), true);
        *cursors[i] = (struct cursor){part->matrix, workspace->windows,
                                      .held = {held, 0, 1, CURSOR_VALUES, type}};
    }
    return walk;
}

int sparse_walk(const struct sparse_arrays *arrays, const struct ingest_workspace *workspace,
                struct share steps, struct entry_sink sink)
{
    struct walk walk = walk_of(arrays, workspace);
    walk.sink = sink;
    return arrays->layout == LAYOUT_DIA   ? walk_diagonals(&walk, steps)
           : arrays->layout == LAYOUT_COO ? walk_coordinates(&walk, steps)
                                          : walk_compressed(&walk, steps);
}

/* The first line with at least `work` lines and entries before it. It never falls as `work` rises,
 * even in a damaged array, so the shares always cover every line. */
static int find_line(struct walk *walk, int64_t work, int64_t *line)
{
    int64_t count = walk->indices.source->info.rows, end = count_steps(walk->arrays), origin;
    TRY(find_origin(walk, &origin));
    for (*line = 0; *line < end;) {
        int64_t middle = (*line + end) / 2, start;
        seek(&walk->outer, middle, 1);
        TRY(next_integer(&walk->outer, origin, origin + count, &start));
        if (middle + start - origin < work)
            *line = middle + 1;
        else
            end = middle;
    }
    return STATUS_OK;
}

int sparse_walk_share(const struct sparse_arrays *arrays, const struct ingest_workspace *workspace,
                      const struct ranks *ranks, struct share *steps)
{
    *steps = ranks_share(ranks, count_steps(arrays));
    if (!ranks || arrays->layout == LAYOUT_COO || arrays->layout == LAYOUT_DIA)
        return STATUS_OK;
    struct walk walk = walk_of(arrays, workspace);
    struct share work = ranks_share(ranks, count_steps(arrays) + walk.indices.source->info.rows);
    int64_t end;
    TRY(find_line(&walk, work.first, &steps->first));
    TRY(find_line(&walk, work.first + work.count, &end));
    steps->count = end - steps->first;
    return STATUS_OK;
}
