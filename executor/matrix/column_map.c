#include "matrix/column_map.h"

#include "base/sizes.h"

#include <limits.h>
#include <stdio.h>

int64_t column_in_file(const struct column_choice *choice, int64_t col)
{
    int i = 0;
    for (; i + 1 < choice->run_count && col >= choice->runs[i].count; i++)
        col -= choice->runs[i].count;
    return choice->runs[i].first + col;
}

bool column_is_chosen(const struct column_choice *choice, int64_t column)
{
    for (int i = 0; i < choice->run_count; i++)
        if (column >= choice->runs[i].first &&
            column - choice->runs[i].first < choice->runs[i].count)
            return true;
    return false;
}

json_t *printable_text(const char *text)
{
    char plain[PATH_MAX];
    snprintf(plain, sizeof plain, "%s", text);
    json_t *value = NULL;
    for (int most = UCHAR_MAX; !value && most >= SCHAR_MAX; most -= 128) {
        for (unsigned char *at = (unsigned char *)plain; *at; at++)
            *at = *at < ' ' || *at == 0x7f || *at > most ? '?' : *at;
        value = json_string(plain);
    }
    return value;
}

void column_map_add_name(struct column_map *map, const char *name)
{
    char shortened[MAX_NAME_BYTES];
    snprintf(shortened, sizeof shortened, "%s", name);
    map->names = map->names ? map->names : json_array();
    if (json_array_size(map->names) < MAX_NAMED_COLUMNS)
        json_array_append_new(map->names, printable_text(shortened));
}

static const char *name_of(const struct column_map *map, int64_t column)
{
    const char *name = map ? json_string_value(json_array_get(map->names, column)) : NULL;
    return name && *name ? name : NULL;
}

struct column_text file_column_text(const struct column_map *map, int64_t column)
{
    struct column_text made;
    const char *name = name_of(map, column);
    snprintf(made.text, sizeof made.text, name ? "%jd (%s)" : "%jd", (intmax_t)column + 1, name);
    return made;
}

struct column_text matrix_column_text(const struct column_map *map, int64_t col)
{
    return file_column_text(map, map && map->width ? column_in_file(&map->choice, col) : col);
}

static void list_run(json_t *list, const struct column_map *map, struct column_run run)
{
    for (int64_t at = run.first, end = at + run.count, last; at < end; at = last + 1) {
        const char *name = name_of(map, at);
        last = at < (int64_t)json_array_size(map->names) ? at : end - 1;
        json_array_append_new(list, name ? json_string(name)
                                         : json_sprintf(last > at ? "%jd-%jd" : "%jd",
                                                        (intmax_t)at + 1, (intmax_t)last + 1));
    }
}

/* The first run of used columns from `at` on, or an empty one at the end. */
static struct column_run next_used(const struct column_map *map, int64_t at)
{
    const struct column_choice *choice = &map->choice;
    struct column_run next = {map->width, 0};
    for (int i = -1; i < choice->run_count; i++) {
        struct column_run run = i < 0 ? (struct column_run){choice->target, 1} : choice->runs[i];
        next = run.first >= at && run.first < next.first ? run : next;
    }
    return next;
}

void column_map_describe(const struct column_map *map, json_t *description)
{
    if (!map->width)
        return;
    json_t *columns = json_array(), *target = json_array(), *left_out = json_array();
    for (int i = 0; i < map->choice.run_count; i++)
        list_run(columns, map, map->choice.runs[i]);
    list_run(target, map, (struct column_run){map->choice.target, map->choice.target >= 0});
    for (int64_t at = 0; at < map->width;) {
        struct column_run used = next_used(map, at);
        at = max64(at, map->margin);
        list_run(left_out, map, (struct column_run){at, used.first - at});
        at = used.first + used.count;
    }
    json_object_set_new(description, "columns", columns);
    if (json_array_size(target))
        json_object_set(description, "target_column", json_array_get(target, 0));
    if (json_array_size(left_out))
        json_object_set(description, "left_out", left_out);
    json_decref(target);
    json_decref(left_out);
}
