#include "matrix/staging/column_choice.h"

#include "matrix/staging/trained_columns.h"

#include <stdlib.h>
#include <strings.h>

#define BY_NAME "name:"
#define BY_POSITION "position:"

/* "3", "2-5" or "last", counted from 1. */
static bool parse_numbers(const char *item, int64_t width, struct column_run *run)
{
    if (!strcasecmp(item, "last") || !strcmp(item, "-1")) {
        *run = (struct column_run){width - 1, 1};
        return true;
    }
    char *end;
    int64_t first = strtoll(item, &end, 10), last = first;
    if (end == item || first < 0)
        return false;
    if (*end == '-' && !strcasecmp(end + 1, "last")) {
        last = width;
        end += strlen(end);
    } else if (*end == '-') {
        last = max64(0, strtoll(end + 1, &end, 10));
    }
    *run = (struct column_run){first - 1, min64(last, INT64_MAX - 1) - first + 1};
    return !*end;
}

static bool is_position(const char *item, int64_t width, struct column_run *run)
{
    return parse_numbers(item, width, run) && run->first >= 0 && run->count > 0 &&
           run->count <= width - run->first;
}

static const char *after_prefix(const char *item, const char *prefix)
{
    return strncmp(item, prefix, strlen(prefix)) ? NULL : item + strlen(prefix);
}

static bool any_name(const char *const *items, int count, int64_t width)
{
    struct column_run run;
    for (int i = 0; i < count; i++)
        if (items[i] && !after_prefix(items[i], BY_POSITION) &&
            !(width ? is_position(items[i], width, &run) : parse_numbers(items[i], 1, &run)))
            return true;
    return false;
}

bool picks_by_name(const struct input_spec *spec, int64_t width)
{
    return any_name(&spec->target_column, 1, width) || any_name(&spec->weights_column, 1, width) ||
           any_name(spec->targets.items, spec->targets.count, width) ||
           any_name(spec->categorical.items, spec->categorical.count, width) ||
           any_name(spec->columns.items, spec->columns.count, width) ||
           any_name(spec->ignore.items, spec->ignore.count, width);
}

static int find_run(const struct input_spec *spec, const char *item, int64_t width,
                    struct column_names names, struct column_run *run)
{
    const char *name = after_prefix(item, BY_NAME), *position = after_prefix(item, BY_POSITION);
    const char *bare = name ? name : position ? position : item;
    int64_t named = -1;
    if (names.find && !position)
        TRY(names.find(names.context, bare, &named));
    bool placed = !name && is_position(bare, width, run);
    if (named >= 0 && placed && (run->first != named || run->count != 1))
        return fail(STATUS_INPUT,
                    "%s: '%s' is ambiguous: it is a position, and the name of column %jd; in "
                    "%s.columns, ignore or target write '" BY_NAME "%s' or '" BY_POSITION "%s'",
                    spec->path, item, (intmax_t)named + 1, spec->key, item, item);
    if (named >= 0)
        *run = (struct column_run){named, 1};
    else if (name || !parse_numbers(bare, width, run))
        return fail(STATUS_INPUT, "%s: has no column named '%s'%s; check %s", spec->path, bare,
                    names.find ? "" : ", as it has no header", spec->key);
    else if (!placed)
        return fail(STATUS_INPUT, "%s: has no column %s: they count from 1 to %jd; check %s",
                    spec->path, bare, (intmax_t)width, spec->key);
    return STATUS_OK;
}

void leave_out_columns(struct column_choice *choice, struct column_run gone)
{
    struct column_choice before = *choice;
    choice->run_count = 0;
    choice->cols = 0;
    for (int i = 0; i < before.run_count; i++) {
        int64_t first = before.runs[i].first, end = first + before.runs[i].count;
        int64_t resume = max64(first, gone.first + gone.count);
        struct column_run sides[] = {{first, min64(end, gone.first) - first},
                                     {resume, end - resume}};
        for (int side = 0; side < 2; side++)
            if (sides[side].count > 0) {
                choice->runs[choice->run_count++] = sides[side];
                choice->cols += sides[side].count;
            }
    }
}

