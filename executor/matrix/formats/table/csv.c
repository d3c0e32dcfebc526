/* CSV, TSV and aligned columns, into a dense file by rows. */
#include "matrix/formats/table/csv.h"
#include "matrix/formats/table/table.h"
#include "matrix/formats/table/table_sample.h"
#include "matrix/formats/text/scan.h"
#include "matrix/formats/text/words.h"
#include "matrix/staging/exchange.h"
#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/mtd.h"
#include "matrix/staging/target/target_writer.h"

#include <math.h>

enum { BATCH_LABELS = 12288, BATCH_VALUES = 92160, MAX_REORDERED = BATCH_VALUES / 2 };

struct batch {
    int64_t rows, value_count;
    struct label labels[BATCH_LABELS];
    double values[BATCH_VALUES];
};
_Static_assert(sizeof(struct batch) <= PARSED_BYTES, "a batch fits");

struct csv {
    struct reading *reading;
    struct text text;
    struct table table;
    struct spool values;
    struct target_writer target;
    int64_t rows;
};

/* A row being parsed. */
struct row {
    const struct csv *csv;
    struct piece *piece;
    struct span line, rest;
};

static const char *hint_for_first_row(const struct row *row)
{
    const struct csv *csv = row->csv;
    bool first = row->line.at == csv->table.first_row && csv->text.windows == 1;
    return first ? " (if this line is not data, set 'header' or 'skip_rows')" : "";
}

static int ragged(const struct row *row)
{
    const struct table *table = &row->csv->table;
    return piece_fail(row->piece, "the row has %jd cells, but the table has %jd columns%s",
                      (intmax_t)line_shape(row->line, table->delimiter).width,
                      (intmax_t)table->width, hint_for_first_row(row));
}

static int bad_cell(const struct row *row, int64_t column, struct cell cell, enum cell_kind kind)
{
    const char *key = row->csv->reading->spec.key;
    struct column_text which = file_column_text(&row->csv->reading->columns, column);
    if (cell.unclosed)
        return piece_fail(row->piece, "column %s: a quote is not closed", which.text);
    if (kind == CELL_EMPTY)
        return piece_fail(row->piece, "column %s is an empty cell; every value must be given%s",
                          which.text, hint_for_first_row(row));
    if (kind == CELL_MISSING)
        return piece_fail(row->piece, "column %s is '%.*s'; every value must be given and finite%s",
                          which.text, QUOTED(cell), hint_for_first_row(row));
    if (kind == CELL_COMPLEX)
        return piece_fail(
            row->piece, "column %s is '%.*s', but earlier rows are real; set %s.dtype: complex128",
            which.text, QUOTED(cell), key);
    if (cell_kind_at_best(cell) != CELL_WORD)
        return piece_fail(row->piece,
                          "column %s is '%.*s', but the decimal mark here is '%c'; set %s.decimal",
                          which.text, QUOTED(cell), row->csv->table.notation.decimal, key);
    return piece_fail(row->piece,
                      "column %s is '%.*s', not a number; a column of words must be %s.target or "
                      "in %s.ignore%s",
                      which.text, QUOTED(cell), key, key, hint_for_first_row(row));
}

static int parse_any_value(struct row *row, int64_t column, double *to, bool is_complex)
{
    const struct table *table = &row->csv->table;
    if (!row->rest.at)
        return ragged(row);
    double value[2];
    struct cell cell = cell_take(&row->rest, table->delimiter);
    enum cell_kind kind = cell_value(cell, table->notation, value);
    if (kind != CELL_REAL && !(kind == CELL_COMPLEX && is_complex))
        return bad_cell(row, column, cell, kind);
    memcpy(to, value, sizeof *to << is_complex);
    return STATUS_OK;
}

/* Plain real numbers take the short way. */
static int parse_values(struct row *row, int64_t column, int64_t count, double *to)
{
    const struct table *table = &row->csv->table;
    char delimiter = table->delimiter, decimal = table->notation.decimal;
    bool plain = !table->is_complex && decimal != delimiter;
    const char *at = row->rest.at, *end = row->rest.end;
    for (int64_t i = 0; i < count; i++) {
        if (plain && at) {
            while (at < end && *at == ' ')
                at++;
            const char *stop = value_parse(at, end, decimal, &to[i]);
            if (stop && (stop == end || *stop == delimiter) && isfinite(to[i])) {
                at = stop == end ? NULL : stop + 1;
                continue;
            }
        }
        row->rest.at = at;
        TRY(parse_any_value(row, column + i, &to[i << table->is_complex], table->is_complex));
        at = row->rest.at;
    }
    row->rest.at = at;
    return STATUS_OK;
}

