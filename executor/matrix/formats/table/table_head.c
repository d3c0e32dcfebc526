#include "matrix/formats/table/table_head.h"

#include "matrix/formats/table/first_line.h"
#include "matrix/staging/column_choice.h"

#include <fnmatch.h>

static bool is_whole_row(const struct table_sample *sample, int line)
{
    struct line_shape shape = sample->lines[line].shape;
    return shape.width == sample->usual.width && shape.numbers >= sample->usual.numbers;
}

/* Fortran writes *** for a number too wide for its field, 2*1.5 for a repeated one, and no blank
 * between fields that are full. */
static bool is_fortran_row(const struct table_sample *sample, int line)
{
    static const char *const forms[] = {"*[0-9]\\*[-0-9.]*", "*.*[0-9]-[0-9]*.*"};
    const struct sample_line *own = &sample->lines[line];
    char text[256];
    snprintf(text, sizeof text, "%.*s", (int)min64(own->text.end - own->text.at, 255),
             own->text.at);
    if (sample->delimiter != ' ' || text[strspn(text, "0123456789.+-*EeDd \t")])
        return false;
    return (strstr(text, "***") && own->shape.cells > 1 &&
            own->shape.cells == sample->usual.cells) ||
           !fnmatch(forms[0], text, 0) || !fnmatch(forms[1], text, 0);
}

/* Such a line is never passed over as a title: parsing it will say what is wrong with it. */
static bool may_be_damaged_row(const struct table_sample *sample, int line)
{
    struct line_shape shape = sample->lines[line].shape;
    bool as_wide = shape.width == sample->usual.width;
    if (strchr("#%", *sample->lines[line].text.at))
        return shape.numbers && as_wide;
    if (is_fortran_row(sample, line))
        return true;
    bool mostly_numbers = shape.numbers > shape.words;
    return shape.numbers && (as_wide || mostly_numbers || sample->delimiter != ' ');
}

/* Whether the line is the whole row with gaps for all its numbers: its words stand above words. */
static bool lacks_numbers(const struct table_sample *sample, int line, int whole)
{
    struct span own = sample->lines[line].text, below = sample->lines[whole].text;
    if (sample->delimiter == ' ' || !sample->usual.numbers ||
        sample->lines[line].shape.cells != sample->lines[whole].shape.cells)
        return false;
    while (own.at && below.at) {
        enum cell_kind kind = cell_kind_at_best(cell_take(&own, sample->delimiter));
        if (cell_kind_at_best(cell_take(&below, sample->delimiter)) > CELL_WORD &&
            kind == CELL_WORD)
            return false;
    }
    return true;
}

