#include "matrix/formats/table/table.h"

#include "matrix/formats/table/table_names.h"
#include "matrix/staging/files/dtype.h"

#include <stdlib.h>
#include <xxhash.h>

static int compare_stretches(const void *left, const void *right)
{
    int64_t a = ((const struct stretch *)left)->first, b = ((const struct stretch *)right)->first;
    return (a > b) - (a < b);
}

/* Returns how many stretches the chosen columns make. */
static int list_chosen(struct stretch *used, struct table *table, const struct column_map *map,
                       const struct column_choice *choice)
{
    int count = 0, group = 0;
    for (int i = 0; i < choice->run_count; i++) {
        table->whole_rows |= i && choice->runs[i].first < choice->runs[i - 1].first;
        for (struct column_run run = choice->runs[i]; run.count; count++) {
            int64_t numbers = group < map->categorical_count
                                  ? map->categorical[group].col - table->cols
                                  : run.count;
            used[count] = numbers ? (struct stretch){USE_VALUE, run.first,
                                                     min64(numbers, run.count), table->cols}
                                  : (struct stretch){USE_LEVEL, run.first, 1, group++};
            table->cols += used[count].count;
            run = (struct column_run){run.first + used[count].count, run.count - used[count].count};
        }
    }
    return count;
}

static void lay_out_stretches(struct table *table, const struct column_map *map,
                              const struct column_choice *choice)
{
    struct stretch used[MAX_USED_STRETCHES];
    int count = list_chosen(used, table, map, choice);
    for (int i = 0; i < map->rhs.run_count; i++) {
        struct column_run run = map->rhs.runs[i];
        used[count++] =
            (struct stretch){USE_VALUE, run.first, run.count, table->cols + table->rhs_cols};
        table->rhs_cols += run.count;
    }
    table->has_target = choice->target >= 0;
    if (table->has_target)
        used[count++] = (struct stretch){USE_TARGET, choice->target, 1, 0};
    qsort(used, count, sizeof *used, compare_stretches);
    int64_t next = count ? min64(map->margin, used[0].first) : 0;
    table->stretches[table->stretch_count++] = (struct stretch){USE_MARGIN, 0, next, 0};
    for (int i = 0; i <= count; i++) {
        int64_t first = i < count ? used[i].first : table->width;
        if (first > next)
            table->stretches[table->stretch_count++] =
                (struct stretch){USE_NONE, next, first - next, 0};
        if (i < count) {
            table->stretches[table->stretch_count++] = used[i];
            next = first + used[i].count;
        }
    }
}

/* The one chosen column that has words in the first rows, and no number; or -1. */
static int64_t lone_word_column(const struct table_head *head, const struct column_choice *choice)
{
    int64_t found = -1;
    for (int line = head->first_row; line < head->sample->count; line++) {
        struct span rest = head->sample->lines[line].text;
        for (int64_t column = 0; rest.at && !head->sample->lines[line].is_comment; column++) {
            enum cell_kind kind = cell_kind_at_best(cell_take(&rest, head->sample->delimiter));
            if (kind == CELL_WORD && line == head->first_row && column_is_chosen(choice, column)) {
                if (found >= 0)
                    return -1;
                found = column;
            }
            if (column == found && kind >= CELL_REAL)
                return -1;
        }
    }
    return found;
}

static int pick_columns(struct table *table, const struct table_head *head, struct reading *reading)
{
    const struct input_spec *spec = &reading->spec;
    struct column_map *map = &reading->columns;
    struct column_choice *choice = &map->choice;
    struct column_names names = {head, head->header < 0 ? NULL : table_names_find};
    *map = (struct column_map){.width = head->width, .margin = head->indent};
    table_names_list(head, map);
    TRY(choose_columns(map, spec, names));
    if (!spec->columns.count)
        leave_out_columns(choice, (struct column_run){0, table_names_lead(head)});
    if (spec->guess_target && reading->labels == LABELS_CARRIED && choice->cols > 1 &&
        choice->target < 0 && !spec->columns.count && !spec->categorical.count) {
        choice->target = lone_word_column(head, choice);
        leave_out_columns(choice, (struct column_run){choice->target, 1});
    } else if (!choice->cols) {
        return fail(STATUS_INPUT, "%s: has no columns left for %s", spec->path, spec->key);
    }
    TRY(settle_columns(map, spec, names));
    if (reading->labels == LABELS_ALONE && choice->cols != 1)
        return fail(STATUS_INPUT, "%s: labels are one column, but it has %jd; set %s.column",
                    spec->path, (intmax_t)choice->cols, spec->key);
    table->whole_rows = map->rhs.cols || map->categorical_count || spec->drop_missing;
    lay_out_stretches(table, map,
                      reading->labels == LABELS_ALONE
                          ? &(struct column_choice){.target = choice->runs[0].first}
                          : choice);
    int64_t place = 0;
    for (int i = 0; table->cols && i < choice->run_count; place += choice->runs[i++].count)
        table_names_sum(head, choice->runs[i].first, choice->runs[i].count, place,
                        &table->column_names);
    return STATUS_OK;
}

