#include "matrix/formats/table/table_names.h"

#include <fnmatch.h>
#include <strings.h>

struct name {
    char text[1024];
};

static struct cell take_name(struct span *rest, char delimiter)
{
    struct cell cell = cell_take(rest, delimiter);
    if (cell.end - cell.at > 2 && *cell.at == '\'' && cell.end[-1] == '\'')
        return (struct cell){.at = cell.at + 1, .end = cell.end - 1};
    return cell;
}

/* With one quote for two, and `line_break` for a line break. */
static struct name spelt(struct cell cell, char line_break)
{
    struct name name;
    char *to = name.text;
    for (const char *at = cell.at; at < cell.end && to + 1 < name.text + sizeof name.text; at++) {
        at += cell.quoted && *at == '"' && at + 1 < cell.end;
        if (*at != '\r')
            *to++ = *at == QUOTED_BREAK ? line_break : *at;
    }
    *to = '\0';
    return name;
}

/* Going up from the header: a line of units may stand between the names and the data. */
static bool may_hold_names(const struct table_head *head, int line)
{
    if (line < 0 || line == head->header)
        return line >= 0;
    struct line_shape names = line_shape(names_on(head->sample, line), head->sample->delimiter);
    return head->shift + names.width == head->width;
}

/* The top one of the header's adjoining lines. A comment, or with blanks between the columns a
 * title, may have as many words by chance. */
static int line_of_names(const struct table_head *head)
{
    const struct sample_line *lines = head->sample->lines;
    int line = head->header;
    while (head->sample->delimiter != ' ' && may_hold_names(head, line - 1) &&
           !lines[line - 1].is_comment && lines[line - 1].number + 1 == lines[line].number)
        line--;
    return line;
}

static int find_on_line(const struct table_head *head, int line, const char *name,
                        int (*compare)(const char *, const char *), int64_t *column)
{
    struct span rest = names_on(head->sample, line);
    for (int64_t at = head->shift; rest.at && at < head->width; at++) {
        struct cell cell = take_name(&rest, head->sample->delimiter);
        if (compare(spelt(cell, '\n').text, name) && compare(spelt(cell, ' ').text, name))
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

int table_names_find(const void *context, const char *name, int64_t *column)
{
    const struct table_head *head = context;
    *column = -1;
    for (int line = head->header; *column < 0 && may_hold_names(head, line); line--) {
        TRY(find_on_line(head, line, name, strcmp, column));
        if (*column < 0)
            TRY(find_on_line(head, line, name, strcasecmp, column));
    }
    return STATUS_OK;
}

/* pandas and readr give these names to row names that they read back as a column. */
static bool is_unnamed(struct cell cell)
{
    return !fnmatch("?(Unnamed: 0?(.+([0-9]))|...1)", spelt(cell, ' ').text, FNM_EXTMATCH);
}

int64_t table_names_lead(const struct table_head *head)
{
    if (head->header < 0)
        return head->indent;
    int64_t lead = head->shift;
    struct span rest = names_on(head->sample, line_of_names(head));
    while (rest.at && is_unnamed(take_name(&rest, head->sample->delimiter)))
        lead++;
    return lead;
}

void table_names_list(const struct table_head *head, struct column_map *map)
{
    struct span rest =
        head->header < 0 ? (struct span){0} : names_on(head->sample, line_of_names(head));
    if (head->shift)
        column_map_add_name(map, "");
    while (rest.at)
        column_map_add_name(map, spelt(take_name(&rest, head->sample->delimiter), ' ').text);
}

void table_names_sum(const struct table_head *head, int64_t first, int64_t count, int64_t place,
                     struct name_checksums *sums)
{
    for (int line = head->header; may_hold_names(head, line); line--) {
        struct span rest = names_on(head->sample, line);
        int64_t at = head->shift;
        for (; rest.at && at < first + count; at++) {
            struct cell name = take_name(&rest, head->sample->delimiter);
            if (at < first)
                continue;
            name_checksums_add(sums, name.at, name.end - name.at, place + at - first);
        }
    }
}
