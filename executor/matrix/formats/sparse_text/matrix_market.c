/* Matrix Market: a banner, comments, a size line, then entries or the values column by column. */
#include "matrix/formats/sparse_text/entry_lines.h"
#include "matrix/formats/sparse_text/sparse_text.h"
#include "matrix/formats/text/cell.h"
#include "matrix/formats/text/words.h"
#include "matrix/staging/exchange.h"
#include "matrix/staging/files/dense_file.h"

enum { BATCH_VALUES = 131000 };

struct batch {
    int64_t count;
    double values[BATCH_VALUES];
};
_Static_assert(sizeof(struct batch) <= PARSED_BYTES, "a batch fits");

struct market {
    struct reading *reading;
    struct entry_lines lines;
    bool is_array, omits_diagonal;
    int64_t rows, cols, promised;
    /* For an array: where its values go, and for a triangle the place of the next. */
    struct spool *values;
    int64_t row, col;
};

static int next_choice(struct market *market, struct span *banner, const char *const *names,
                       const char *listed, int *choice)
{
    banner->at = banner->at ? banner->at : banner->end;
    struct cell word = cell_take(banner, ' ');
    for (*choice = 0; names[*choice]; ++*choice)
        if (cell_is(word, names[*choice]))
            return STATUS_OK;
    return text_fail(market->lines.text, market->lines.text->line,
                     "the Matrix Market banner has '%.*s' where it needs %s", QUOTED(word), listed);
}

static int parse_banner(struct market *market, struct span banner)
{
    static const char *const marks[] = {"%%MatrixMarket", "%MatrixMarket", NULL};
    static const char *const objects[] = {"matrix", NULL};
    static const char *const layouts[] = {"coordinate", "array", NULL};
    static const char *const fields[] = {"pattern",          "real", "complex", "double", "integer",
                                         "unsigned-integer", NULL};
    static const char *const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian",
                                             NULL};
    int choice;
    TRY(next_choice(market, &banner, marks, "%%MatrixMarket", &choice));
    TRY(next_choice(market, &banner, objects, "matrix", &choice));
    TRY(next_choice(market, &banner, layouts, "coordinate or array", &choice));
    market->is_array = choice;
    TRY(next_choice(market, &banner, fields + market->is_array,
                    market->is_array ? "real, integer or complex"
                                     : "real, integer, complex or pattern",
                    &choice));
    choice += market->is_array;
    market->lines.value_parts = choice <= 2 ? choice : 1;
    TRY(next_choice(market, &banner, symmetries, "general, symmetric, skew-symmetric or hermitian",
                    &choice));
    market->lines.symmetry = choice;
    return STATUS_OK;
}

static int parse_sizes(struct market *market, struct span line)
{
    const struct text *text = market->lines.text;
    int64_t *sizes[] = {&market->rows, &market->cols, &market->promised};
    int count = market->is_array ? 2 : 3;
    const char *at = line.at;
    for (int i = 0; i < count && at; i++) {
        at = skip_blanks(at, line.end);
        at = at < line.end ? index_parse(at, sizes[i]) : NULL;
    }
    if (!at || skip_blanks(at, line.end) < line.end)
        return text_fail(text, text->line, "'%.*s' is not the size line: rows, columns%s",
                         QUOTED(line), market->is_array ? "" : " and entries");
    TRY(entries_check_shape(market->reading->spec.path, market->rows, market->cols));
    enum symmetry symmetry = market->lines.symmetry;
    if (symmetry != GENERAL && market->rows != market->cols)
        return text_fail(text, text->line, "a matrix with symmetry is square, not %jd x %jd",
                         (intmax_t)market->rows, (intmax_t)market->cols);
    if (market->is_array && symmetry == GENERAL)
        market->promised = (int64_t)bytes_mul(market->rows, market->cols);
    else if (market->is_array)
        market->promised = market->rows * (market->rows + 1) / 2;
    return STATUS_OK;
}

static int parse_head(struct market *market)
{
    for (bool has_banner = false;;) {
        struct span line;
        TRY(text_next_line(market->lines.text, &line));
        if (!line.at)
            return fail(STATUS_INPUT, "%s: truncated: it ends before its size line",
                        market->reading->spec.path);
        line.at = skip_blanks(line.at, line.end);
        if (line.at == line.end || (has_banner && *line.at == '%'))
            continue;
        if (has_banner)
            return parse_sizes(market, line);
        TRY(parse_banner(market, line));
        has_banner = true;
    }
}

static int check_count(const struct market *market)
{
    int64_t stored = market->lines.stored;
    if (stored == market->promised ||
        (text_sampled(market->lines.text) && stored < market->promised))
        return STATUS_OK;
    return fail(STATUS_INPUT, "%s: %shas %jd entries, but its size line calls for %jd",
                market->reading->spec.path, stored < market->promised ? "truncated: it " : "",
                (intmax_t)stored, (intmax_t)market->promised);
}

