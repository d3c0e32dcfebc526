#include "matrix/formats/table/table_head.h"

#include "matrix/staging/column_choice.h"

#include <stdlib.h>
#include <xxhash.h>

enum { TOO_LONG_FOR_CHANCE = 3 };

static bool is_whole_row(const struct table_sample *sample, int line)
{
    struct line_shape shape = sample->lines[line].shape;
    return shape.width == sample->usual.width && shape.numbers >= sample->usual.numbers;
}

/* Such a line is never passed over as a title: parsing it will say what is wrong with it. */
static bool may_be_damaged_row(const struct table_sample *sample, int line)
{
    struct line_shape shape = sample->lines[line].shape;
    bool as_wide = shape.width == sample->usual.width;
    if (strchr("#%", *sample->lines[line].text.at))
        return shape.numbers && as_wide;
    bool mostly_numbers = shape.numbers > shape.words;
    return shape.numbers && (as_wide || mostly_numbers || sample->delimiter != ' ');
}

static int row_after(const struct table_sample *sample, int line)
{
    do
        line++;
    while (line < sample->count && sample->lines[line].is_comment);
    return line;
}

static int find_first_row(const struct table_sample *sample)
{
    int first = 0;
    while (!is_whole_row(sample, first))
        first++;
    for (int line = first - 1; line >= 0; line--)
        if (may_be_damaged_row(sample, line))
            first = line;
        else if (!sample->lines[line].is_comment)
            break;
    return first;
}

/* The names on a line: after any comment mark, or a lead such as "Data:". */
static struct span names_on(const struct table_sample *sample, int line)
{
    struct span names = sample->lines[line].text;
    const char *first = skip_blanks(names.at, names.end);
    if (*first == '#' || *first == '%')
        names.at = first + strspn(first, "#%");
    struct span rest = names;
    struct cell lead = cell_take(&rest, ' ');
    bool has_lead =
        sample->delimiter == ' ' && rest.at && lead.end > lead.at && lead.end[-1] == ':';
    return has_lead ? rest : names;
}

static int64_t names_width(const struct table_sample *sample, int line)
{
    return line_shape(names_on(sample, line), sample->delimiter).width;
}

static int64_t cell_count(const struct table_sample *sample, int line)
{
    struct span rest = sample->lines[line].text;
    for (int64_t count = 1;; count++) {
        cell_take(&rest, sample->delimiter);
        if (!rest.at)
            return count;
    }
}

static bool is_integer(struct cell cell)
{
    return cell.at < cell.end && cell.at + strspn(cell.at, "-0123456789") >= cell.end;
}

/* The first of the line's numbers if each is one more than the last, or else -1. */
static int64_t counts_from(const struct table_sample *sample, int line)
{
    int64_t count = 0, first = 0;
    for (struct span rest = sample->lines[line].text; rest.at;) {
        struct cell cell = cell_take(&rest, sample->delimiter);
        if (cell_kind_at_best(cell) < CELL_MISSING)
            continue;
        if (!is_integer(cell) || cell.end - cell.at > 9)
            return -1;
        first = count ? first : strtol(cell.at, NULL, 10);
        if (strtol(cell.at, NULL, 10) != first + count++)
            return -1;
    }
    return count ? first : -1;
}

/* As pandas names columns, 0, 1, 2, or as years do. */
static bool may_be_names(const struct table_sample *sample, int line)
{
    int64_t first = counts_from(sample, line);
    return first == 0 || (first >= 1800 && first <= 2200);
}

static bool mostly_fractions(const struct table_sample *sample, int from_line)
{
    int64_t balance = 0;
    for (int line = from_line; line < sample->count; line = row_after(sample, line))
        for (struct span rest = sample->lines[line].text; rest.at;) {
            struct cell cell = cell_take(&rest, sample->delimiter);
            if (cell_kind_at_best(cell) >= CELL_REAL)
                balance += is_integer(cell) ? -1 : 1;
        }
    return balance > 0;
}

/* In a table of words alone: a header comes once, and labels come again. */
static bool comes_once(const struct text *text, struct span line)
{
    struct span rest = {line.at, text->window.lines.end};
    span_take_line(&rest);
    while (rest.at < rest.end) {
        struct span other = span_take_line(&rest);
        if (other.end - other.at == line.end - line.at &&
            !memcmp(other.at, line.at, line.end - line.at))
            return false;
    }
    return true;
}

static bool starts_with_quote(const struct table_sample *sample, int line)
{
    return *sample->lines[line].text.at == '"';
}

/* For a table with no line of names above its first row of numbers: is that row the header? */
static int judge_first_row(const struct table_head *head, const struct text *text, bool *is_header)
{
    const struct table_sample *sample = head->sample;
    const struct sample_line *first = &sample->lines[head->first_row];
    int second = row_after(sample, head->first_row);
    *is_header = head->spec->header == STATED_YES || picks_by_name(head->spec);
    if (*is_header || second == sample->count)
        return STATUS_OK;
    if (!sample->usual.numbers) {
        *is_header = comes_once(text, first->text);
    } else if (first->shape.width == head->width && may_be_names(sample, head->first_row)) {
        *is_header = first->shape.indent == 1 && !sample->usual.indent && first->shape.width > 1;
        bool stands_out =
            (first->shape.numbers > 1 && mostly_fractions(sample, second)) ||
            (first->shape.numbers >= TOO_LONG_FOR_CHANCE && counts_from(sample, second) < 0);
        if (!*is_header && stands_out)
            return text_fail(text, first->number,
                             "'%.*s' could be a header or data; set %s.header to true or false",
                             QUOTED(first->text), head->spec->key);
    }
    return STATUS_OK;
}

