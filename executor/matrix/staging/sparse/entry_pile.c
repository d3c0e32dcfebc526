#include "matrix/staging/sparse/entry_pile.h"

#include "matrix/staging/exchange.h"
#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/files/sparse_file.h"
#include "matrix/staging/sparse/sparse_writer.h"

#include <math.h>

enum { ROW_COUNTS = SPOOL_BYTES / sizeof(uint32_t) };

int entries_check_shape(const char *path, int64_t rows, int64_t cols)
{
    if (rows <= MAX_ROWS_OF_ENTRIES && cols <= MAX_COLS_OF_INPUT)
        return STATUS_OK;
    return fail(STATUS_INPUT,
                "%s: is %jd x %jd; in this format the limits are 2^32 rows and 2^31 - 1 columns",
                path, (intmax_t)rows, (intmax_t)cols);
}

int entry_pile_open(struct entry_pile *pile, struct reading *reading,
                    struct ingest_workspace *workspace, bool is_complex)
{
    *pile = (struct entry_pile){reading, workspace, .is_complex = is_complex, .ordered = true};
    TRY(workspace_spool(workspace, SPOOL_UNSORTED, &pile->spool));
    if (!workspace_writes(workspace))
        pile->row_counts = memset(pile->spool->buffer, 0, SPOOL_BYTES);
    return STATUS_OK;
}

int entry_pile_put(struct entry_pile *pile, const void *entries, int64_t count)
{
    size_t size = entry_size(pile->is_complex);
    for (int64_t i = 0; i < count; i++) {
        uint64_t key;
        memcpy(&key, (const char *)entries + i * size, sizeof key);
        pile->ordered &= key >= pile->last_key;
        pile->last_key = key;
        offsets_count(pile->workspace->offsets, key_row(key), key_col(key));
        if (pile->row_counts)
            pile->row_counts[key_row(key) % ROW_COUNTS]++;
    }
    pile->count += count;
    return pile->row_counts ? STATUS_OK : spool_put(pile->spool, entries, count * size);
}

static int pile_up(void *context, const void *entries, uint64_t bytes)
{
    struct entry_pile *pile = context;
    return entry_pile_put(pile, entries, (int64_t)(bytes / entry_size(pile->is_complex)));
}

int entry_pile_exchange(struct entry_pile *pile)
{
    pile->count = pile->last_key = 0;
    return exchange_into(pile->reading, pile->workspace, pile->spool,
                         (struct exchange_sink){pile, pile_up, NULL});
}

/* Holds each entry back until no repeat of it can follow. */
struct summing {
    struct sparse_writer writer;
    const char *path;
    int64_t first_row;
    struct entry held;
    bool holding;
};

static int release(struct summing *summing)
{
    struct sparse_writer *writer = &summing->writer;
    int64_t row = key_row(summing->held.key) - summing->first_row;
    int32_t col = key_col(summing->held.key);
    if (!summing->holding)
        return STATUS_OK;
    while (writer->rows < row)
        TRY(sparse_writer_end_row(writer, writer->nnz));
    return sparse_writer_put(writer, &col, summing->held.value, 1);
}

static int add_up(void *context, const struct entry *entry)
{
    struct summing *summing = context;
    struct entry *held = &summing->held;
    if (!summing->holding || (entry->key ^ held->key) > 1) {
        TRY(release(summing));
        *held = *entry;
        summing->holding = true;
        return STATUS_OK;
    }
    held->value[0] += entry->value[0];
    held->value[1] += entry->value[1];
    if (entry->key == held->key && isfinite(held->value[0]) && isfinite(held->value[1]))
        return STATUS_OK;
    return fail(STATUS_INPUT, "%s: row %jd, column %d %s", summing->path,
                (intmax_t)key_row(entry->key) + 1, key_col(entry->key) + 1,
                entry->key == held->key
                    ? "has repeated entries whose sum is not finite"
                    : "is stored on both sides of the diagonal, but the banner promises one "
                      "triangle; if the whole matrix is there, make it say 'general'");
}

static void add_sorting_needs(const struct entry_pile *pile, int64_t count)
{
    struct findings *found = &pile->reading->found;
    uint64_t bytes = bytes_mul(count, entry_size(pile->is_complex));
    found->needs.window_bytes = max64(found->needs.window_bytes, max64(bytes, 1));
    found->needs.kept_scratch = found->matrix.read_bytes;
    found->needs.passing_scratch += entries_sort_scratch(bytes);
}

static int write_rows(struct entry_pile *pile, int64_t rows, int64_t cols)
{
    struct summing summing = {.path = pile->reading->spec.path, .first_row = pile->first_row};
    TRY(sparse_writer_open(&summing.writer, pile->workspace, pile->is_complex));
    TRY(entries_sort(pile->workspace, entry_size(pile->is_complex), pile->ordered,
                     (struct entry_sink){&summing, add_up}));
    TRY(release(&summing));
    return sparse_writer_finish(&summing.writer, pile->reading, rows, cols);
}

int entry_pile_finish(struct entry_pile *pile, int64_t rows, int64_t cols, int64_t nnz)
{
    if (pile->row_counts) {
        int64_t longest = 0;
        for (int i = 0; i < ROW_COUNTS && nnz == pile->count; i++)
            longest = max64(longest, pile->row_counts[i]);
        pile->reading->found.matrix =
            sparse_info(rows, cols, nnz, longest, element_of(pile->is_complex, true));
    } else {
        TRY(write_rows(pile, rows, cols));
    }
    add_sorting_needs(pile, nnz);
    return STATUS_OK;
}

struct filling {
    struct spool *values;
    struct stored_array array;
    int64_t filled;
};

static int fill_up_to(struct filling *filling, int64_t place)
{
    static const double zero[2];
    for (; filling->filled < place; filling->filled++)
        TRY(spool_put(filling->values, zero, filling->array.dtype.size));
    return STATUS_OK;
}

static int fill(void *context, const struct entry *entry)
{
    struct filling *filling = context;
    TRY(fill_up_to(filling, key_row(entry->key) * filling->array.cols + key_col(entry->key)));
    filling->filled++;
    return spool_put(filling->values, entry->value, filling->array.dtype.size);
}

int entry_pile_finish_dense(struct entry_pile *pile, int64_t rows, int64_t cols)
{
    struct filling filling = {
        .array = {dtype_of(element_of(pile->is_complex, true)), .rows = rows, .cols = cols}};
    pile->reading->found.matrix = stored_info(&filling.array);
    add_sorting_needs(pile, pile->reading->found.matrix.nnz);
    if (pile->row_counts)
        return STATUS_OK;
    TRY(workspace_spool(pile->workspace, SPOOL_VALUES, &filling.values));
    TRY(entries_sort(pile->workspace, entry_size(pile->is_complex), pile->ordered,
                     (struct entry_sink){&filling, fill}));
    TRY(fill_up_to(&filling, rows * cols));
    TRY(spool_finish(filling.values));
    return dense_file_open(&pile->reading->matrix, &filling.values->data, &filling.array,
                           pile->reading->spec.path);
}
