#include "matrix/staging/levels/levels.h"

#include "matrix/number.h"
#include "matrix/staging/levels/level_source.h"
#include "matrix/staging/target/label_checks.h"
#include "matrix/staging/trained_columns.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* Beside its name, a level takes a JSON string, an entry of an index and one of a model's text. */
enum { LEVEL_BYTES = 256 };
/* A view is sparse when it has at least so many columns, and so many for each entry of a row. */
enum { SPARSE_COLS = 128, SPARSE_COLS_PER_ENTRY = 6 };

static struct column_text column_of_group(const struct reading *reading, int group)
{
    const struct column_map *map = &reading->columns;
    return file_column_text(map, column_in_file(&map->choice, map->categorical[group].col));
}

int levels_add(const struct reading *reading, const struct ingest_workspace *workspace,
               struct label label, double *number)
{
    *number = class_table_add(workspace->levels, label);
    if (*number >= 0)
        return STATUS_OK;
    return fail(STATUS_INPUT,
                "%s: column %s takes the categorical columns past %d levels in all, or 2M of their "
                "names; is it categorical?",
                reading->spec.path, column_of_group(reading, label.group).text, MAX_CLASSES);
}

/* Numbers come before words, whose value is NaN. */
static int compare_levels(const void *left, const void *right, void *labels)
{
    const struct label *a = (const struct label *)labels + *(const int32_t *)left;
    const struct label *b = (const struct label *)labels + *(const int32_t *)right;
    if (a->group != b->group)
        return a->group - b->group;
    if (!isnan(a->value) != !isnan(b->value))
        return isnan(a->value) ? 1 : -1;
    if (!a->word || !b->word || islessgreater(a->value, b->value))
        return (a->value > b->value) - (a->value < b->value);
    int order = memcmp(a->word, b->word, min64(a->length, b->length));
    return order ? order : a->length - b->length;
}

static json_t *name_of(const struct label *label)
{
    char digits[NUMBER_MAX_CHARS];
    if (!label->word)
        return json_stringn(digits, number_format(digits, label->value) - digits);
    return memchr(label->word, 0, label->length) ? NULL : json_stringn(label->word, label->length);
}

/* pandas writes 7 as 7.0 in a column with gaps, and each program spells truth its own way. */
static const json_t *find_respelt(const json_t *trained, const char *name)
{
    static const char *const truths[][4] = {{"0", "false", "False", "FALSE"},
                                            {"1", "true", "True", "TRUE"}};
    for (int truth = 0; truth < 2; truth++)
        for (int i = 0; i < 4; i++)
            if ((!strcmp(name, truths[truth][0]) || !strcasecmp(name, truths[truth][1])) &&
                json_object_get(trained, truths[truth][i]))
                return json_object_get(trained, truths[truth][i]);
    char other[NUMBER_MAX_CHARS];
    int whole = (int)strspn(name, "-0123456789");
    if (!whole || whole + sizeof ".0" > sizeof other || (name[whole] && strcmp(name + whole, ".0")))
        return NULL;
    snprintf(other, sizeof other, "%.*s%s", whole, name, name[whole] ? "" : ".0");
    return json_object_get(trained, other);
}

/* Gives a level its place in its column's list, which may be a model's. */
static int place_level(struct reading *reading, const struct label *label, const json_t *index,
                       int32_t *place, bool *has_warned)
{
    json_t *name = name_of(label), *levels = reading->columns.categorical[label->group].levels;
    if (!name)
        return fail(STATUS_INPUT,
                    "%s: a level of column %s is not UTF-8 text; save the file as UTF-8",
                    reading->spec.path, column_of_group(reading, label->group).text);
    const json_t *found = json_object_get(index, json_string_value(name));
    bool is_respelt = !found && (found = find_respelt(index, json_string_value(name)));
    *place = (int32_t)json_integer_value(found);
    if (is_respelt && !*has_warned)
        job_warning("%s: in column %s, '%s' is taken for the model's level '%s'",
                    reading->spec.path, column_of_group(reading, label->group).text,
                    json_string_value(name), json_string_value(json_array_get(levels, *place)));
    *has_warned |= is_respelt;
    int status = found ? STATUS_OK
                       : fail(STATUS_INPUT,
                              "%s: column %s has the level '%.80s', which the model never saw; "
                              "remove those rows, or fit again with some of them",
                              reading->spec.path, column_of_group(reading, label->group).text,
                              json_string_value(name));
    json_decref(name);
    return status;
}

/* From names to places. */
static json_t *index_of(const json_t *levels)
{
    json_t *index = json_object();
    for (size_t i = 0; i < json_array_size(levels); i++)
        json_object_set_new(index, json_string_value(json_array_get(levels, i)),
                            json_integer((json_int_t)i));
    return index;
}

/* Puts the levels that the spec lists before the others. Takes over `found`. */
static json_t *reorder(const struct reading *reading, int group, json_t *found, bool warns)
{
    const struct level_order *order = reading->columns.categorical[group].order;
    json_t *left = index_of(found), *levels = json_array();
    for (int i = 0; i < order->count; i++) {
        const json_t *place = json_object_get(left, order->levels[i]);
        place = place ? place : find_respelt(left, order->levels[i]);
        json_t *name = place ? json_array_get(found, json_integer_value(place)) : NULL;
        if (name) {
            json_array_append(levels, name);
            json_object_del(left, json_string_value(name));
        } else if (warns) {
            job_warning("%s: no row that is fitted has the level '%.80s' in column %s",
                        reading->spec.path, order->levels[i], column_of_group(reading, group).text);
            warns = false;
        }
    }
    for (size_t i = 0; i < json_array_size(found); i++)
        if (json_object_get(left, json_string_value(json_array_get(found, i))))
            json_array_append(levels, json_array_get(found, i));
    json_decref(left);
    json_decref(found);
    return levels;
}

