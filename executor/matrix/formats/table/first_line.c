#include "matrix/formats/table/first_line.h"

#include <math.h>
#include <stdlib.h>

/* Of a wide table, only so many columns at either end are compared. */
enum { END_COLUMNS = 128, ENOUGH_ROWS = 8 };

struct column {
    int numbers, fractions, quoted, words;
    double least, most;
};

struct rows_below {
    int count;
    int64_t width;
    struct column columns[2 * END_COLUMNS];
};

/* The numbers of a line, in their order. */
struct series {
    int64_t count;
    double first, last, step;
    bool whole, ordered, evenly; /* ordered: each above the last, or each below */
};

static bool is_whole(struct cell cell, double *value)
{
    bool whole = cell.at < cell.end && cell.end - cell.at < 16 && is_digit(cell.end[-1]);
    for (const char *at = cell.at + (*cell.at == '-'); whole && at < cell.end; at++)
        whole = is_digit(*at);
    *value = whole ? (double)strtoll(cell.at, NULL, 10) : NAN;
    return whole;
}

static struct series series_on(const struct table_sample *sample, int line)
{
    struct series series = {.whole = true, .ordered = true, .evenly = true};
    for (struct span rest = sample->lines[line].text; rest.at && series.whole;) {
        struct cell cell = cell_take(&rest, sample->delimiter);
        double value;
        if (cell_kind_at_best(cell) < CELL_REAL)
            continue;
        series.whole = is_whole(cell, &value);
        series.first = series.count ? series.first : value;
        series.step = series.count == 1 ? value - series.last : series.step;
        series.ordered &= !series.count || (value - series.last) * series.step > 0;
        series.evenly &= !series.count || value - series.last == series.step;
        series.last = value;
        series.count++;
    }
    series.ordered &= series.whole && series.count;
    return series;
}

/* As 0,1,2 and 1,2,3,4,5 do, or 2010,2020, whose steps are small beside the numbers. */
static bool counts(struct series series)
{
    if (!series.ordered || !series.evenly || series.count < 2)
        return false;
    return series.count >= 5 || fabs(series.first) >= 20 * fabs(series.step) ||
           (series.count >= 3 && series.first == 0 && series.step == 1);
}

static struct column *column_at(struct rows_below *below, int64_t at)
{
    int64_t skipped = max64(0, below->width - 2 * END_COLUMNS);
    if (at >= below->width || (at >= END_COLUMNS && at < END_COLUMNS + skipped))
        return NULL;
    return &below->columns[at < END_COLUMNS ? at : at - skipped];
}

static void add_cell(struct column *column, struct cell cell)
{
    enum cell_kind kind = cell_kind_at_best(cell);
    column->words += kind == CELL_WORD;
    if (kind < CELL_REAL)
        return;
    double value[2];
    if (!is_whole(cell, value)) {
        column->fractions++;
        if (cell_value(cell, (struct notation){'.', false}, value) < CELL_REAL)
            cell_value(cell, (struct notation){',', true}, value);
    }
    column->quoted += cell.quoted;
    column->least = column->numbers ? fmin(column->least, *value) : *value;
    column->most = column->numbers++ ? fmax(column->most, *value) : *value;
}

/* Returns whether any of the rows counts. */
static bool survey_below(struct rows_below *below, const struct table_sample *sample, int line)
{
    bool any_counts = false;
    *below = (struct rows_below){.width = sample->usual.width};
    while ((line = row_after(sample, line)) < sample->count) {
        struct span rest = sample->lines[line].text;
        for (int64_t at = 0; rest.at; at++) {
            struct cell cell = cell_take(&rest, sample->delimiter);
            if (column_at(below, at))
                add_cell(column_at(below, at), cell);
        }
        any_counts |= counts(series_on(sample, line));
        below->count++;
    }
    return any_counts;
}

/* How the line's cells differ from the columns of numbers below them. */
struct contrast {
    int numbers, quoted, above_fractions, far_outside;
    int words, above_no_word;
};

