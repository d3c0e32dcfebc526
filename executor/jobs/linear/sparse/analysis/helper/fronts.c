/* From the elimination tree to fronts, with their columns, rows and staircases. */
#include "base/arrays.h"
#include "jobs/linear/sparse/analysis/helper/steps.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* A front taller than both of these allow is compressed in steps. */
enum { TALLEST_RATIO = 3, SMALL_FRONT_ENTRIES = 1 << 17 };
enum { LARGE_FRONT_COLS = 1024 };

struct list {
    int32_t *items;
    int64_t count, capacity;
};

struct builder {
    const struct csr *matrix;
    const struct column_tree *tree;
    struct qr_sizes *sizes;
    struct row_chains chains;
    int32_t *subtrees; /* their sizes */
    struct front *fronts;
    int64_t front_capacity;
    struct list columns, rows, stairs;
    struct list waiting; /* fronts whose parent is still to come */

    /* The columns being eliminated together. */
    struct list own_columns;
    struct list fresh_rows, fresh_starts; /* M's rows, and the first column of each */
    int64_t children;                     /* the last of `waiting` */
    int32_t *index_of;                    /* in own_columns, counted from 1; else 0 */
    int32_t *steps;
};

static int32_t *list_extend(struct list *list, int64_t count)
{
    if (!list->items || list->count + count > list->capacity) {
        list->capacity = (list->count + count) * 9 / 8 + 1024;
        list->items = helper_resize(list->items, list->capacity, sizeof *list->items);
    }
    list->count += count;
    return list->items + list->count - count;
}

/* Merging pads R with zeros, but saves assembling and factoring the child's block again. */
static bool worth_merging(int64_t pivots, int64_t zeros, int64_t entries)
{
    double padding = (double)zeros / (double)entries;
    return pivots <= 8 || padding < (pivots <= 32 ? 0.3 : pivots <= 96 ? 0.1 : 0.03);
}

/* Where another large subtree joins a large front, its rows would nearly double the front. */
static bool continues_front(const struct builder *builder, int64_t start, int64_t next)
{
    const struct column_tree *tree = builder->tree;
    if (tree->parents[next - 1] != next)
        return false;
    int64_t pivots = next - start, joining = builder->subtrees[next] - builder->subtrees[next - 1];
    return tree->counts[next] < LARGE_FRONT_COLS || pivots < tree->counts[next] / 8 ||
           joining < pivots;
}

/* The end of the run of columns from `start` that share a front. A chain of rows that lose only
 * their pivot is taken whole or not at all. */
static int64_t supernode_end(const struct builder *builder, int64_t start)
{
    const int32_t *counts = builder->tree->counts;
    int64_t end = start, needed = 0;
    do {
        int64_t next = end;
        do
            needed += counts[next++];
        while (continues_front(builder, start, next) && counts[next - 1] == counts[next] + 1);
        int64_t pivots = next - start;
        int64_t entries = pivots * (pivots - 1) / 2 + pivots * counts[next - 1];
        if (end > start && !worth_merging(pivots, entries - needed, entries))
            break;
        end = next;
    } while (continues_front(builder, start, end));
    return end;
}

static void add_column(struct builder *builder, int32_t place)
{
    if (!builder->index_of[place])
        *list_extend(&builder->own_columns, 1) = place;
    builder->index_of[place] = 1;
}

static struct front *waiting_front(const struct builder *builder, int64_t from_last)
{
    return &builder->fronts[builder->waiting.items[builder->waiting.count - 1 - from_last]];
}

static const int32_t *waiting_columns(const struct builder *builder, const struct front *front)
{
    return builder->columns.items + front->columns_at + front->pivots;
}

static void gather(struct builder *builder, int32_t start, int32_t end)
{
    const struct csr *matrix = builder->matrix;
    struct list *own = &builder->own_columns;
    for (int32_t place = start; place < end; place++) {
        add_column(builder, place);
        for (int32_t row = builder->chains.heads[place]; row >= 0;
             row = builder->chains.next[row]) {
            *list_extend(&builder->fresh_rows, 1) = row;
            *list_extend(&builder->fresh_starts, 1) = place - start;
            for (int64_t entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++)
                add_column(builder, builder->tree->places[matrix->columns[entry]]);
        }
    }
    for (; builder->children < builder->waiting.count; builder->children++) {
        const struct front *child = waiting_front(builder, builder->children);
        if (waiting_columns(builder, child)[0] >= end)
            break;
        for (int64_t col = 0; col < child->cols - child->pivots; col++)
            add_column(builder, waiting_columns(builder, child)[col]);
    }
    assert(own->items && own->count > 0);
    qsort(own->items, own->count, sizeof *own->items, compare_int32);
    for (int32_t col = 0; col < own->count; col++)
        builder->index_of[own->items[col]] = col + 1;
}

