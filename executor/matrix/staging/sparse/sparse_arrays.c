#include "matrix/staging/sparse/sparse_arrays.h"

#include "matrix/staging/files/sparse_file.h"
#include "matrix/staging/sparse/entry_pile.h"
#include "matrix/staging/sparse/sparse_walk.h"
#include "matrix/staging/sparse/sparse_writer.h"

enum { OUT_OF_ORDER = -1 };

/* What this node makes of the arrays. */
struct copy {
    const struct sparse_arrays *arrays;
    struct reading *reading;
    struct ingest_workspace *workspace;
    bool is_complex;
    struct share steps, rows;
    struct sparse_writer writer;
    uint64_t least_key;
};

static int take_in_order(void *context, const struct entry *entry)
{
    struct copy *copy = context;
    int32_t col = key_col(entry->key);
    if (entry->key < copy->least_key)
        return OUT_OF_ORDER;
    copy->least_key = entry->key + 1;
    offsets_count(copy->workspace->offsets, key_row(entry->key), col);
    while (copy->rows.first + copy->writer.rows < key_row(entry->key))
        TRY(sparse_writer_end_row(&copy->writer, copy->writer.nnz));
    return sparse_writer_put(&copy->writer, &col, entry->value, 1);
}

static int copy_in_order(struct copy *copy)
{
    TRY(sparse_writer_open(&copy->writer, copy->workspace, copy->is_complex));
    TRY(sparse_walk(copy->arrays, copy->workspace, copy->steps,
                    (struct entry_sink){copy, take_in_order}));
    return sparse_writer_finish(&copy->writer, copy->reading, copy->rows.count, copy->arrays->cols);
}

static int take_any(void *context, const struct entry *entry)
{
    return entry_pile_put(context, entry, 1);
}

static int copy_and_sort(struct copy *copy, bool exchanged)
{
    struct entry_pile pile;
    workspace_close_spools(copy->workspace); /* what was copied in order */
    TRY(entry_pile_open(&pile, copy->reading, copy->workspace, copy->is_complex));
    pile.first_row = copy->rows.first;
    TRY(sparse_walk(copy->arrays, copy->workspace, copy->steps,
                    (struct entry_sink){&pile, take_any}));
    if (exchanged)
        TRY(entry_pile_exchange(&pile));
    return entry_pile_finish(&pile, copy->rows.count, copy->arrays->cols, pile.count);
}

static int copy_entries(const struct sparse_arrays *arrays, struct reading *reading,
                        struct ingest_workspace *workspace, bool is_complex)
{
    struct split split = reading->split;
    bool kept = split.keeps_rows && arrays->layout == LAYOUT_CSR;
    /* Arrays that are not read in place are in this node's scratch already. */
    bool exchanged = split.ranks && !kept && !arrays->parts[ARRAY_VALUES].found.needs.kept_scratch;
    struct copy copy = {arrays, reading, workspace, is_complex, .rows = {0, arrays->rows}};
    TRY(sparse_walk_share(arrays, workspace, kept || exchanged ? split.ranks : NULL, &copy.steps));
    if (kept)
        copy.rows = copy.steps;
    /* Most are in order already, and need no sorting. */
    int status = exchanged ? OUT_OF_ORDER : copy_in_order(&copy);
    if (status == OUT_OF_ORDER)
        status = copy_and_sort(&copy, exchanged);
    reading->is_share = kept && !status;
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
    int count = SPARSE_ARRAYS - (arrays->layout == LAYOUT_COO && arrays->is_vector);
    for (int i = 0; i < count && arrays->layout != LAYOUT_DIA; i++) {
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
                       struct ingest_workspace *workspace)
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