static struct contrast compare(struct line_verdict *verdict, struct rows_below *below,
                               const struct table_sample *sample, int line, int64_t shift)
{
    struct contrast seen = {0};
    struct span rest = sample->lines[line].text;
    for (int64_t at = shift; rest.at; at++) {
        struct cell cell = cell_take(&rest, sample->delimiter);
        const struct column *column = column_at(below, at);
        if (!column || column->numbers <= column->words)
            continue;
        enum cell_kind kind = cell_kind_at_best(cell);
        if (kind == CELL_WORD && !seen.words++)
            *verdict = (struct line_verdict){.word = cell, .word_column = at};
        seen.above_no_word += kind == CELL_WORD && !column->words;
        if (kind < CELL_REAL)
            continue;
        double value, span = column->most - column->least;
        seen.numbers++;
        seen.quoted += cell.quoted && !column->quoted && !memchr(cell.at, ',', cell.end - cell.at);
        seen.above_fractions += column->fractions == column->numbers;
        seen.far_outside +=
            is_whole(cell, &value) && (value < column->least - span || value > column->most + span);
    }
    return seen;
}

static bool stands_out(struct series series, struct contrast seen, int rows, bool rows_count)
{
    if (!series.ordered || !seen.numbers)
        return false;
    bool fractions = seen.above_fractions == seen.numbers;
    bool consecutive = series.count == 2 && series.step == 1;
    if ((counts(series) && !rows_count) || (consecutive && series.first == 0 && fractions))
        return true;
    return rows >= ENOUGH_ROWS &&
           ((fractions && (series.count > 2 || consecutive)) || seen.far_outside == seen.numbers);
}

struct line_verdict judge_first_line(const struct table_sample *sample, int line, int64_t shift)
{
    struct rows_below below;
    struct line_verdict verdict = {0};
    struct line_shape shape = sample->lines[line].shape;
    bool rows_count = survey_below(&below, sample, line);
    struct contrast seen = compare(&verdict, &below, sample, line, shift);
    struct series series = series_on(sample, line);
    /* 1,2,3,4,5 begins many a square test matrix. */
    bool is_square = below.count + 1 == shape.numbers && series.first == 1;
    bool unlike =
        shape.width > 1 && !is_square && stands_out(series, seen, below.count, rows_count);
    int next = row_after(sample, line);
    enum line_role corner = shift || shape.indent > sample->usual.indent
                                ? judge_row_names(sample, next, shift ? 0 : sample->usual.indent)
                                : LINE_DATA;
    if (seen.words > seen.numbers || (seen.words && unlike) ||
        (seen.numbers && seen.quoted == seen.numbers) || (corner && unlike) ||
        (corner == LINE_NAMES && !shift && series.ordered))
        verdict.role = LINE_NAMES;
    else if (unlike || seen.above_no_word || (corner && !shift))
        verdict.role = LINE_DOUBTFUL;
    return verdict;
}

enum line_role judge_row_names(const struct table_sample *sample, int line, int64_t column)
{
    struct cell seen[SAMPLE_LINES];
    int count = 0;
    double first = 0;
    bool named = true, counting = true;
    for (; line < sample->count; line = row_after(sample, line)) {
        struct span rest = sample->lines[line].text;
        struct cell cell = cell_take(&rest, sample->delimiter);
        for (int64_t at = 0; at < column && rest.at; at++)
            cell = cell_take(&rest, sample->delimiter);
        double value;
        bool is_name = cell.quoted || cell_kind_at_best(cell) == CELL_WORD;
        if (!is_whole(cell, &value) && !is_name)
            return LINE_DATA;
        for (const struct cell *other = seen; other < seen + count; other++)
            if (other->end - other->at == cell.end - cell.at &&
                !memcmp(other->at, cell.at, cell.end - cell.at))
                return LINE_DATA;
        first = count ? first : value;
        named &= is_name;
        counting &= value == first + count && (first == 0 || first == 1);
        seen[count++] = cell;
    }
    return !count ? LINE_DATA : named || counting ? LINE_NAMES : LINE_DOUBTFUL;
}