/* One pass of a counting sort, over the last `children` blocks and `fresh` rows. */
static void step_rows(struct builder *builder, int64_t children, int64_t fresh, int32_t *sorted)
{
    for (int64_t i = 0; i < children; i++) {
        const struct front *child = waiting_front(builder, i);
        for (int64_t row = 0; row < waiting_rows(child); row++) {
            int32_t at =
                builder->steps[builder->index_of[waiting_columns(builder, child)[row]] - 1]++;
            if (sorted)
                sorted[at] = builder->rows.items[child->rows_at + child->pivots + row] & INDEX_BITS;
        }
    }
    for (int64_t i = builder->fresh_rows.count - fresh; i < builder->fresh_rows.count; i++) {
        int32_t at = builder->steps[builder->fresh_starts.items[i]]++;
        if (sorted)
            sorted[at] = builder->fresh_rows.items[i] | FRESH_ROW;
    }
}

/* Afterwards steps[col] rows start at or before col. */
static void list_rows(struct builder *builder, struct front *front, int64_t children, int64_t fresh)
{
    memset(builder->steps, 0, front->cols * sizeof *builder->steps);
    step_rows(builder, children, fresh, NULL);
    for (int64_t col = 0; col < front->cols; col++) {
        int32_t count = builder->steps[col];
        builder->steps[col] = front->rows;
        front->rows += count;
    }
    step_rows(builder, children, fresh, list_extend(&builder->rows, front->rows));
}

static struct front *next_front(struct builder *builder)
{
    int64_t index = builder->sizes->fronts;
    if (!builder->fronts || index >= builder->front_capacity) {
        builder->front_capacity = index * 9 / 8 + 64;
        builder->fronts =
            helper_resize(builder->fronts, builder->front_capacity, sizeof *builder->fronts);
    }
    builder->fronts[index] =
        (struct front){builder->columns.count, builder->rows.count, builder->stairs.count,
                       .first = (int32_t)index, .parent = -1};
    return &builder->fronts[index];
}

static void add_front(struct builder *builder, int32_t pivots, int64_t children, int64_t fresh)
{
    const struct list *own = &builder->own_columns;
    struct front *front = next_front(builder);
    int32_t index = (int32_t)builder->sizes->fronts++;
    front->cols = (int32_t)own->count;
    front->pivots = pivots;
    memcpy(list_extend(&builder->columns, own->count), own->items, own->count * sizeof *own->items);
    list_rows(builder, front, children, fresh);
    for (int64_t panel = 1; panel <= front_panels(front); panel++) {
        int64_t end = min64(panel * front_width(front), front_reflectors(front));
        *list_extend(&builder->stairs, 1) = (int32_t)max64(builder->steps[end - 1], end);
    }
    for (int64_t col = 0; col < pivots && !builder->sizes->dependent_column; col++)
        if (builder->steps[col] <= col)
            builder->sizes->dependent_column = own->items[col] + 1;

    for (int64_t i = 0; i < children; i++) {
        waiting_front(builder, i)->parent = index;
        front->first = waiting_front(builder, i)->first;
    }
    builder->waiting.count -= children;
    builder->children -= children;
    builder->fresh_rows.count = builder->fresh_starts.count -= fresh;
    if (front->cols > pivots)
        *list_extend(&builder->waiting, 1) = index;
}

static void add_supernode(struct builder *builder, int32_t start, int32_t end)
{
    struct list *own = &builder->own_columns;
    gather(builder, start, end);
    int64_t tallest = max64(TALLEST_RATIO * own->count, SMALL_FRONT_ENTRIES / own->count);
    for (;;) {
        int64_t children = 0, rows = 0;
        while (children < builder->children &&
               rows + waiting_rows(waiting_front(builder, children)) <= tallest)
            rows += waiting_rows(waiting_front(builder, children++));
        int64_t fresh = min64(builder->fresh_rows.count, tallest - rows);
        bool last = children == builder->children && fresh == builder->fresh_rows.count;
        add_front(builder, last ? end - start : 0, children, fresh);
        if (last)
            break;
        builder->children++;
    }
    while (own->count)
        builder->index_of[own->items[--own->count]] = 0;
}

void build_fronts(struct qr_tables *tables, struct qr_sizes *sizes, const struct csr *matrix,
                  const struct column_tree *tree)
{
    struct builder builder = {matrix,
                              tree,
                              sizes,
                              chain_rows(matrix, tree->places),
                              subtree_sizes(tree->parents, matrix->cols),
                              .index_of = NEW_INDICES(matrix->cols),
                              .steps = NEW_INDICES(matrix->cols)};
    for (int64_t start = 0, end; start < matrix->cols; start = end) {
        end = supernode_end(&builder, start);
        add_supernode(&builder, (int32_t)start, (int32_t)end);
    }
    next_front(&builder);
    tables->fronts = builder.fronts;
    tables->columns = builder.columns.items;
    tables->rows = builder.rows.items;
    tables->stairs = builder.stairs.items;
    chains_free(&builder.chains);
    free(builder.waiting.items);
    free(builder.own_columns.items);
    free(builder.fresh_rows.items);
    free(builder.fresh_starts.items);
    free(builder.index_of);
    free(builder.steps);
    free(builder.subtrees);
}