/* A row may be longer than a batch, unless its columns change places. */
static int parse_stretch(struct row *row, struct stretch stretch)
{
    const struct table *table = &row->csv->table;
    struct batch *batch = row->piece->batch;
    if (table->reordered)
        return parse_values(
            row, stretch.first, stretch.count,
            &batch->values[batch->value_count + (stretch.place << table->is_complex)]);
    for (int64_t done = 0; done < stretch.count;) {
        if (batch->value_count == BATCH_VALUES)
            TRY(piece_store(row->piece));
        int64_t room = (BATCH_VALUES - batch->value_count) >> table->is_complex;
        int64_t count = min64(room, stretch.count - done);
        TRY(parse_values(row, stretch.first + done, count, &batch->values[batch->value_count]));
        batch->value_count += count << table->is_complex;
        done += count;
    }
    return STATUS_OK;
}

static int parse_target(struct row *row, int64_t column, struct label *label)
{
    const struct csv *csv = row->csv;
    *label = (struct label){0};
    if (!csv->reading->labels)
        return parse_any_value(row, column, &label->value, false);
    if (!row->rest.at)
        return ragged(row);
    struct cell cell = cell_take(&row->rest, csv->table.delimiter);
    enum cell_kind kind = cell_label(cell, csv->table.notation, label);
    if (kind == CELL_EMPTY || kind == CELL_MISSING || cell.unclosed)
        return bad_cell(row, column, cell, kind);
    /* A label goes on one line of the results. The row is this thread's alone. */
    for (char *at = (char *)cell.at; csv->text.window.has_breaks && at < cell.end; at++)
        *at = *at == QUOTED_BREAK ? ' ' : *at;
    return STATUS_OK;
}

static int pass_over(struct row *row, struct stretch stretch)
{
    for (int64_t i = 0; i < stretch.count; i++) {
        if (!row->rest.at)
            return ragged(row);
        struct cell cell = cell_take(&row->rest, row->csv->table.delimiter);
        if (cell.unclosed)
            return bad_cell(row, stretch.first + i, cell, CELL_WORD);
        if (stretch.use == USE_MARGIN && cell.at < cell.end)
            return piece_fail(row->piece, "column %s is '%.*s', but is empty in the first rows",
                              file_column_text(NULL, stretch.first + i).text, QUOTED(cell));
    }
    return STATUS_OK;
}

static bool is_blank_row(const struct table *table, struct span line)
{
    const char *at = line.at;
    while (at < line.end && (*at == table->delimiter || is_blank(*at)))
        at++;
    if (at < line.end && *at == '"' && table->width > 1 && at[1] == '"')
        return !line_shape(line, table->delimiter).width;
    return at == line.end;
}

/* A row may begin with #N/A, or with a label or a name such as #1. */
static int find_comment(const struct row *row, bool *is_comment)
{
    const struct table *table = &row->csv->table;
    const struct input_spec *spec = &row->csv->reading->spec;
    const char *at = skip_blanks(row->line.at, row->line.end);
    *is_comment = (*at == '#' || *at == '%') && spec->comments != STATED_NO;
    if (!*is_comment || spec->comments)
        return STATUS_OK;
    struct line_shape shape = line_shape(row->line, table->delimiter);
    bool fits = shape.width == table->width || (shape.cells == table->width && shape.numbers);
    if (!fits || (!shape.numbers && table->cols))
        return STATUS_OK;
    *is_comment = strchr(" \r\n", at[1]);
    if (!*is_comment || column_is_chosen(&row->csv->reading->columns.choice, 0))
        return STATUS_OK;
    return piece_fail(row->piece,
                      "'%.*s' could be a comment or a row; set %s.comments to true or false",
                      QUOTED(row->line), spec->key);
}

static int parse_row(const void *context, struct piece *piece, struct span line)
{
    struct row row = {context, piece, line, line};
    const struct table *table = &row.csv->table;
    struct batch *batch = piece->batch;
    if (!is_digit(*line.at)) {
        bool is_comment;
        TRY(find_comment(&row, &is_comment));
        if (is_comment || is_blank_row(table, line))
            return STATUS_OK;
    }
    int64_t reserved = table->reordered ? table->cols << table->is_complex : 0;
    if ((table->has_target && batch->rows == BATCH_LABELS) ||
        batch->value_count + reserved > BATCH_VALUES)
        TRY(piece_store(piece));
    struct label label = {0};
    for (int i = 0; i < table->stretch_count; i++) {
        struct stretch stretch = table->stretches[i];
        TRY(stretch.use == USE_VALUE    ? parse_stretch(&row, stretch)
            : stretch.use == USE_TARGET ? parse_target(&row, stretch.first, &label)
                                        : pass_over(&row, stretch));
    }
    if (row.rest.at && line_shape(row.rest, table->delimiter).width)
        return ragged(&row);
    if (table->has_target)
        batch->labels[batch->rows] = label;
    batch->value_count += reserved;
    batch->rows++;
    return STATUS_OK;
}

