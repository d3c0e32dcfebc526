/* CSV, TSV and aligned columns, into a dense file by rows. */
#include "matrix/formats/table/csv.h"
#include "matrix/formats/table/table.h"
#include "matrix/formats/table/table_sample.h"
#include "matrix/formats/text/scan.h"
#include "matrix/formats/text/words.h"
#include "matrix/staging/exchange.h"
#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/levels/levels.h"
#include "matrix/staging/mtd.h"
#include "matrix/staging/target/target_writer.h"

#include <math.h>

enum { BATCH_LABELS = 12288, BATCH_VALUES = 92160, MAX_WHOLE_ROW = BATCH_VALUES / 2 };

struct batch {
    int64_t rows, value_count;
    struct label labels[BATCH_LABELS]; /* for each row, its levels and then any target */
    double values[BATCH_VALUES];       /* a row that begins with NaN is to be dropped */
};
_Static_assert(sizeof(struct batch) <= PARSED_BYTES, "a batch fits");

struct csv {
    struct reading *reading;
    struct text text;
    struct table table;
    const struct ingest_workspace *workspace;
    struct spool values, sides, dropped;
    struct target_writer target;
    int64_t rows;
    int row_labels;
};

/* A row being parsed. */
struct row {
    const struct csv *csv;
    struct piece *piece;
    struct span line, rest;
    bool incomplete;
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

static bool is_infinite(const struct row *row, struct cell cell)
{
    double value[2] = {0};
    cell_value(cell, row->csv->table.notation, value);
    return isinf(value[0]);
}

/* Succeeds only where the row is to be dropped. */
static int bad_cell(struct row *row, int64_t column, struct cell cell, enum cell_kind kind)
{
    const struct reading *reading = row->csv->reading;
    const char *key = reading->spec.key;
    bool is_gap =
        !cell.unclosed && (kind == CELL_EMPTY || (kind == CELL_MISSING && !is_infinite(row, cell)));
    row->incomplete |= is_gap;
    if (is_gap && reading->spec.drop_missing)
        return STATUS_OK;
    const char *remedy = is_gap && !reading->is_target ? ", or set 'missing: drop'" : "";
    struct column_text which = file_column_text(&row->csv->reading->columns, column);
    if (cell.unclosed)
        return piece_fail(row->piece, "column %s: a quote is not closed", which.text);
    if (kind == CELL_EMPTY)
        return piece_fail(row->piece, "column %s is an empty cell; every value must be given%s%s",
                          which.text, remedy, hint_for_first_row(row));
    if (kind == CELL_MISSING)
        return piece_fail(row->piece,
                          "column %s is '%.*s'; every value must be given and finite%s%s",
                          which.text, QUOTED(cell), remedy, hint_for_first_row(row));
    if (kind == CELL_COMPLEX)
        return piece_fail(
            row->piece, "column %s is '%.*s', but earlier rows are real; set %s.dtype: complex128",
            which.text, QUOTED(cell), key);
    if (cell_kind_at_best(cell) != CELL_WORD)
        return piece_fail(row->piece,
                          "column %s is '%.*s', but the decimal mark here is '%c'; set %s.decimal",
                          which.text, QUOTED(cell), row->csv->table.notation.decimal, key);
    return piece_fail(row->piece,
                      "column %s is '%.*s', not a number; a column of words must be %s.target, or "
                      "in %s.ignore or %s.categorical%s",
                      which.text, QUOTED(cell), key, key, key, hint_for_first_row(row));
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
    if (table->whole_rows)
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

/* Within quotes, a quote is written twice. Returns the new length, and pads the rest with blanks.
 */
static int32_t halve_quotes(char *start, const char *end)
{
    char *to = start;
    for (const char *at = start; at < end; at++) {
        at += *at == '"' && at + 1 < end && at[1] == '"';
        *to++ = *at;
    }
    memset(to, ' ', end - to);
    return (int32_t)(to - start);
}

static int parse_label(struct row *row, int64_t column, bool is_level, struct label *label)
{
    const struct csv *csv = row->csv;
    if (!row->rest.at)
        return ragged(row);
    if (cell_take_plain_word(&row->rest, csv->table.delimiter, label)) {
        label->value = is_level ? NAN : 0;
        return STATUS_OK;
    }
    struct cell cell = cell_take(&row->rest, csv->table.delimiter);
    enum cell_kind kind = cell_label(cell, csv->table.notation, label);
    /* A level is its text: 01 is not 1, and neither 12E345 nor a quoted "N/A" is missing. */
    if (is_level && kind != CELL_EMPTY &&
        (kind != CELL_MISSING || cell.quoted || is_digit(*cell.at))) {
        *label = (struct label){.value = kind == CELL_REAL ? label->value : NAN,
                                .word = cell.at,
                                .length = (int32_t)(cell.end - cell.at)};
        kind = CELL_WORD;
    }
    if (kind == CELL_EMPTY || kind == CELL_MISSING || cell.unclosed)
        return bad_cell(row, column, cell, kind);
    /* A label goes on one line of the results. The row is this thread's alone. */
    for (char *at = (char *)cell.at; csv->text.window.has_breaks && at < cell.end; at++)
        *at = *at == QUOTED_BREAK ? ' ' : *at;
    if (label->word && cell.quoted && memchr(cell.at, '"', label->length))
        label->length = halve_quotes((char *)cell.at, cell.end);
    return STATUS_OK;
}

/* A level that is known takes its number here, in parallel. A new one waits for store_row. */
static int parse_level(struct row *row, struct stretch stretch, struct label *labels)
{
    const struct csv *csv = row->csv;
    struct batch *batch = row->piece->batch;
    struct label *level = &labels[stretch.place];
    TRY(parse_label(row, stretch.first, true, level));
    if (row->incomplete)
        return STATUS_OK;
    level->group = (int16_t)stretch.place;
    batch->values[batch->value_count + csv->reading->columns.categorical[stretch.place].col] =
        class_table_find(csv->workspace->levels, level);
    return STATUS_OK;
}

static int parse_target(struct row *row, int64_t column, struct label *label)
{
    *label = (struct label){0};
    return row->csv->reading->labels    ? parse_label(row, column, false, label)
           : row->csv->table.is_complex ? parse_any_value(row, column, &label->value, false)
                                        : parse_values(row, column, 1, &label->value);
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
    struct row row = {context, piece, line, line, false};
    const struct table *table = &row.csv->table;
    struct batch *batch = piece->batch;
    if (!is_digit(*line.at)) {
        bool is_comment;
        TRY(find_comment(&row, &is_comment));
        if (is_comment || is_blank_row(table, line))
            return STATUS_OK;
    }
    int64_t reserved =
        table->whole_rows ? (table->cols + table->side_cols) << table->is_complex : 0;
    int row_labels = row.csv->row_labels;
    if ((batch->rows + 1) * row_labels > BATCH_LABELS ||
        batch->value_count + reserved > BATCH_VALUES)
        TRY(piece_store(piece));
    if (reserved)
        batch->values[batch->value_count] = 0;
    struct label target = {0}, *labels = &batch->labels[batch->rows * row_labels];
    for (const struct stretch *at = table->stretches; at < table->stretches + table->stretch_count;
         at++)
        TRY(at->use == USE_VALUE    ? parse_stretch(&row, *at)
            : at->use == USE_LEVEL  ? parse_level(&row, *at, labels)
            : at->use == USE_TARGET ? parse_target(&row, at->first, &target)
                                    : pass_over(&row, *at));
    if (row.rest.at && line_shape(row.rest, table->delimiter).width)
        return ragged(&row);
    batch->rows++;
    if (table->has_target)
        batch->labels[batch->rows * row_labels - 1] = target;
    if (row.incomplete)
        batch->values[batch->value_count] = NAN;
    batch->value_count += reserved;
    return STATUS_OK;
}

static int store_row(struct csv *csv, double *values, const struct label *labels)
{
    struct reading *reading = csv->reading;
    const struct table *table = &csv->table;
    if (isnan(values[0])) {
        double number = (double)(csv->rows + ++reading->notes.dropped_rows);
        return spool_put(&csv->dropped, &number, sizeof number);
    }
    csv->rows++;
    for (int group = 0; group < reading->columns.categorical_count; group++) {
        double *number = &values[reading->columns.categorical[group].col];
        if (*number < 0)
            TRY(levels_add(reading, csv->workspace, labels[group], number));
    }
    TRY(spool_put(&csv->values, values, table->cols * sizeof(double) << table->is_complex));
    if (table->side_cols)
        TRY(spool_put(&csv->sides, values + table->cols, table->side_cols * sizeof(double)));
    return table->has_target ? target_writer_put(&csv->target, labels + csv->row_labels - 1, 1)
                             : STATUS_OK;
}

static int store_each_row(void *context, const void *filled)
{
    struct csv *csv = context;
    struct batch *batch = (struct batch *)filled;
    csv->text.kept_bytes += (double)batch->value_count * sizeof(double);
    int64_t width = batch->value_count / max64(batch->rows, 1);
    for (int64_t row = 0; row < batch->rows; row++)
        TRY(store_row(csv, batch->values + row * width, batch->labels + row * csv->row_labels));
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

static int open_spool(struct csv *csv, struct spool *spool, const struct stored_array *array,
                      struct source **source)
{
    csv->reading->found.needs.kept_scratch += stored_bytes(array);
    if (!spool->data.file.path || !array->cols)
        return STATUS_OK;
    TRY(spool_finish(spool));
    return dense_file_open(source, &spool->data, array, csv->reading->spec.path);
}

static int finish_matrix(struct csv *csv, const struct stored_array *array)
{
    struct reading *reading = csv->reading;
    if (reading->columns.categorical_count) {
        reading->found.needs.kept_scratch += stored_bytes(array);
        TRY(spool_finish(&csv->values));
        TRY(levels_finish(reading, csv->workspace, &csv->values.data, array));
    } else {
        TRY(open_spool(csv, &csv->values, array, &reading->matrix));
    }
    if (reading->matrix) {
        reading->matrix->column_names = csv->table.column_names;
        reading->matrix->columns = &reading->columns;
    }
    return STATUS_OK;
}

static int finish_sides(struct csv *csv, int64_t rows)
{
    struct reading *reading = csv->reading;
    struct stored_array sides = {dtype_of(REAL64), rows, .cols = csv->table.side_cols};
    struct stored_array dropped = {dtype_of(REAL64),
                                   text_extrapolate(&csv->text, reading->notes.dropped_rows), 1,
                                   .is_vector = true};
    if (dropped.rows)
        TRY(open_spool(csv, &csv->dropped, &dropped, &reading->dropped));
    TRY(open_spool(csv, &csv->sides, &sides, &reading->sides));
    struct matrix_info info = stored_info(&sides);
    info.estimated = reading->found.matrix.estimated;
    return sides.cols ? split_sides(reading, info) : STATUS_OK;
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
                  array.rows + reading->notes.dropped_rows));
    found->matrix = stored_info(&array);
    found->matrix.estimated = sampled;
    text_add_needs(&csv->text, found);
    TRY(finish_matrix(csv, &array));
    if (table->has_target)
        TRY(target_writer_finish(&csv->target, array.rows, sampled));
    return finish_sides(csv, array.rows);
}

static int check_table(const struct csv *csv)
{
    const struct input_spec *spec = &csv->reading->spec;
    const struct table *table = &csv->table;
    if (table->whole_rows && table->cols + table->side_cols > MAX_WHOLE_ROW)
        return fail(STATUS_INPUT,
                    "%s: with more than %d columns, %s.columns must ascend, and 'categorical', "
                    "'missing', 'weights' and several targets are not read",
                    spec->place, MAX_WHOLE_ROW, spec->key);
    if (table->is_complex && (table->side_cols || csv->reading->columns.categorical_count))
        return fail(STATUS_INPUT,
                    "%s: is complex, and 'categorical', 'weights' and several targets are for real "
                    "tables; give inputs.B and inputs.W of their own",
                    spec->path);
    return STATUS_OK;
}

static int read_table(struct csv *csv, struct ingest_workspace *workspace)
{
    struct reading *reading = csv->reading;
    const struct table *table = &csv->table;
    TRY(text_open(&csv->text, &reading->spec, workspace));
    TRY(table_describe(&csv->table, &csv->text, reading));
    TRY(check_table(csv));
    csv->row_labels = reading->columns.categorical_count + table->has_target;
    TRY(workspace_spool(workspace, SPOOL_VALUES, &csv->values));
    if (table->side_cols)
        TRY(workspace_spool(workspace, SPOOL_COLUMNS, &csv->sides));
    if (reading->spec.drop_missing)
        TRY(workspace_spool(workspace, SPOOL_STARTS, &csv->dropped));
    if (table->has_target)
        TRY(target_writer_open(&csv->target, reading, workspace));
    struct line_parser parser = {csv, parse_row, table->whole_rows ? store_each_row : store_rows,
                                 offsetof(struct batch, labels), open_part};
    TRY(text_take_share(&csv->text, reading));
    TRY(text_scan(&csv->text, &parser));
    if (reading->is_share)
        TRY(meet_other_nodes(csv, workspace));
    return finish(csv);
}

int read_csv(struct reading *reading, struct ingest_workspace *workspace)
{
    struct csv csv = {.reading = reading, .workspace = workspace};
    int status = read_table(&csv, workspace);
    text_close(&csv.text);
    data_file_close(&csv.values.data);
    data_file_close(&csv.sides.data);
    data_file_close(&csv.dropped.data);
    data_file_close(&csv.target.spool.data);
    return status;
}
