#include "matrix/ingest/shares.h"

#include "matrix/staging/held_rows.h"
#include "matrix/staging/mtd.h"

struct split shares_split(const struct reading *reading, struct split split)
{
    enum input_format format = reading->spec.format;
    const struct matrix_info *info = &reading->found.matrix;
    bool copied_by_rows = format == FORMAT_HDF5 && !info->sparse && info->parse_bytes;
    /* Of SciPy's layouts, CSR turns out to be in rows. */
    bool may_be_csr = format == FORMAT_CSR || (format == FORMAT_NPZ && info->sparse);
    split.keeps_rows &=
        format == FORMAT_CSV || format == FORMAT_LIBSVM || copied_by_rows || may_be_csr;
    const struct input_spec *spec = &reading->spec;
    /* Levels, rhs columns and dropped rows are not exchanged, so all nodes read such a table. */
    bool whole = spec->categorical.count || spec->drop_missing || spec->weights_column ||
                 reading->found.target.cols > 1;
    return split.nodes > 1 && !spec->generate && !whole ? split : (struct split){0};
}

static int add_up(struct ranks *ranks, struct matrix_info *info)
{
    double sums[] = {(double)info->rows, (double)info->nnz, (double)info->read_bytes,
                     info->read_cpu_seconds};
    double most[] = {(double)info->rows, (double)info->nnz, (double)info->cols,
                     (double)info->max_row_nnz};
    TRY(ranks_sum(ranks, sums, COUNT_OF(sums), REAL64));
    TRY(ranks_max(ranks, most, COUNT_OF(most)));
    info->rows = (int64_t)sums[0];
    info->nnz = (int64_t)sums[1];
    info->read_bytes = (uint64_t)sums[2];
    info->read_cpu_seconds = sums[3];
    info->share_rows = (int64_t)most[0];
    info->share_nnz = (int64_t)most[1];
    info->cols = (int64_t)most[2];
    info->max_row_nnz = (int64_t)most[3];
    return STATUS_OK;
}

static int find_first_row(struct ranks *ranks, struct share *own)
{
    for (int root = 0; root < ranks_size(ranks); root++) {
        int64_t rows = own->count;
        TRY(ranks_broadcast(ranks, &rows, sizeof rows, root));
        own->first += root < ranks_rank(ranks) ? rows : 0;
    }
    return STATUS_OK;
}

static int join(const struct reading *reading, struct source **source, struct matrix_info *info)
{
    struct share own = {0, info->rows};
    TRY(add_up(reading->split.ranks, info));
    if (!info->cols)
        return STATUS_OK;
    TRY(find_first_row(reading->split.ranks, &own));
    return held_rows_open(source, info, own, reading->spec.path);
}

int shares_join(struct reading *reading)
{
    struct findings *found = &reading->found;
    double scratch = (double)found->needs.kept_scratch;
    TRY(join(reading, &reading->matrix, &found->matrix));
    if (found->matrix.carries_target)
        TRY(join(reading, &reading->target, &found->target));
    TRY(ranks_sum(reading->split.ranks, &scratch, 1, REAL64));
    found->needs.kept_scratch = (uint64_t)scratch;
    reading->is_share = false;
    return mtd_check(reading, "rows", reading->mtd.rows, found->matrix.rows);
}
