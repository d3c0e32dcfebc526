#include "matrix/staging/trained_columns.h"

#include "base/json.h"
#include "base/sizes.h"
#include "base/status.h"

/* From each name to its column; to -1 for one that comes twice. */
static json_t *index_names(const struct column_map *map)
{
    json_t *index = json_object();
    for (size_t column = 0; column < json_array_size(map->names); column++) {
        const char *name = file_column_name(map, (int64_t)column);
        if (name)
            json_object_set_new(
                index, name, json_integer(json_object_get(index, name) ? -1 : (json_int_t)column));
    }
    return index;
}

static int64_t look_up(const json_t *index, const char *name)
{
    const json_t *column = name ? json_object_get(index, name) : NULL;
    return column ? json_integer_value(column) : -1;
}

/* As "columns" when each chosen one has a name of its own, or else as "some_columns", with nulls.
 */
static void describe_names(const struct column_map *map, json_t *input)
{
    json_t *index = index_names(map), *names = json_array();
    int64_t named = 0;
    for (int64_t col = 0; col < min64(map->choice.cols, (int64_t)json_array_size(map->names));
         col++) {
        const char *name = file_column_name(map, column_in_file(&map->choice, col));
        json_t *own = look_up(index, name) < 0 ? NULL : json_string(name);
        named += own != NULL;
        json_array_append_new(names, own ? own : json_null());
    }
    if (named)
        json_object_set(input, named == map->choice.cols ? "columns" : "some_columns", names);
    json_decref(names);
    json_decref(index);
}

void trained_columns_describe(const struct column_map *map, json_t *input)
{
    if (!map->width)
        return;
    json_t *positions = json_array(), *categorical = json_array();
    for (int i = 0; i < map->choice.run_count; i++) {
        struct column_run run = map->choice.runs[i];
        json_array_append_new(positions, json_pack("[I, I]", (json_int_t)run.first + 1,
                                                   (json_int_t)run.first + run.count));
    }
    for (int i = 0; i < map->categorical_count; i++)
        json_array_append_new(categorical, json_pack("{s:I, s:O}", "column",
                                                     (json_int_t)map->categorical[i].col + 1,
                                                     "levels", map->categorical[i].levels));
    json_object_update_new(input, json_pack("{s:I, s:o, s:O*}", "width", (json_int_t)map->width,
                                            "positions", positions, "categorical",
                                            map->categorical_count ? categorical : NULL));
    json_decref(categorical);
    describe_names(map, input);
}

/* False for columns that the choice or the map has a use for already, or past the limit of runs. */
static bool append(struct column_choice *choice, const struct column_map *map, int64_t column)
{
    if (column < 0 || column >= map->width || column == choice->target ||
        column_is_chosen(choice, column) || column_is_chosen(&map->rhs, column))
        return false;
    struct column_run *last = choice->runs + (choice->run_count ? choice->run_count - 1 : 0);
    if (choice->run_count && last->first + last->count == column)
        last->count++;
    else if (choice->run_count < MAX_COLUMN_RUNS - 2)
        choice->runs[choice->run_count++] = (struct column_run){column, 1};
    else
        return false;
    choice->cols++;
    return true;
}

static void take_positions(struct column_map *map, const json_t *positions)
{
    struct column_choice choice = {.target = map->choice.target};
    for (size_t i = 0; i < json_array_size(positions); i++) {
        json_int_t first, last;
        if (json_unpack(json_array_get(positions, i), "[I, I]", &first, &last))
            return;
        for (; first <= last; first++)
            if (first < 1 || !append(&choice, map, first - 1))
                return;
    }
    map->choice = choice.cols ? choice : map->choice;
}

/* Renamed columns go by position, as long as no name that stayed has moved. */
static int take_names(struct column_map *map, const struct input_spec *spec, const json_t *names,
                      const json_t *index)
{
    struct column_choice choice = {.target = map->choice.target};
    bool in_place = map->choice.cols == (int64_t)json_array_size(names);
    const char *lacking = NULL;
    for (size_t col = 0; col < json_array_size(names); col++) {
        const char *name = json_string_value(json_array_get(names, col));
        int64_t column = look_up(index, name);
        if (!append(&choice, map, column) && !lacking)
            lacking = name ? name : "";
        in_place = in_place && (column < 0 || column == column_in_file(&map->choice, (int64_t)col));
    }
    if (lacking && !in_place)
        return fail(
            STATUS_INPUT,
            "%s: has no single column '%s' for the model's feature of that name; rename it, "
            "or list the features in %s.columns in the order of training",
            spec->path, lacking, spec->key);
    map->choice = lacking ? map->choice : choice;
    return STATUS_OK;
}

static int check_none_moved(const struct column_map *map, const struct input_spec *spec)
{
    const json_t *names = json_object_get(spec->trained, "some_columns");
    json_t *index = index_names(map);
    const char *moved = NULL;
    for (int64_t col = 0; !moved && col < min64(map->choice.cols, (int64_t)json_array_size(names));
         col++) {
        const char *name = json_string_value(json_array_get(names, col));
        int64_t column = look_up(index, name);
        moved = column >= 0 && column != column_in_file(&map->choice, col) ? name : NULL;
    }
    json_decref(index);
    if (moved)
        return fail(STATUS_INPUT,
                    "%s: the column '%s' has moved, and not all the model's features have names to "
                    "match by; list them in %s.columns in the order of training",
                    spec->path, moved, spec->key);
    return STATUS_OK;
}

int trained_columns_take(struct column_map *map, const struct input_spec *spec)
{
    const json_t *names = json_object_get(spec->trained, "columns");
    if (spec->columns.count)
        return STATUS_OK;
    if (map->names && json_array_size(names)) {
        json_t *index = index_names(map);
        int status = take_names(map, spec, names, index);
        json_decref(index);
        return status;
    }
    if (!spec->ignore.count && map->width == json_integer_at(spec->trained, "width"))
        take_positions(map, json_object_get(spec->trained, "positions"));
    return check_none_moved(map, spec);
}

json_t *trained_levels(const struct input_spec *spec, int64_t col)
{
    const json_t *all = json_object_get(spec->trained, "categorical");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *each = json_array_get(all, i);
        json_t *levels = json_object_get(each, "levels");
        if (json_integer_at(each, "column") == col + 1 && json_array_size(levels))
            return levels;
    }
    return NULL;
}
