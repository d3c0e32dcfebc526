#include "matrix/formats/table/table_sample.h"

enum { SAMPLE_BYTES = 256 << 10, FEWEST_LINES = 8 };

struct line_shape line_shape(struct span line, char delimiter)
{
    struct line_shape shape = {0};
    for (int64_t column = 0; line.at; shape.cells = ++column) {
        enum cell_kind kind = cell_kind_at_best(cell_take(&line, delimiter));
        if (kind == CELL_EMPTY)
            continue;
        shape.indent = shape.width ? shape.indent : column;
        shape.width = column + 1;
        ++*(kind == CELL_WORD ? &shape.words : &shape.numbers);
    }
    return shape;
}

static void collect_lines(struct table_sample *sample, const struct text *text)
{
    enum tristate comments = text->reading->spec.comments;
    struct span rest = text->window.lines;
    int64_t number = text->line, bytes = 0;
    sample->count = 0;
    while (rest.at < rest.end && sample->count < SAMPLE_LINES &&
           (bytes < SAMPLE_BYTES || sample->count < FEWEST_LINES)) {
        struct sample_line line = {.text = span_take_line(&rest), .number = ++number};
        const char *at = line.text.at + strspn(line.text.at, " \t,;|");
        if (at >= line.text.end)
            continue;
        line.is_comment = (*at == '#' || *at == '%') &&
                          (comments ? comments == STATED_YES : strchr(" #%\r\n", at[1]) != NULL) &&
                          at == skip_blanks(line.text.at, at);
        number += window_lines_in(&text->window, line.text) - 1;
        bytes += line.is_comment ? 0 : line.text.end - line.text.at;
        /* Of a run of comments only the last matters: it may name the columns. */
        if (line.is_comment && sample->count && sample->lines[sample->count - 1].is_comment)
            sample->count--;
        sample->lines[sample->count++] = line;
    }
}

/* How well a delimiter explains the sample. */
struct verdict {
    char delimiter;
    struct line_shape usual;
    double score;
    bool even; /* it cuts every line into as many cells */
};

/* The usual shape is the one that accounts for the most numbers, or with none for most lines. */
static struct verdict try_delimiter(struct table_sample *sample, char delimiter)
{
    struct verdict best = {.delimiter = delimiter};
    struct sample_line *lines = sample->lines;
    for (int i = 0; i < sample->count; i++)
        lines[i].shape =
            lines[i].is_comment ? (struct line_shape){0} : line_shape(lines[i].text, delimiter);
    for (int i = sample->count - 1; i >= 0; i--) {
        struct line_shape shape = lines[i].shape;
        int alike = 0;
        for (int j = 0; j <= i && shape.width; j++)
            alike += lines[j].shape.width == shape.width && lines[j].shape.numbers == shape.numbers;
        double numbers = (double)shape.numbers,
               cells = (double)max64(shape.numbers + shape.words, 1);
        double score =
            alike * (shape.numbers ? numbers * numbers / cells : 1e-9 * (1 + (shape.cells > 1)));
        if (score > best.score)
            best = (struct verdict){delimiter, shape, score, shape.cells > 1};
    }
    for (int i = 0; i < sample->count; i++)
        best.even &= lines[i].is_comment || lines[i].shape.cells == best.usual.cells;
    return best;
}

static bool cuts_out_numbers(struct verdict verdict)
{
    return verdict.even && verdict.usual.numbers;
}

static char find_delimiter(struct table_sample *sample, const struct text *text)
{
    const struct input_spec *spec = &text->reading->spec;
    struct span all = text->window.lines;
    bool commas_are_decimal =
        spec->decimal && *spec->decimal == ',' && !memchr(all.at, '"', all.end - all.at);
    struct verdict best = {0};
    for (const char *mark = commas_are_decimal ? ";\t|" : ",;\t|"; *mark; mark++) {
        struct verdict next = try_delimiter(sample, *mark);
        /* A delimiter that splits nothing may leave 1,5 as a number. A comma gives way, since it
         * also comes within numbers and words. */
        bool splits = next.usual.width > 1, best_splits = best.usual.width > 1;
        bool after_comma = best.delimiter == ',';
        if (!best.delimiter || next.score > best.score ||
            (after_comma && cuts_out_numbers(next) && !cuts_out_numbers(best)) ||
            (next.score == best.score && splits && (!best_splits || after_comma)))
            best = next;
    }
    /* Blanks also come within words, so they divide only where nothing else will do. */
    struct verdict blanks = try_delimiter(sample, ' ');
    bool one_label = text->reading->labels == LABELS_ALONE && !spec->columns.count;
    if (best.even && !blanks.even)
        return best.delimiter;
    bool others_fail = best.usual.width < 2 || !best.usual.numbers || best.score * 4 < blanks.score;
    if (blanks.usual.width > 1 && blanks.usual.numbers && blanks.score > best.score &&
        (blanks.usual.words ? others_fail && !one_label : others_fail || best.usual.words))
        return ' ';
    return best.delimiter;
}

void table_sample_take(struct table_sample *sample, const struct text *text, char delimiter)
{
    collect_lines(sample, text);
    sample->delimiter = delimiter || !sample->count ? delimiter : find_delimiter(sample, text);
    sample->usual = try_delimiter(sample, sample->delimiter).usual;
}

int row_after(const struct table_sample *sample, int line)
{
    do
        line++;
    while (line < sample->count && sample->lines[line].is_comment);
    return line;
}

struct span names_on(const struct table_sample *sample, int line)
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