/* Appends the columns to a choice that must not have them yet. */
static int take_listed(struct column_choice *choice, const struct column_list *list,
                       const char *key, const struct input_spec *spec, int64_t width,
                       struct column_names names)
{
    for (int i = 0; i < list->count; i++) {
        struct column_run run;
        TRY(find_run(spec, list->items[i], width, names, &run));
        int64_t before = choice->cols;
        leave_out_columns(choice, run);
        if (choice->cols < before)
            return fail(STATUS_INPUT, "%s: %s.%s repeats '%s'", spec->place, spec->key, key,
                        list->items[i]);
        choice->runs[choice->run_count++] = run;
        choice->cols += run.count;
    }
    return STATUS_OK;
}

static int choose_rhs(struct column_map *map, const struct input_spec *spec,
                      struct column_names names)
{
    struct column_choice *rhs = &map->rhs;
    struct column_list target = {spec->target_column != NULL, {spec->target_column}};
    struct column_list weights = {spec->weights_column != NULL, {spec->weights_column}};
    *rhs = (struct column_choice){.target = -1};
    TRY(take_listed(rhs, spec->targets.count ? &spec->targets : &target, "target", spec, map->width,
                    names));
    int64_t targets = rhs->cols;
    TRY(take_listed(rhs, &weights, "weights", spec, map->width, names));
    if (rhs->cols > targets + 1)
        return fail(STATUS_INPUT, "%s: %s.weights must be one column", spec->place, spec->key);
    map->has_weights = weights.count;
    for (int i = 0; i < rhs->run_count; i++)
        leave_out_columns(&map->choice, rhs->runs[i]);
    if (targets == 1) {
        map->choice.target = rhs->runs[0].first;
        leave_out_columns(rhs, rhs->runs[0]);
    }
    return STATUS_OK;
}

int choose_columns(struct column_map *map, const struct input_spec *spec, struct column_names names)
{
    struct column_choice *choice = &map->choice;
    int64_t width = map->width;
    bool all = !spec->columns.count;
    *choice = (struct column_choice){all ? width : 0, -1, all, {{0, width}}};
    TRY(take_listed(choice, &spec->columns, "columns", spec, width, names));
    struct column_run run;
    for (int i = 0; i < spec->ignore.count; i++) {
        TRY(find_run(spec, spec->ignore.items[i], width, names, &run));
        leave_out_columns(choice, run);
    }
    TRY(choose_rhs(map, spec, names));
    if (!choice->cols)
        return fail(STATUS_INPUT, "%s: %s leaves none of its %jd columns for the matrix",
                    spec->path, spec->key, (intmax_t)width);
    return STATUS_OK;
}

static int mark_categorical(struct column_map *map, const struct input_spec *spec, int64_t col,
                            const struct level_order *order)
{
    struct categorical *at = map->categorical, *end = at + map->categorical_count;
    while (at < end && at->col < col)
        at++;
    if (at < end && at->col == col) {
        at->order = order ? order : at->order;
        return STATUS_OK;
    }
    if (map->categorical_count++ == MAX_CATEGORICAL) {
        map->categorical_count = 0;
        return fail(STATUS_INPUT, "%s: %s.categorical is past the limit of %d columns", spec->place,
                    spec->key, MAX_CATEGORICAL);
    }
    memmove(at + 1, at, (end - at) * sizeof *at);
    *at = (struct categorical){col, NULL, order};
    return STATUS_OK;
}

static const struct level_order *order_of(const struct input_spec *spec, const char *column)
{
    for (int i = 0; i < spec->order_count; i++)
        if (!strcmp(spec->orders[i].column, column))
            return &spec->orders[i];
    return NULL;
}

int settle_columns(struct column_map *map, const struct input_spec *spec, struct column_names names)
{
    TRY(trained_columns_take(map, spec));
    for (int i = 0; i < spec->categorical.count; i++) {
        struct column_run run;
        TRY(find_run(spec, spec->categorical.items[i], map->width, names, &run));
        for (int64_t column = run.first; column < run.first + run.count; column++) {
            if (!column_is_chosen(&map->choice, column))
                return fail(STATUS_INPUT,
                            "%s: column %s is in %s.categorical, but is no column of the matrix",
                            spec->path, file_column_text(map, column).text, spec->key);
            TRY(mark_categorical(map, spec, column_in_choice(&map->choice, column),
                                 order_of(spec, spec->categorical.items[i])));
        }
    }
    bool has_levels = json_object_get(spec->trained, "categorical");
    for (int64_t col = 0; has_levels && col < map->choice.cols; col++)
        if (trained_levels(spec, col))
            TRY(mark_categorical(map, spec, col, NULL));
    return STATUS_OK;
}