static int store_rows(void *context, const void *filled)
{
    struct csv *csv = context;
    const struct batch *batch = filled;
    double *largest = &csv->reading->column_range[1];
    if (!csv->rows && batch->value_count)
        csv->reading->column_range[0] = batch->values[0];
    for (int64_t i = 0; csv->table.cols == 1 && i < batch->value_count; i++)
        *largest = batch->values[i] > *largest ? batch->values[i] : *largest;
    csv->rows += batch->rows;
    csv->text.kept_bytes += (double)batch->value_count * sizeof(double);
    TRY(spool_put(&csv->values, batch->values, batch->value_count * sizeof(double)));
    return target_writer_put(&csv->target, batch->labels, csv->table.has_target ? batch->rows : 0);
}

static void open_part(const void *context, struct text *text)
{
    table_skip_header(&((const struct csv *)context)->table, text);
}

static int meet_other_nodes(struct csv *csv, const struct ingest_workspace *workspace)
{
    struct reading *reading = csv->reading;
    reading->is_share = reading->split.keeps_rows;
    if (csv->table.has_target)
        TRY(target_writer_share(&csv->target, reading->is_share));
    if (reading->is_share)
        return STATUS_OK;
    TRY(ranks_broadcast(reading->split.ranks, &reading->column_range[0], sizeof(double), 0));
    TRY(ranks_max(reading->split.ranks, &reading->column_range[1], 1));
    TRY(exchange_sum(reading, &csv->rows));
    return exchange_spool(reading, workspace, &csv->values);
}

static int finish(struct csv *csv)
{
    struct reading *reading = csv->reading;
    struct findings *found = &reading->found;
    const struct table *table = &csv->table;
    bool sampled = text_sampled(&csv->text);
    struct stored_array array = {dtype_of(element_of(table->is_complex, true)),
                                 text_extrapolate(&csv->text, csv->rows), table->cols,
                                 .is_vector = table->cols == 1};
    TRY(mtd_check(reading, "columns", reading->mtd.cols, table->width));
    TRY(mtd_check(reading, "rows", sampled || reading->is_share ? 0 : reading->mtd.rows,
                  array.rows));
    found->matrix = stored_info(&array);
    found->matrix.estimated = sampled;
    found->needs.kept_scratch = stored_bytes(&array);
    text_add_needs(&csv->text, found);
    if (table->cols && csv->values.data.file.path) {
        TRY(spool_finish(&csv->values));
        TRY(dense_file_open(&reading->matrix, &csv->values.data, &array, reading->spec.path));
        reading->matrix->column_names = table->column_names;
        reading->matrix->columns = &reading->columns;
    }
    return table->has_target ? target_writer_finish(&csv->target, array.rows, sampled) : STATUS_OK;
}

static int read_table(struct csv *csv, struct ingest_workspace *workspace)
{
    const struct input_spec *spec = &csv->reading->spec;
    TRY(text_open(&csv->text, spec, workspace));
    TRY(table_describe(&csv->table, &csv->text, csv->reading));
    if (csv->table.reordered && csv->table.cols > MAX_REORDERED)
        return fail(STATUS_INPUT, "%s: %s.columns must ascend when it takes more than %d",
                    spec->place, spec->key, MAX_REORDERED);
    TRY(workspace_spool(workspace, SPOOL_VALUES, &csv->values));
    if (csv->table.has_target)
        TRY(target_writer_open(&csv->target, csv->reading, workspace));
    struct line_parser parser = {csv, parse_row, store_rows, offsetof(struct batch, labels),
                                 open_part};
    TRY(text_take_share(&csv->text, csv->reading));
    TRY(text_scan(&csv->text, &parser));
    if (csv->reading->is_share)
        TRY(meet_other_nodes(csv, workspace));
    return finish(csv);
}

int read_csv(struct reading *reading, struct ingest_workspace *workspace)
{
    struct csv csv = {.reading = reading};
    int status = read_table(&csv, workspace);
    text_close(&csv.text);
    data_file_close(&csv.values.data);
    data_file_close(&csv.target.spool.data);
    return status;
}