/* What the cells that are used show of their notation; each count is for point, then comma. */
struct evidence {
    int64_t decimal[2]; /* 1.5: only with this as the decimal mark is it a number */
    int64_t either[2];  /* 1.234: the mark may as well set thousands apart */
    int64_t unmarked;
    bool grouped, is_complex;
    struct cell doubtful;
    int64_t doubtful_line;
};

static void weigh(struct evidence *evidence, struct cell cell, int64_t line, bool is_value)
{
    double value[2];
    bool plain[2], grouped[2];
    for (int comma = 0; comma < 2; comma++) {
        char mark = comma ? ',' : '.';
        enum cell_kind kind = cell_value(cell, (struct notation){mark, false}, value);
        evidence->is_complex |= is_value && kind == CELL_COMPLEX;
        plain[comma] = kind >= CELL_REAL;
        grouped[comma] = cell_value(cell, (struct notation){mark, true}, value) >= CELL_REAL;
    }
    if (plain[0] && plain[1]) {
        evidence->unmarked += is_value;
    } else if (grouped[0] && grouped[1]) {
        evidence->either[plain[1]]++;
        if (!evidence->doubtful_line) {
            evidence->doubtful = cell;
            evidence->doubtful_line = line;
        }
    } else if (grouped[0] || grouped[1]) {
        evidence->decimal[grouped[1]]++;
        evidence->grouped |= !plain[grouped[1]];
    }
}

static struct evidence gather_evidence(const struct table *table, const struct table_head *head)
{
    struct evidence evidence = {0};
    for (int i = head->first_row; i < head->sample->count; i++) {
        const struct sample_line *line = &head->sample->lines[i];
        struct span rest = line->is_comment ? (struct span){0} : line->text;
        const struct stretch *stretch = table->stretches;
        for (int64_t column = 0; rest.at && column < table->width; column++) {
            while (column >= stretch->first + stretch->count)
                stretch++;
            struct cell cell = cell_take(&rest, table->delimiter);
            if (stretch->use >= USE_VALUE)
                weigh(&evidence, cell, line->number, stretch->use == USE_VALUE);
        }
    }
    return evidence;
}

/* 1,05 is no pair of integers, and under a single name neither is 1,5. */
static bool may_be_one_column(const struct table_head *head)
{
    const struct table_sample *sample = head->sample;
    bool suspicious = head->header < 0 && head->first_row > 0 &&
                      sample->lines[head->first_row - 1].shape.width == 1;
    for (int i = head->first_row; i < sample->count; i++) {
        struct span line = sample->lines[i].text;
        double value[2];
        if (cell_value((struct cell){.at = line.at, .end = line.end}, (struct notation){',', false},
                       value) != CELL_REAL)
            return false;
        const char *comma = memchr(line.at, ',', line.end - line.at);
        suspicious |=
            !comma || !strncmp(line.at, "-0,", 3) || (comma[1] == '0' && is_digit(comma[2]));
    }
    return suspicious && head->header < 0;
}

