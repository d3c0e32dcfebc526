#include "matrix/formats/table/csv_row.h"
#include "matrix/formats/table/table_sample.h"
#include "matrix/formats/text/words.h"

#include <math.h>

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
    bool first = row->line.at == csv->table.first_row && csv->text->windows == 1;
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
    for (char *at = (char *)cell.at; csv->text->window.has_breaks && at < cell.end; at++)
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

int csv_parse_row(const void *context, struct piece *piece, struct span line)
{
    struct row row = {context, piece, line, line, false};
    const struct table *table = &row.csv->table;
    struct batch *batch = piece->batch;
    const struct gram *gram = row.csv->workspace->grams[piece->thread];
    if (gram && gram->is_spoilt)
        return STATUS_NEEDS_ROWS;
    if (!is_digit(*line.at)) {
        bool is_comment;
        TRY(find_comment(&row, &is_comment));
        if (is_comment || is_blank_row(table, line))
            return STATUS_OK;
    }
    int64_t reserved = table->whole_rows ? (table->cols + table->rhs_cols) << table->is_complex : 0;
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