/* The table's slots become the order of its levels, and after those their places. With
 * `in_full`, the first column has no baseline. */
static int place_levels(struct reading *reading, struct class_table *table, bool in_full,
                        bool is_survey)
{
    struct column_map *map = &reading->columns;
    int32_t *order = table->slots, *places = order + MAX_CLASSES, at = 0;
    int status = STATUS_OK;
    for (int32_t i = 0; i < table->count; i++)
        order[i] = i;
    qsort_r(order, table->count, sizeof *order, compare_levels, table->labels);
    for (int group = 0; group < map->categorical_count && !status; group++) {
        struct categorical *column = &map->categorical[group];
        int32_t end = at;
        while (end < table->count && table->labels[order[end]].group == group)
            end++;
        column->levels = json_incref(trained_levels(&reading->spec, column->col));
        if (!column->levels) {
            column->levels = json_array();
            for (int32_t i = at; i < end; i++)
                json_array_append_new(column->levels, name_of(&table->labels[order[i]]));
            if (column->order)
                column->levels = reorder(reading, group, column->levels, !is_survey);
            if (in_full && !group)
                json_array_insert_new(column->levels, 0, json_null());
        }
        json_t *index = index_of(column->levels);
        for (bool has_warned = is_survey; at < end && !status; at++)
            status = place_level(reading, &table->labels[order[at]], index, &places[order[at]],
                                 &has_warned);
        json_decref(index);
    }
    return status;
}

static void widen(struct matrix_info *info, const struct column_map *map)
{
    for (int i = 0; i < map->categorical_count; i++) {
        int64_t marked = max64((int64_t)json_array_size(map->categorical[i].levels) - 1, 0);
        info->cols += marked - 1;
        info->max_row_nnz -= !marked;
    }
    info->cols = max64(info->cols, info->estimated);
    info->sparse = info->cols >= max64(SPARSE_COLS, SPARSE_COLS_PER_ENTRY * info->max_row_nnz);
    info->max_row_nnz = info->sparse ? info->max_row_nnz : info->cols;
    info->nnz = (int64_t)bytes_mul(info->rows, info->max_row_nnz);
    info->order = info->sparse || info->order == BY_BOTH ? BY_ROWS : info->order;
    info->is_vector = false;
    info->read_cpu_seconds += (double)info->nnz * 5e-10;
}

/* Levels that look alike are no error, since the results name each of them. */
static void warn_of_twins(const struct reading *reading, const struct ingest_workspace *workspace,
                          int group)
{
    const json_t *levels = reading->columns.categorical[group].levels;
    const char **words = (const char **)workspace->windows;
    int count = 0, pair[2] = {0, 0};
    const char *twins[2] = {0}, *spelt_before = NULL;
    double value, before = NAN;
    for (size_t i = json_is_null(json_array_get(levels, 0)); i < json_array_size(levels); i++) {
        const char *name = json_string_value(json_array_get(levels, i)), *end = name + strlen(name);
        if (number_parse(name, end, '.', &value) != end) {
            words[count++] = name;
            continue;
        }
        if (value == before && fabs(value) < 0x1p53 && !twins[0]) {
            twins[0] = spelt_before;
            twins[1] = name;
        }
        before = value;
        spelt_before = name;
    }
    find_twin_words(workspace->levels, words, count, pair);
    for (int i = 0; i < 2 && pair[0] != pair[1]; i++)
        twins[i] = words[pair[i]];
    if (twins[0])
        job_warning("%s: in column %s, '%.40s' and '%.40s' look alike, but are two levels",
                    reading->spec.path, column_of_group(reading, group).text, twins[0], twins[1]);
}

int levels_finish(struct reading *reading, struct ingest_workspace *workspace,
                  const struct stored_array *array)
{
    struct data_file *file = &workspace->spools[SPOOL_VALUES].data;
    struct class_table *table = workspace->levels;
    struct findings *found = &reading->found;
    found->needs.levels = true;
    found->level_bytes = (int64_t)table->count * LEVEL_BYTES + 4 * (int64_t)table->word_bytes;
    /* As in R, the first column's levels stand in for an intercept that the model lacks. */
    bool has_constant = !reading->spec.lacks_intercept || reading->spec.trained;
    if (!has_constant && file->file.path)
        TRY(level_file_find_constant(&reading->columns, file, array, workspace->windows,
                                     &has_constant));
    TRY(place_levels(reading, table, !has_constant, !file->file.path));
    widen(&found->matrix, &reading->columns);
    if (!file->file.path)
        return STATUS_OK;
    arena_note(workspace->arena, IN_HOST, "level names", found->level_bytes, true);
    TRY(level_source_open(reading, file, array, table->slots + MAX_CLASSES, table->count));
    if (workspace->grams[0])
        level_source_place(reading->matrix, table, workspace->grams[0]);
    for (int group = 0; group < reading->columns.categorical_count; group++)
        if (!trained_levels(&reading->spec, reading->columns.categorical[group].col))
            warn_of_twins(reading, workspace, group);
    return STATUS_OK;
}
