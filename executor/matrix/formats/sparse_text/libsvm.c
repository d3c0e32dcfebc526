/* LIBSVM and SVMlight: "label qid:7 index:value index:value # comment". */
#include "matrix/formats/sparse_text/sparse_text.h"
#include "matrix/formats/text/cell.h"
#include "matrix/formats/text/scan.h"
#include "matrix/formats/text/words.h"
#include "matrix/staging/exchange.h"
#include "matrix/staging/files/sparse_file.h"
#include "matrix/staging/mtd.h"
#include "matrix/staging/sparse/sparse_writer.h"
#include "matrix/staging/target/target_writer.h"

#include <math.h>

enum { BATCH_ROWS = 8064, BATCH_ENTRIES = 65536, LINES_THAT_SET_THE_BASE = 1000 };

struct batch {
    int64_t rows, entries, cols;
    int64_t row_ends[BATCH_ROWS];
    struct label labels[BATCH_ROWS];
    int32_t columns[BATCH_ENTRIES];
    double values[BATCH_ENTRIES];
};
_Static_assert(sizeof(struct batch) <= PARSED_BYTES, "a batch fits");

struct libsvm {
    struct reading *reading;
    struct text *text;
    struct sparse_writer matrix;
    struct target_writer target;
    int base;
    bool has_labels;
    int64_t cols;
};

static struct span without_comment(struct span line)
{
    const char *mark = memchr(line.at, '#', line.end - line.at);
    line.end = mark ? mark : line.end;
    line.at = skip_blanks(line.at, line.end);
    return line;
}

static bool is_pair(struct span word)
{
    return memchr(word.at, ':', word.end - word.at);
}

/* Indices count from 0 if the first lines have such an index. */
static void look_ahead(struct libsvm *libsvm)
{
    struct span rest = libsvm->text->window.lines;
    bool has_zero = false;
    for (int seen = 0; rest.at < rest.end && seen < LINES_THAT_SET_THE_BASE;) {
        struct span line = without_comment(span_take_line(&rest));
        if (line.at == line.end)
            continue;
        seen++;
        libsvm->has_labels |= !is_pair(word_at(line.at, line.end));
        for (const char *at = line.at; (at = memmem(at, line.end - at, "0:", 2)); at++)
            has_zero |= at == line.at || is_blank(at[-1]);
    }
    enum tristate stated = libsvm->reading->spec.one_based;
    libsvm->base = stated ? stated == STATED_YES : !has_zero;
    libsvm->reading->notes.one_based = libsvm->base ? STATED_YES : STATED_NO;
}

static int parse_label(const struct libsvm *libsvm, struct piece *piece, struct span word,
                       struct label *label)
{
    struct cell cell = {.at = word.at, .end = word.end};
    if (is_pair(word))
        return piece_fail(piece, "the line begins with '%.*s', not with a label", QUOTED(word));
    if (memchr(word.at, ',', word.end - word.at))
        return piece_fail(piece, "'%.*s' is several labels; a row has one", QUOTED(word));
    enum cell_kind kind = cell_label(cell, (struct notation){'.', false}, label);
    if (kind == CELL_REAL || (kind == CELL_WORD && libsvm->reading->labels))
        return STATUS_OK;
    return piece_fail(piece, "the label '%.*s' is not a finite number", QUOTED(word));
}

static int bad_index(const struct libsvm *libsvm, struct piece *piece, int64_t index)
{
    const struct input_spec *spec = &libsvm->reading->spec;
    if (index)
        return piece_fail(piece, "feature index %jd is past the limit, 2^31 - 1", (intmax_t)index);
    if (spec->one_based)
        return piece_fail(piece, "feature index 0, but %s.index_base is 1%s", spec->key,
                          spec->given_keys & KEY_INDEX_BASE ? "" : ", as it was in training");
    return piece_fail(piece, "feature index 0, but earlier lines count from 1; set %s.index_base",
                      spec->key);
}

/* Moves the batch's last entry back to its place in the row, which begins at `first`. */
static int put_in_order(struct piece *piece, int64_t first, int base)
{
    struct batch *batch = piece->batch;
    int64_t last = batch->entries - 1, at = last;
    int32_t column = batch->columns[last];
    double value = batch->values[last];
    if (first < 0)
        return piece_fail(piece, "feature indices must ascend in a row of more than %d",
                          BATCH_ENTRIES / 2);
    for (; at > first && batch->columns[at - 1] >= column; at--) {
        if (batch->columns[at - 1] == column)
            return piece_fail(piece, "feature index %d comes twice", column + base);
        batch->columns[at] = batch->columns[at - 1];
        batch->values[at] = batch->values[at - 1];
    }
    batch->columns[at] = column;
    batch->values[at] = value;
    return STATUS_OK;
}