static int read_coordinates(struct market *market)
{
    struct entry_lines *lines = &market->lines;
    lines->max_rows = market->rows;
    lines->max_cols = market->cols;
    lines->bounds = "the size line";
    TRY(entry_lines_scan(lines));
    TRY(check_count(market));
    if (lines->unused_values && !lines->text->workspace->surveying)
        job_warning(
            "%s: its banner says 'pattern', so its entries are taken as 1, though they have "
            "values; to use those, make it say 'real'",
            market->reading->spec.path);
    int64_t nnz = lines->pile.count;
    if (text_sampled(lines->text))
        nnz = (int64_t)((double)nnz / (double)max64(lines->stored, 1) * (double)market->promised);
    TRY(entry_pile_finish(&lines->pile, market->rows, market->cols, nnz));
    market->reading->found.matrix.estimated = text_sampled(lines->text);
    market->reading->found.rows_known = true;
    return STATUS_OK;
}

static int parse_values(const void *context, struct piece *piece, struct span line)
{
    const struct market *market = context;
    struct batch *batch = piece->batch;
    while ((line.at = skip_blanks(line.at, line.end)) < line.end && *line.at != '%') {
        if (batch->count == BATCH_VALUES)
            TRY(piece_store(piece));
        for (int part = 0; part < market->lines.value_parts; part++)
            TRY(take_value(piece, &line, &batch->values[batch->count++]));
    }
    return STATUS_OK;
}

static int store_values(void *context, const void *filled)
{
    struct market *market = context;
    const struct batch *batch = filled;
    return spool_put(market->values, batch->values, batch->count * sizeof(double));
}

static int scan_values(struct market *market, struct ingest_workspace *workspace)
{
    struct reading *reading = market->reading;
    struct entry_lines *lines = &market->lines;
    struct line_parser parser = {market, parse_values, store_values, offsetof(struct batch, values),
                                 .open_part = NULL};
    TRY(workspace_spool(workspace, SPOOL_VALUES, &market->values));
    TRY(text_scan(lines->text, &parser));
    if (reading->is_share) {
        reading->is_share = false;
        TRY(exchange_spool(reading, workspace, market->values));
    }
    lines->stored = (int64_t)(spool_size(market->values) / sizeof(double)) / lines->value_parts;
    return spool_finish(market->values);
}

static int store_in_triangle(struct market *market, const double *value)
{
    struct entry_lines *lines = &market->lines;
    int64_t row = market->row + market->omits_diagonal;
    struct entry entry = {entry_key(row, market->col, false),
                          {value[0], lines->value_parts == 2 ? value[1] : 0}};
    if (lines->symmetry == SKEW_SYMMETRIC && row == market->col &&
        (entry.value[0] != 0 || entry.value[1] != 0))
        return fail(STATUS_INPUT,
                    "%s: has as many entries as a triangle with its diagonal, but that is not zero "
                    "in column %jd, as a skew-symmetric matrix's is",
                    market->reading->spec.path, (intmax_t)row + 1);
    TRY(entry_pile_put(&lines->pile, &entry, 1));
    mirror_entry(&entry, lines->symmetry);
    TRY(entry_pile_put(&lines->pile, &entry, row != market->col));
    market->row = row + 1 < market->rows ? market->row + 1 : ++market->col;
    return STATUS_OK;
}

static int unfold_triangle(struct market *market, struct ingest_workspace *workspace)
{
    struct entry_lines *lines = &market->lines;
    uint64_t bytes = spool_size(market->values), size = lines->value_parts * sizeof(double);
    TRY(entry_pile_open(&lines->pile, market->reading, workspace, lines->value_parts == 2));
    for (uint64_t done = 0; workspace_writes(workspace) && done < bytes; done += MIB) {
        char *values;
        uint64_t count = min64(MIB, bytes - done);
        TRY(data_file_read(&market->values->data, done, count, workspace->windows, &values));
        for (uint64_t at = 0; at < count; at += size)
            TRY(store_in_triangle(market, (const double *)(values + at)));
    }
    return entry_pile_finish_dense(&lines->pile, market->rows, market->cols);
}

static int read_array(struct market *market, struct ingest_workspace *workspace)
{
    struct reading *reading = market->reading;
    struct entry_lines *lines = &market->lines;
    TRY(scan_values(market, workspace));
    /* The standard leaves out the zero diagonal of a skew-symmetric array; some writers do not. */
    market->omits_diagonal = lines->symmetry == SKEW_SYMMETRIC &&
                             lines->stored != market->promised && !text_sampled(lines->text);
    market->promised -= market->omits_diagonal ? market->rows : 0;
    TRY(check_count(market));
    if (lines->symmetry != GENERAL)
        return unfold_triangle(market, workspace);
    struct stored_array array = {dtype_of(element_of(lines->value_parts == 2, true)), market->rows,
                                 market->cols, .by_columns = true, .is_vector = market->cols == 1};
    reading->found.matrix = stored_info(&array);
    reading->found.needs.kept_scratch = stored_bytes(&array);
    if (!workspace_writes(workspace))
        return STATUS_OK;
    return dense_file_open(&reading->matrix, &market->values->data, &array, reading->spec.path);
}

int read_mtx(struct text *text)
{
    struct findings *found = &text->reading->found;
    struct market market = {text->reading, .lines.text = text};
    TRY(parse_head(&market));
    TRY(market.is_array ? read_array(&market, text->workspace) : read_coordinates(&market));
    enum symmetry symmetry = market.lines.symmetry;
    found->matrix.symmetric =
        symmetry == SYMMETRIC || (symmetry == HERMITIAN && market.lines.value_parts < 2);
    text_add_needs(text, found);
    return STATUS_OK;
}