static int find_notation(struct table *table, const struct table_head *head,
                         const struct text *text)
{
    const struct input_spec *spec = head->spec;
    struct evidence seen = gather_evidence(table, head);
    struct dtype dtype;
    table->is_complex =
        seen.is_complex || (spec->dtype && dtype_parse(spec->dtype, &dtype) && dtype.kind == 'c');
    /* A model's own mark settles only what the cells leave open. */
    const char *mark = json_string_value(reading_trained(spec, "decimal"));
    bool sure = seen.decimal[0] || seen.decimal[1];
    mark = spec->decimal ? spec->decimal : sure || !seen.doubtful_line ? NULL : mark;
    if (mark) {
        table->notation = (struct notation){*mark == ',' ? ',' : '.', true};
        return STATUS_OK;
    }
    const struct sample_line *first = &head->sample->lines[head->first_row];
    if (table->delimiter == ',' && !spec->delimiter && table->width == 2 && may_be_one_column(head))
        return text_fail(text, first->number,
                         "'%.*s' could be one number or two; set %s.decimal to comma or point",
                         QUOTED(first->text), spec->key);
    bool semicolons = table->delimiter == ';';
    if (!sure &&
        (semicolons ? seen.either[0] && (seen.unmarked || seen.either[1]) : seen.either[1]))
        return text_fail(text, seen.doubtful_line,
                         "the mark in '%.*s' could be decimal or set thousands apart; set "
                         "%s.decimal to comma or point",
                         QUOTED(seen.doubtful), spec->key);
    bool comma = sure ? seen.decimal[1] > seen.decimal[0] : seen.either[1] > 0;
    if (semicolons && !sure && !seen.doubtful_line) {
        size_t bytes = text->window.lines.end - first->text.at;
        comma = memchr(first->text.at, ',', bytes) && !memchr(first->text.at, '.', bytes);
    }
    table->notation = (struct notation){comma ? ',' : '.', seen.grouped};
    return STATUS_OK;
}

/* Uses up Excel's line "sep=;", which names the delimiter. */
static int skip_preamble(struct text *text, const struct input_spec *spec, char *delimiter)
{
    const struct span *lines = &text->window.lines;
    *delimiter = spec->delimiter ? *spec->delimiter : '\0';
    if (lines->end - lines->at > 5 && !memcmp(lines->at, "sep=", 4) && lines->at[4] &&
        strchr(",;\t|", lines->at[4])) {
        *delimiter = *delimiter ? *delimiter : lines->at[4];
        return text_skip_lines(text, 1);
    }
    return STATUS_OK;
}

/* The brackets would make words of the numbers beside them, and so a header or labels. */
static int refuse_printed_array(const struct table_sample *sample, const struct text *text)
{
    for (const struct sample_line *line = sample->lines; line < sample->lines + sample->count;
         line++) {
        const char *at = skip_blanks(line->text.at, line->text.end);
        size_t lead = strspn(at, "[ -.");
        if (*at == '[' && is_digit(at[lead]) && (at[1] == '[' || line->text.end[-1] == ']'))
            return text_fail(text, line->number,
                             "'%.*s' is an array as Python prints it; save it with numpy.save or "
                             "savetxt, or if it is a title set 'skip_rows'",
                             QUOTED(line->text));
    }
    return STATUS_OK;
}

int table_describe(struct table *table, struct text *text)
{
    struct reading *reading = text->reading;
    struct table_sample sample;
    struct table_head head;
    char delimiter;
    TRY(skip_preamble(text, &reading->spec, &delimiter));
    if (!text->window.path)
        return fail(STATUS_INPUT, "%s: is empty after %s.skip_rows", reading->spec.path,
                    reading->spec.key);
    table_sample_take(&sample, text, delimiter);
    /* Spark gives an empty part the header alone. */
    while (sample.count == 1 && !sample.usual.numbers && sample.usual.width > 1 &&
           text->window.progress < 1) {
        TRY(text_next_window(text));
        TRY(text_skip_lines(text, 0));
        table_sample_take(&sample, text, delimiter);
    }
    TRY(refuse_printed_array(&sample, text));
    TRY(table_head_find(&head, &sample, text, &reading->spec));
    *table = (struct table){.delimiter = sample.delimiter, .width = head.width};
    TRY(pick_columns(table, &head, reading));
    TRY(find_notation(table, &head, text));
    if (head.header >= 0) {
        struct span header = sample.lines[head.header].text;
        reading->notes.header_line = sample.lines[head.header].number;
        table->header_length = header.end - header.at;
        table->header_hash = XXH3_64bits(header.at, table->header_length);
    }
    const struct sample_line *first = &sample.lines[head.first_row];
    table->first_row = first->text.at;
    reading->notes.first_line = first->number;
    /* A comment with numbers in it may be a row: the parser judges that. */
    if (head.first_row && first[-1].is_comment &&
        line_shape(first[-1].text, table->delimiter).numbers)
        first--;
    text->window.lines.at = first->text.at;
    text->line = first->number - 1;
    return STATUS_OK;
}

void table_skip_header(const struct table *table, struct text *text)
{
    struct span rest = text->window.lines;
    if (rest.at == rest.end)
        return;
    struct span line = span_take_line(&rest);
    if (line.end - line.at == table->header_length &&
        XXH3_64bits(line.at, table->header_length) == table->header_hash) {
        text->window.lines = rest;
        text->line += window_lines_in(&text->window, line);
    }
}