static int find_header(struct table_head *head, const struct text *text)
{
    const struct table_sample *sample = head->sample;
    int above = head->first_row - 1;
    /* A comment or a rule may come between the names and the data. */
    while (above > 0 && names_width(sample, above) != head->width &&
           (sample->lines[above].is_comment || !strncmp(sample->lines[above].text.at, "---", 3)))
        above--;
    const struct sample_line *line = &sample->lines[max64(above, 0)];
    int64_t width = above >= 0 ? names_width(sample, above) : 0;
    if (head->spec->header == STATED_NO) {
        head->first_row = width && line->shape.width == head->width ? above : head->first_row;
        return STATUS_OK;
    }
    head->has_row_names = width && width + 1 == head->width && starts_with_quote(sample, above) &&
                          starts_with_quote(sample, head->first_row) && width > 1;
    /* A last column, of notes say, may be empty in most rows. */
    if (width > head->width && width <= cell_count(sample, head->first_row))
        head->width = width;
    if (width == head->width || head->has_row_names) {
        head->header = above;
        return STATUS_OK;
    }
    if (width && line->shape.words > 1 && sample->delimiter != ' ' && *line->text.at != '#')
        return text_fail(text, line->number,
                         "the header has %jd cells, but the rows below have %jd; if it is a title, "
                         "set %s.skip_rows: %jd",
                         (intmax_t)width, (intmax_t)head->width, head->spec->key,
                         (intmax_t)line->number);
    bool is_header;
    TRY(judge_first_row(head, text, &is_header));
    if (is_header) {
        head->header = head->first_row;
        head->first_row = row_after(sample, head->first_row);
    }
    return STATUS_OK;
}

int table_head_find(struct table_head *head, const struct table_sample *sample,
                    const struct text *text, const struct input_spec *spec)
{
    *head = (struct table_head){
        .header = -1, .width = sample->usual.width, .sample = sample, .spec = spec};
    if (head->width) {
        head->first_row = find_first_row(sample);
        TRY(find_header(head, text));
    }
    if (!head->width || head->first_row == sample->count)
        return fail(STATUS_INPUT, "%s: is empty: it has no rows of data", spec->path);
    head->indent = head->width;
    for (int line = head->first_row; line < sample->count; line++)
        if (sample->lines[line].shape.width)
            head->indent = min64(head->indent, sample->lines[line].shape.indent);
    if (head->header >= 0 && !head->has_row_names) {
        int64_t unnamed = line_shape(names_on(sample, head->header), sample->delimiter).indent;
        head->indent = min64(head->indent, unnamed);
        head->has_row_names = unnamed == head->indent + 1;
    }
    return STATUS_OK;
}

static struct cell take_name(struct span *rest, char delimiter)
{
    struct cell cell = cell_take(rest, delimiter);
    if (cell.end - cell.at > 2 && *cell.at == '\'' && cell.end[-1] == '\'')
        return (struct cell){.at = cell.at + 1, .end = cell.end - 1};
    return cell;
}

/* Going up from the header: a line of units may stand between the names and the data. */
static bool may_hold_names(const struct table_head *head, int line)
{
    return line >= 0 && (line == head->header || names_width(head->sample, line) == head->width);
}

static int find_on_line(const struct table_head *head, int line, const char *name, bool exactly,
                        int64_t *column)
{
    struct span rest = names_on(head->sample, line);
    for (int64_t at = head->width - names_width(head->sample, line); rest.at; at++) {
        struct cell cell = take_name(&rest, head->sample->delimiter);
        if (at >= head->width || !cell_is(cell, name) ||
            (exactly && memcmp(cell.at, name, strlen(name))))
            continue;
        if (*column >= 0)
            return fail(STATUS_INPUT,
                        "%s:%jd: columns %jd and %jd are both named '%s'; give the number in %s",
                        head->spec->path, (intmax_t)head->sample->lines[line].number,
                        (intmax_t)*column + 1, (intmax_t)at + 1, name, head->spec->key);
        *column = at;
    }
    return STATUS_OK;
}

int table_head_column(const void *context, const char *name, int64_t *column)
{
    const struct table_head *head = context;
    *column = -1;
    for (int line = head->header; *column < 0 && may_hold_names(head, line); line--) {
        TRY(find_on_line(head, line, name, true, column));
        if (*column < 0)
            TRY(find_on_line(head, line, name, false, column));
    }
    return STATUS_OK;
}

void table_head_add_names(const struct table_head *head, int64_t first, int64_t count,
                          int64_t place, struct name_checksums *sums)
{
    for (int line = head->header; may_hold_names(head, line); line--) {
        struct span rest = names_on(head->sample, line);
        int64_t at = head->width - names_width(head->sample, line);
        for (; rest.at && at < first + count; at++) {
            struct cell name = take_name(&rest, head->sample->delimiter);
            if (at < first)
                continue;
            uint64_t hash = XXH3_64bits(name.at, name.end - name.at);
            sums->any_order += hash;
            sums->in_order += XXH3_64bits_withSeed(&hash, sizeof hash, place + at - first);
        }
    }
}