static int parse_pairs(const struct libsvm *libsvm, struct piece *piece, struct span pairs)
{
    struct batch *batch = piece->batch;
    int64_t first = batch->entries, largest = -1, index;
    for (const char *at = pairs.at; (at = skip_blanks(at, pairs.end)) < pairs.end;) {
        if (batch->entries == BATCH_ENTRIES) {
            TRY(piece_store(piece));
            first = -1;
        }
        double *value = &batch->values[batch->entries];
        const char *stop = index_parse(at, &index);
        stop = stop && *stop == ':' ? value_parse(stop + 1, pairs.end, '.', value) : NULL;
        if (!stop || (stop < pairs.end && !is_blank(*stop)))
            return piece_fail(piece, "'%.*s' is not index:value", QUOTED(word_at(at, pairs.end)));
        if (!isfinite(*value))
            return piece_fail(piece, "'%.*s': every value must be finite",
                              QUOTED(word_at(at, pairs.end)));
        int64_t column = index - libsvm->base;
        if (column < 0 || column >= MAX_COLS_OF_INPUT)
            return bad_index(libsvm, piece, index);
        batch->columns[batch->entries++] = (int32_t)column;
        if (column > largest)
            largest = column;
        else
            TRY(put_in_order(piece, first, libsvm->base));
        at = stop;
    }
    batch->cols = max64(batch->cols, largest + 1);
    return STATUS_OK;
}

static int parse_row(const void *context, struct piece *piece, struct span line)
{
    const struct libsvm *libsvm = context;
    struct batch *batch = piece->batch;
    line = without_comment(line);
    if (line.at == line.end)
        return STATUS_OK;
    if (batch->rows == BATCH_ROWS || batch->entries > BATCH_ENTRIES / 2)
        TRY(piece_store(piece));
    struct label label = {0};
    if (libsvm->has_labels) {
        struct span word = word_at(line.at, line.end);
        TRY(parse_label(libsvm, piece, word, &label));
        line.at = skip_blanks(word.end, line.end);
    }
    if (line.end - line.at > 4 && !memcmp(line.at, "qid:", 4))
        line.at = word_at(line.at, line.end).end;
    TRY(parse_pairs(libsvm, piece, line));
    batch->labels[batch->rows] = label;
    batch->row_ends[batch->rows++] = batch->entries;
    return STATUS_OK;
}

static int store_rows(void *context, const void *filled)
{
    struct libsvm *libsvm = context;
    const struct batch *batch = filled;
    libsvm->cols = max64(libsvm->cols, batch->cols);
    /* A column and a value, or a start and a label. */
    libsvm->text->kept_bytes += 12 * (double)(batch->entries + batch->rows);
    for (int64_t i = 0; i < batch->rows; i++)
        TRY(sparse_writer_end_row(&libsvm->matrix, libsvm->matrix.nnz + batch->row_ends[i]));
    TRY(sparse_writer_put(&libsvm->matrix, batch->columns, batch->values, batch->entries));
    return target_writer_put(&libsvm->target, batch->labels, libsvm->has_labels ? batch->rows : 0);
}

static int meet_other_nodes(struct libsvm *libsvm, const struct ingest_workspace *workspace)
{
    struct reading *reading = libsvm->reading;
    reading->is_share = reading->split.keeps_rows;
    if (libsvm->has_labels)
        TRY(target_writer_share(&libsvm->target, reading->is_share));
    TRY(exchange_max(reading, &libsvm->cols));
    return reading->is_share ? STATUS_OK
                             : sparse_writer_exchange(&libsvm->matrix, reading, workspace);
}

static int finish(struct libsvm *libsvm)
{
    struct reading *reading = libsvm->reading;
    struct findings *found = &reading->found;
    struct sparse_writer *matrix = &libsvm->matrix;
    const struct text *text = libsvm->text;
    bool sampled = text_sampled(text);
    /* SystemDS counts the labels as a column. */
    int64_t cols = max64(libsvm->cols, max64(reading->spec.cols, reading->mtd.cols - 1));
    TRY(mtd_check(reading, "rows", sampled || reading->is_share ? 0 : reading->mtd.rows,
                  matrix->rows));
    TRY(sparse_writer_finish(matrix, reading, matrix->rows, cols));
    if (sampled) {
        found->matrix =
            sparse_info(text_extrapolate(text, matrix->rows), cols,
                        text_extrapolate(text, matrix->nnz), 2 * matrix->max_row_nnz, REAL64);
        found->matrix.estimated = true;
        found->needs.kept_scratch = found->matrix.read_bytes;
    }
    text_add_needs(text, found);
    if (!libsvm->has_labels)
        return STATUS_OK;
    return target_writer_finish(&libsvm->target, found->matrix.rows, sampled);
}

int read_libsvm(struct text *text)
{
    struct libsvm libsvm = {text->reading, .text = text};
    look_ahead(&libsvm);
    TRY(sparse_writer_open(&libsvm.matrix, text->workspace, false));
    if (libsvm.has_labels)
        TRY(target_writer_open(&libsvm.target, text->reading, text->workspace));
    struct line_parser parser = {&libsvm, parse_row, store_rows, offsetof(struct batch, row_ends),
                                 .open_part = NULL};
    TRY(text_scan(text, &parser));
    if (text->reading->is_share)
        TRY(meet_other_nodes(&libsvm, text->workspace));
    return finish(&libsvm);
}
