#include "matrix/ingest/shares.h"

#include "matrix/binary/dense_file.h"
#include "matrix/ingest/class_table.h"
#include "matrix/ingest/held_rows.h"
#include "matrix/ingest/mtd.h"

_Static_assert(MAX_CLASSES * sizeof(struct label) <= SOURCE_BUFFER_BYTES &&
                   CLASS_WORD_BYTES <= SOURCE_BUFFER_BYTES,
               "each fits a window");

struct split shares_split(const struct reading *reading, struct split split)
{
    enum input_format format = reading->spec.format;
    split.keeps_rows &= format == FORMAT_CSV || format == FORMAT_LIBSVM;
    /* Only plain numbers are sent on to the other nodes. */
    bool exchanged = (format == FORMAT_CSV && !reading->labels) || format == FORMAT_MTX ||
                     format == FORMAT_IJV || format == FORMAT_CSR;
    bool suits = split.nodes > 1 && !reading->spec.generate && (split.keeps_rows || exchanged);
    return suits ? split : (struct split){0};
}

int shares_unite_classes(const struct reading *reading, struct workspace *workspace)
{
    struct ranks *ranks = reading->split.ranks;
    struct class_table *table = workspace->classes;
    struct label *labels = (struct label *)workspace->windows;
    int32_t own_count = table->count, own_word_bytes = table->word_bytes;
    for (int root = 0; root < ranks_size(ranks); root++) {
        int32_t sizes[] = {own_count, own_word_bytes};
        char *words = workspace->windows + workspace->window_bytes;
        memcpy(labels, table->labels, own_count * sizeof *labels);
        memcpy(words, table->words, own_word_bytes);
        TRY(ranks_broadcast(ranks, sizes, sizeof sizes, root));
        TRY(ranks_broadcast(ranks, labels, sizes[0] * sizeof *labels, root));
        TRY(ranks_broadcast(ranks, words, sizes[1], root));
        for (struct label *label = labels; label < labels + sizes[0]; label++) {
            label->word = label->word ? words : NULL;
            words += label->length;
            if (class_table_add(table, *label) < 0)
                return fail(STATUS_INPUT,
                            "%s: has more than %d distinct labels, or 2M of their names; "
                            "are these the labels?",
                            reading->spec.path, MAX_CLASSES);
        }
    }
    return STATUS_OK;
}

static int add_up(struct ranks *ranks, struct matrix_info *info)
{
    double sums[] = {(double)info->rows, (double)info->nnz, (double)info->read_bytes,
                     (double)info->parse_bytes, info->read_cpu_seconds};
    double most[] = {(double)info->rows, (double)info->nnz, (double)info->cols,
                     (double)info->max_row_nnz};
    TRY(ranks_sum(ranks, sums, COUNT_OF(sums), REAL64));
    TRY(ranks_max(ranks, most, COUNT_OF(most)));
    info->rows = (int64_t)sums[0];
    info->nnz = (int64_t)sums[1];
    info->read_bytes = (uint64_t)sums[2];
    info->parse_bytes = (uint64_t)sums[3];
    info->read_cpu_seconds = sums[4];
    info->share_rows = (int64_t)most[0];
    info->share_nnz = (int64_t)most[1];
    info->cols = (int64_t)most[2];
    info->max_row_nnz = (int64_t)most[3];
    return STATUS_OK;
}

static int add_up_needs(struct ranks *ranks, struct findings *found)
{
    double scratch = (double)found->needs.kept_scratch,
           library = (double)found->needs.library_bytes;
    TRY(ranks_sum(ranks, &scratch, 1, REAL64));
    TRY(ranks_max(ranks, &library, 1));
    found->needs.kept_scratch = (uint64_t)scratch;
    found->needs.library_bytes = (uint64_t)library;
    found->needs.window_bytes = found->matrix.parse_bytes;
    found->cr_lines = false; /* some parts may have them, and every node must plan alike */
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

/* The root's rows go to every node's spool. */
static int send_rows(struct ranks *ranks, int root, const struct source *own,
                     const struct matrix_info *info, struct workspace *workspace, struct spool *to)
{
    int64_t rows = own ? own->info.rows : 0, size = (int64_t)element_size(info->type);
    int64_t room = (int64_t)workspace->window_bytes / size, length = min64(info->cols, room);
    TRY(ranks_broadcast(ranks, &rows, sizeof rows, root));
    for (int64_t row = 0; row < rows; row += room / length)
        for (int64_t col = 0; col < info->cols; col += length) {
            struct view lines =
                view_of(workspace->windows + workspace->window_bytes, info->type,
                        min64(length, info->cols - col), min64(room / length, rows - row));
            if (own && root == ranks_rank(ranks))
                TRY(source_read_block(own, row, col, lines, true, workspace->windows));
            TRY(ranks_broadcast(ranks, lines.data, lines.rows * lines.cols * size, root));
            TRY(spool_put(to, lines.data, lines.rows * lines.cols * size));
        }
    return STATUS_OK;
}

static int gather(const struct reading *reading, struct source **source, struct matrix_info *info,
                  struct workspace *workspace)
{
    struct ranks *ranks = reading->split.ranks;
    struct stored_array array = {dtype_of(info->type), info->rows, info->cols,
                                 .is_vector = info->is_vector};
    struct name_checksums names = *source ? (*source)->column_names : (struct name_checksums){0};
    struct spool whole;
    info->share_rows = info->share_nnz = 0;
    int status = workspace_spool(workspace, SPOOL_VALUES, &whole);
    for (int root = 0; !status && root < ranks_size(ranks); root++)
        status = send_rows(ranks, root, *source, info, workspace, &whole);
    source_close(source);
    if (!status)
        status = spool_finish(&whole);
    if (!status)
        status = dense_file_open(source, &whole.data, &array, reading->spec.path);
    if (!status)
        (*source)->column_names = names;
    data_file_close(&whole.data);
    return status;
}

static int join(const struct reading *reading, struct source **source, struct matrix_info *info,
                struct workspace *workspace)
{
    struct share own = {0, info->rows};
    TRY(add_up(reading->split.ranks, info));
    if (!info->cols)
        return STATUS_OK;
    if (!reading->split.keeps_rows)
        return gather(reading, source, info, workspace);
    TRY(find_first_row(reading->split.ranks, &own));
    return held_rows_open(source, info, own, reading->spec.path);
}

int shares_join(struct reading *reading, struct workspace *workspace)
{
    struct findings *found = &reading->found;
    TRY(join(reading, &reading->matrix, &found->matrix, workspace));
    if (found->matrix.carries_target)
        TRY(join(reading, &reading->target, &found->target, workspace));
    TRY(add_up_needs(reading->split.ranks, found));
    return mtd_check(reading, "rows", reading->mtd.rows, found->matrix.rows);
}
