#include "matrix/column_map.h"

#include "base/json.h"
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

int64_t column_in_choice(const struct column_choice *choice, int64_t column)
{
    int64_t col = 0;
    for (int i = 0; i < choice->run_count; col += choice->runs[i++].count)
        if (column >= choice->runs[i].first &&
            column - choice->runs[i].first < choice->runs[i].count)
            return col + column - choice->runs[i].first;
    return -1;
}

json_t *printable_text(const char *text)
{
    char plain[PATH_MAX];
    snprintf(plain, sizeof plain, "%s", text);
    for (unsigned char *at = (unsigned char *)plain; *at; at++)
        *at = *at < ' ' || *at == 0x7f ? '?' : *at;
    return json_text(plain);
}

void column_map_add_name(struct column_map *map, const char *name)
{
    char shortened[MAX_NAME_BYTES];
    snprintf(shortened, sizeof shortened, "%s", name);
    map->names = map->names ? map->names : json_array();
    if (json_array_size(map->names) < MAX_NAMED_COLUMNS)
        json_array_append_new(map->names, printable_text(shortened));
}

void column_map_free(struct column_map *map)
{
    for (int i = 0; i < map->categorical_count; i++)
        json_decref(map->categorical[i].levels);
    json_decref(map->names);
    *map = (struct column_map){0};
}

const char *file_column_name(const struct column_map *map, int64_t column)
{
    const char *name = map ? json_string_value(json_array_get(map->names, column)) : NULL;
    return name && *name ? name : NULL;
}

struct column_text file_column_text(const struct column_map *map, int64_t column)
{
    struct column_text made;
    const char *name = file_column_name(map, column);
    snprintf(made.text, sizeof made.text, name ? "%jd (%s)" : "%jd", (intmax_t)column + 1, name);
    return made;
}

/* The file's column behind the matrix's, and the level that it marks or NULL. */
static int64_t origin_of(const struct column_map *map, int64_t col, const char **level)
{
    *level = NULL;
    if (!map || !map->width)
        return col;
    for (int i = 0; i < map->categorical_count && col >= map->categorical[i].col && !*level; i++) {
        struct categorical each = map->categorical[i];
        *level = json_string_value(json_array_get(each.levels, col - each.col + 1));
        col = *level ? each.col : col - ((int64_t)json_array_size(each.levels) - 2);
    }
    return column_in_file(&map->choice, col);
}

struct column_text matrix_column_name(const struct column_map *map, int64_t col)
{
    struct column_text made = {"intercept"};
    if (map && col + 1 == map->intercept)
        return made;
    const char *level;
    int64_t column = origin_of(map, col, &level);
    const char *name = file_column_name(map, column);
    int length = name ? snprintf(made.text, sizeof made.text, "%s", name)
                      : snprintf(made.text, sizeof made.text, "x%jd", (intmax_t)column + 1);
    if (level)
        snprintf(made.text + length, sizeof made.text - length, "=%.*s", MAX_NAME_BYTES, level);
    return made;
}

struct column_text matrix_column_text(const struct column_map *map, int64_t col)
{
    if (map && col + 1 == map->intercept)
        return (struct column_text){"of ones (intercept)"};
    const char *level;
    int64_t column = origin_of(map, col, &level);
    struct column_text made = file_column_text(map, column);
    if (level)
        snprintf(made.text, sizeof made.text, "%jd (%.*s)", (intmax_t)column + 1,
                 2 * MAX_NAME_BYTES, matrix_column_name(map, col).text);
    return made;
}

static void list_run(json_t *list, const struct column_map *map, struct column_run run)
{
    for (int64_t at = run.first, end = at + run.count, last; at < end; at = last + 1) {
        const char *name = file_column_name(map, at);
        last = at < (int64_t)json_array_size(map->names) ? at : end - 1;
        json_array_append_new(list, name ? json_string(name)
                                         : json_sprintf(last > at ? "%jd-%jd" : "%jd",
                                                        (intmax_t)at + 1, (intmax_t)last + 1));
    }
}

/* The first of the choice's runs from `at` on, unless `next` comes before. */
static struct column_run next_used(const struct column_choice *choice, int64_t at,
                                   struct column_run next)
{
    for (int i = -1; i < choice->run_count; i++) {
        struct column_run run = i < 0 ? (struct column_run){choice->target, 1} : choice->runs[i];
        next = run.first >= at && run.first < next.first ? run : next;
    }
    return next;
}

static json_t *list_left_out(const struct column_map *map)
{
    json_t *list = json_array();
    for (int64_t at = 0; at < map->width;) {
        struct column_run used = next_used(&map->choice, at, (struct column_run){map->width, 0});
        used = map->rhs.cols ? next_used(&map->rhs, at, used) : used;
        at = max64(at, map->margin);
        list_run(list, map, (struct column_run){at, used.first - at});
        at = used.first + used.count;
    }
    return list;
}

/* With `bare`, a list of one is that one. */
static void describe(json_t *description, const char *key, json_t *list, bool bare)
{
    if (json_array_size(list))
        json_object_set(description, key,
                        bare && json_array_size(list) == 1 ? json_array_get(list, 0) : list);
    json_decref(list);
}

void column_map_describe(const struct column_map *map, json_t *description)
{
    if (!map->width)
        return;
    json_t *columns = json_array(), *targets = json_array(), *weights = json_array(),
           *categorical = json_array();
    for (int i = 0; i < map->choice.run_count; i++)
        list_run(columns, map, map->choice.runs[i]);
    list_run(targets, map, (struct column_run){map->choice.target, map->choice.target >= 0});
    for (int i = 0; i < map->rhs.run_count; i++)
        list_run(map->has_weights && i + 1 == map->rhs.run_count ? weights : targets, map,
                 map->rhs.runs[i]);
    for (int i = 0; i < map->categorical_count; i++)
        list_run(categorical, map,
                 (struct column_run){column_in_file(&map->choice, map->categorical[i].col), 1});
    json_object_set_new(description, "columns", columns);
    describe(description, "categorical", categorical, false);
    describe(description, "target_column", targets, true);
    describe(description, "weights_column", weights, true);
    describe(description, "left_out", list_left_out(map), false);
}