/* Above the names, a row without numbers is a title. */
static int find_first_row(const struct table_sample *sample)
{
    int whole = 0;
    while (!is_whole_row(sample, whole))
        whole++;
    int first = whole, line = whole - 1;
    for (; line >= 0; line--)
        if (may_be_damaged_row(sample, line))
            first = line;
        else if (!sample->lines[line].is_comment && !lacks_numbers(sample, line, whole))
            break;
    bool under_names = line >= 0 && sample->lines[line].shape.width + 1 >= sample->usual.width;
    return under_names ? (int)min64(first, row_after(sample, line)) : first;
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

static struct line_shape names_shape(const struct table_sample *sample, int line)
{
    return line_shape(names_on(sample, line), sample->delimiter);
}

/* Whether there is a name, perhaps an empty one, above each column of the row. The last columns, of
 * notes say, may be empty in most rows. */
static bool covers(const struct table_head *head, struct line_shape names, int row)
{
    struct line_shape below = head->sample->lines[row].shape;
    return names.width >= head->width ? names.width <= max64(head->width, below.cells)
                                      : names.cells == below.cells;
}

/* R writes no name above its row names. */
static bool is_one_short(const struct table_head *head, int line, int row)
{
    const struct sample_line *lines = head->sample->lines;
    return row < head->sample->count && !strchr("#%", *lines[line].text.at) &&
           lines[line].shape.cells + 1 == lines[row].shape.cells &&
           !covers(head, lines[line].shape, row);
}

static bool says_header(const struct table_head *head)
{
    return head->spec->header == STATED_YES || picks_by_name(head->spec, 0);
}

static void adopt_header(struct table_head *head, int line, int64_t shift)
{
    head->header = line;
    head->shift = shift;
    head->first_row = (int)max64(head->first_row, row_after(head->sample, line));
    head->width = max64(head->width, shift + names_shape(head->sample, line).width);
}

static int refuse_doubt(const struct table_head *head, const struct text *text, int line,
                        struct line_verdict verdict)
{
    const struct sample_line *doubtful = &head->sample->lines[line];
    char word[96] = "";
    if (verdict.word.at)
        snprintf(word, sizeof word, "column %jd is '%.*s', above numbers, so ",
                 (intmax_t)verdict.word_column + 1, QUOTED(verdict.word));
    return text_fail(text, doubtful->number,
                     "%s'%.*s' could be a header or data; set %s.header to true or false", word,
                     QUOTED(doubtful->text), head->spec->key);
}

/* With no line of names above the first row of numbers, that row may be the header. */
static int judge_first_row(struct table_head *head, const struct text *text)
{
    const struct table_sample *sample = head->sample;
    int line = head->first_row, second = row_after(sample, line);
    int64_t shift = is_one_short(head, line, second) && judge_row_names(sample, second, 0);
    struct line_verdict verdict = {.role = says_header(head) ? LINE_NAMES : LINE_DATA};
    if (!verdict.role && is_fortran_row(sample, line))
        return STATUS_OK;
    if (!verdict.role && second < sample->count && !sample->usual.numbers)
        verdict.role = comes_once(text, sample->lines[line].text) ? LINE_NAMES : LINE_DATA;
    else if (!verdict.role && second < sample->count)
        verdict = judge_first_line(sample, line, shift);
    if (verdict.role == LINE_DOUBTFUL &&
        !picks_by_name(head->spec, sample->lines[line].shape.cells))
        return refuse_doubt(head, text, line, verdict);
    if (verdict.role)
        adopt_header(head, line, shift);
    return STATUS_OK;
}

/* A line of words that is one cell short is R's header, or a title. */
static int judge_short_line(struct table_head *head, const struct text *text, int line)
{
    const struct table_sample *sample = head->sample;
    const struct sample_line *names = &sample->lines[line];
    enum line_role role = judge_row_names(sample, head->first_row, 0);
    bool is_lone_word = names->shape.width == 1 && *names->text.at != '"';
    if (role && (says_header(head) || (role == LINE_NAMES && !is_lone_word)))
        adopt_header(head, line, 1);
    /* Under one name, 1,5 may be a decimal number: find_notation decides. */
    else if (role && !(is_lone_word && sample->delimiter == ','))
        return text_fail(text, names->number,
                         "'%.*s' could be a title, or a header with no name above the row names; "
                         "set %s.header to false or true",
                         QUOTED(names->text), head->spec->key);
    return STATUS_OK;
}

/* A title may be padded with delimiters, as a line of names or units may end in empty ones. */
static bool is_header(const struct table_head *head, int line)
{
    struct line_shape names = names_shape(head->sample, line);
    if (!names.width || !covers(head, names, head->first_row))
        return false;
    if (names.width >= head->width)
        return true;
    return (names.words > 1 || says_header(head) ||
            (line && names_shape(head->sample, line - 1).width == head->width)) &&
           judge_first_line(head->sample, head->first_row, 0).role == LINE_DATA;
}

static bool may_name_columns(const struct table_head *head, int line)
{
    struct line_shape names = names_shape(head->sample, line);
    return names.width == head->width && names.words >= names.numbers;
}

static int find_header(struct table_head *head, const struct text *text)
{
    const struct table_sample *sample = head->sample;
    int above = head->first_row - 1;
    /* A comment or a rule may come between the names and the data. */
    while (above > 0 && !may_name_columns(head, above) &&
           (sample->lines[above].is_comment || !strncmp(sample->lines[above].text.at, "---", 3)))
        above--;
    const struct sample_line *line = &sample->lines[max64(above, 0)];
    if (head->spec->header == STATED_NO) {
        head->first_row = above >= 0 && line->shape.width == head->width ? above : head->first_row;
        return STATUS_OK;
    }
    if (above < 0)
        return judge_first_row(head, text);
    if (is_header(head, above))
        adopt_header(head, above, 0);
    else if (is_one_short(head, above, head->first_row))
        TRY(judge_short_line(head, text, above));
    if (head->header >= 0)
        return STATUS_OK;
    if (line->shape.words > 1 && sample->delimiter != ' ' && *line->text.at != '#')
        return text_fail(text, line->number,
                         "the header has %jd cells, but the rows below have %jd; if it is a title, "
                         "set %s.skip_rows: %jd",
                         (intmax_t)line->shape.width, (intmax_t)head->width, head->spec->key,
                         (intmax_t)line->number);
    return judge_first_row(head, text);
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
    head->indent =
        head->header < 0 ? head->width : head->shift + names_shape(sample, head->header).indent;
    for (int line = head->first_row; line < sample->count; line++)
        if (sample->lines[line].shape.width)
            head->indent = min64(head->indent, sample->lines[line].shape.indent);
    return STATUS_OK;
}
