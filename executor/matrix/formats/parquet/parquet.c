#include "matrix/formats/parquet/parquet.h"

#include "base/json.h"
#include "matrix/formats/text/word_source.h"
#include "matrix/number.h"
#include "matrix/staging/column_choice.h"
#include "matrix/staging/files/parts.h"
#include "matrix/staging/levels/levels.h"
#include "matrix/staging/reader_program.h"
#include "matrix/staging/summing.h"

#include <math.h>
#include <strings.h>

#define READER_BYTES (43 * MIB) /* its code and its libraries' */
#define LABEL_BYTES (5 * MIB)   /* its table of labels, when full */

struct parquet {
    struct reading *reading;
    struct ingest_workspace *workspace;
    json_t *request; /* helper/main.cpp lists its keys, and those of the answers */
    json_t *table;   /* the answer that describes it */
    json_t *copied;
    struct spool *values;
    int64_t rows; /* without those that are dropped */
};

static const char *column_fact(const struct parquet *self, int64_t column, const char *key)
{
    return json_text_at(json_array_get(json_object_get(self->table, "columns"), column), key);
}

static bool column_holds(const struct parquet *self, int64_t column, const char *kind)
{
    return !strcmp(column_fact(self, column, "kind"), kind);
}

/* What the reader takes beside its columns: a footer, and a bit for each row that it may drop. */
static int64_t fixed_bytes(const struct parquet *self)
{
    return (int64_t)READER_BYTES + json_integer_at(self->table, "footer_bytes") +
           (self->reading->spec.drop_missing ? json_integer_at(self->table, "part_rows") / 8 : 0);
}

/* A list of parts may be too long for a command line. */
static int ask(struct parquet *self, json_t **answer)
{
    const struct input_spec *spec = &self->reading->spec;
    struct file file;
    json_decref(*answer);
    *answer = NULL;
    TRY(scratch_file_open(&file, NULL));
    struct handle_path path = handle_path_of(&file);
    const char *argv[] = {NULL, path.text, NULL};
    int status = json_dumpfd(self->request, file.cached_fd, JSON_COMPACT)
                     ? fail_errno(STATUS_SYSTEM, "%s: cannot list its parts", spec->path)
                     : reader_program_ask(answer, spec, "matfit-parquet", "Parquet", argv,
                                          self->workspace->surveying ? SECONDS_TO_DESCRIBE
                                                                     : SECONDS_TO_COPY);
    file_close(&file);
    return status;
}

static int describe(struct parquet *self)
{
    const struct input_spec *spec = &self->reading->spec;
    struct parts parts;
    json_t *files = json_array();
    self->request = json_pack("{s:o, s:b}", "files", files, "sample", self->workspace->surveying);
    int status = parts_of_input(&parts, spec);
    if (parts.partitioned)
        json_object_set_new(self->request, "root", json_string(spec->path));
    for (int i = 0; i < parts.count && !status; i++)
        if (json_array_append_new(
                files, json_pack("[s, I]", parts.items[i].path, (json_int_t)parts.items[i].bytes)))
            status = fail(STATUS_INPUT, "%s: its path is not UTF-8", parts.items[i].path);
    parts_free(&parts);
    return status ? status : ask(self, &self->table);
}

static int find_name(const void *context, const char *name, int64_t *column)
{
    const struct parquet *self = context;
    const struct reading *reading = self->reading;
    *column = -1;
    for (int loosely = 0; loosely < 2 && *column < 0; loosely++)
        for (int64_t at = 0; at < reading->columns.width; at++) {
            if ((loosely ? strcasecmp : strcmp)(column_fact(self, at, "name"), name))
                continue;
            if (*column >= 0)
                return fail(STATUS_INPUT,
                            "%s: columns %jd and %jd are both named '%s'; give the number in %s",
                            reading->spec.path, (intmax_t)*column + 1, (intmax_t)at + 1, name,
                            reading->spec.key);
            *column = at;
        }
    return STATUS_OK;
}

static int pick_columns(struct parquet *self)
{
    const struct input_spec *spec = &self->reading->spec;
    struct column_map *map = &self->reading->columns;
    struct column_choice *choice = &map->choice;
    map->width = (int64_t)json_array_size(json_object_get(self->table, "columns"));
    struct column_names names = {self, find_name};
    for (int64_t at = 0; at < map->width; at++)
        column_map_add_name(map, column_fact(self, at, "name"));
    TRY(choose_columns(map, spec, names));
    /* pandas stores its index after the other columns. */
    int64_t index_count = spec->columns.count ? 0 : json_integer_at(self->table, "index_columns");
    if (index_count)
        leave_out_columns(
            choice, (struct column_run){
                        json_integer_at(self->table, "stored_columns") - index_count, index_count});
    bool guesses =
        spec->guess_target && self->reading->labels == LABELS_CARRIED && !spec->categorical.count;
    for (int64_t at = 0; guesses && at < map->width; at++)
        if (choice->target < 0 && choice->cols > 1 && column_holds(self, at, "words") &&
            column_is_chosen(choice, at)) {
            choice->target = at;
            leave_out_columns(choice, (struct column_run){at, 1});
        }
    return settle_columns(map, spec, names);
}

static int check_kind(const struct parquet *self, int64_t column, bool is_label)
{
    const struct reading *reading = self->reading;
    if (!column_holds(self, column, "other") && (is_label || !column_holds(self, column, "words")))
        return STATUS_OK;
    return fail(STATUS_INPUT, "%s: column %s is of type %.80s, not a number; put it in %s.ignore%s",
                reading->spec.path, file_column_text(&reading->columns, column).text,
                column_fact(self, column, "type"), reading->spec.key,
                column_holds(self, column, "words")
                    ? " or categorical, or if it holds labels make it the target"
                    : "");
}

/* Lists the columns in the request, and gives the array that they make. The first `groups` of the
 * map's categorical columns are among them. */
static int request_columns(struct parquet *self, const struct column_choice *choice, bool is_label,
                           int groups, struct stored_array *array)
{
    const struct categorical *next = self->reading->columns.categorical, *end = next + groups;
    json_t *columns = json_array(), *levels = json_array();
    json_object_set_new(self->request, "columns", columns);
    json_object_set_new(self->request, "levels", levels);
    bool single = !groups;
    for (int64_t col = 0; col < choice->cols; col++) {
        int64_t column = column_in_file(choice, col);
        bool has_levels = next < end && next->col == col;
        TRY(check_kind(self, column, has_levels || (is_label && choice->cols == 1)));
        single &= column_holds(self, column, "single");
        json_array_append_new(columns, json_integer(column));
        if (has_levels)
            json_array_append_new(levels, json_integer(column));
        next += has_levels;
    }
    *array = (struct stored_array){dtype_of(element_of(false, !single)), self->rows, choice->cols,
                                   .by_columns = true, .is_vector = choice->cols == 1};
    json_object_set_new(self->request, "single", json_boolean(single));
    json_object_set_new(self->request, "rows", json_integer(array->rows));
    return STATUS_OK;
}

static int ask_team(struct parquet *self)
{
    json_object_set_new(self->request, "threads",
                        json_integer(program_threads(self->workspace->cores)));
    json_object_set(self->request, "column_bytes", json_object_get(self->table, "column_bytes"));
    return ask(self, &self->copied);
}

/* Has the helper copy what the request names into a new scratch file. */
static int fill_scratch(struct parquet *self, enum spool_name name)
{
    TRY(workspace_spool(self->workspace, name, &self->values));
    struct data_file *file = &self->values->data;
    if (file->is_hollow)
        return STATUS_OK;
    json_object_set_new(self->request, "to",
                        json_pack("[s, s, o]", handle_path_of(&file->file).text,
                                  handle_path_of(data_file_lend(file)).text,
                                  printable_text(file->file.path)));
    return ask_team(self);
}

static void list_columns(json_t *list, const struct column_choice *choice)
{
    for (int64_t col = 0; col < choice->cols; col++)
        json_array_append_new(list, json_integer(column_in_file(choice, col)));
    if (choice->target >= 0)
        json_array_append_new(list, json_integer(choice->target));
}

/* In the order of a Gram matrix's row. */
static json_t *used_columns(const struct column_map *map)
{
    json_t *columns = json_array();
    list_columns(columns, &map->choice);
    list_columns(columns, &map->rhs);
    return columns;
}

/* The later requests pass over the rows that this one lists. */
static int find_incomplete_rows(struct parquet *self)
{
    struct reading *reading = self->reading;
    json_object_set_new(self->request, "check", used_columns(&reading->columns));
    TRY(fill_scratch(self, SPOOL_STARTS));
    json_object_del(self->request, "check");
    struct stored_array numbers = {dtype_of(REAL64), json_integer_at(self->copied, "dropped"), 1,
                                   .is_vector = true};
    reading->notes.dropped_rows = numbers.rows;
    reading->found.needs.kept_scratch = stored_bytes(&numbers);
    self->rows -= numbers.rows;
    if (!numbers.rows)
        return STATUS_OK;
    json_object_set(self->request, "dropped", json_object_get(self->request, "to"));
    json_object_set_new(self->request, "dropped_count", json_integer(numbers.rows));
    return dense_file_open(&reading->dropped, &self->values->data, &numbers, reading->spec.path);
}

static int exchange_gram(struct parquet *self, const struct file *file)
{
    struct gram *gram = self->workspace->grams[0];
    uint64_t bytes = gram_bytes(gram->capacity);
    json_object_set_new(self->request, "sum", used_columns(&self->reading->columns));
    json_object_set_new(self->request, "gram", json_string(handle_path_of(file).text));
    int64_t room = (int64_t)summing_program_bytes(&self->workspace->needs, self->workspace->cores);
    json_object_set_new(self->request, "row_bytes", json_integer(room - fixed_bytes(self)));
    TRY(file_write(file, gram, bytes, 0));
    TRY(ask_team(self));
    return file_read(file, gram, bytes, 0);
}

static int sum_rows(struct parquet *self)
{
    const struct column_map *map = &self->reading->columns;
    struct stored_array array;
    struct file file;
    TRY(summing_start(self->reading, self->workspace));
    TRY(request_columns(self, &map->rhs, false, 0, &array));
    if (map->choice.target >= 0)
        TRY(check_kind(self, map->choice.target, false));
    TRY(request_columns(self, &map->choice, false, map->categorical_count, &array));
    TRY(scratch_file_open(&file, NULL));
    int status = exchange_gram(self, &file);
    file_close(&file);
    return status ? status : summing_finish(self->workspace);
}

/* A guess, which the reader does not go past. */
static uint64_t bytes_for_rows(const struct parquet *self)
{
    json_t *columns = used_columns(&self->reading->columns);
    int64_t bytes = fixed_bytes(self);
    for (size_t i = 0; i < json_array_size(columns); i++)
        bytes += json_integer_at(json_array_get(json_object_get(self->table, "columns"),
                                                json_integer_value(json_array_get(columns, i))),
                                 "open_bytes");
    json_decref(columns);
    return bytes;
}

/* Adds the helper's levels in its order, so that they keep their numbers. */
static int adopt_levels(struct parquet *self, const struct stored_array *array)
{
    const json_t *levels = json_object_get(self->copied, "levels");
    for (size_t i = 0; i < json_array_size(levels); i++) {
        const json_t *pair = json_array_get(levels, i), *name = json_array_get(pair, 1);
        struct label level = {json_number_value(name), json_string_value(name),
                              (int32_t)json_string_length(name), NO_TRUTH,
                              (int16_t)json_integer_value(json_array_get(pair, 0))};
        if (level.word && number_parse(level.word, level.word + level.length, '.', &level.value) !=
                              level.word + level.length)
            level.value = NAN;
        if (json_is_null(name))
            return fail(STATUS_INPUT, "%s: a level is not UTF-8 text", self->reading->spec.path);
        TRY(levels_add(self->reading, self->workspace, level, &(double){0}));
    }
    return levels_finish(self->reading, self->workspace, array);
}

static int read_columns(struct parquet *self, const struct column_choice *choice, bool is_label,
                        struct matrix_info *info, struct source **source)
{
    struct reading *reading = self->reading;
    struct findings *found = &reading->found;
    struct stored_array array;
    int groups = info == &found->matrix ? reading->columns.categorical_count : 0;
    bool writes = workspace_writes(self->workspace);
    TRY(request_columns(self, choice, is_label, groups, &array));
    *info = stored_info(&array);
    info->estimated =
        json_is_true(json_object_get(self->table, "estimated")) ||
        (!writes && (reading->spec.drop_missing || reading->columns.categorical_count));
    found->needs.kept_scratch = bytes_add(found->needs.kept_scratch, stored_bytes(&array));
    found->matrix.parse_bytes = found->needs.kept_scratch;
    if (!info->nnz)
        return STATUS_OK;
    if (groups) {
        TRY(writes ? fill_scratch(self, SPOOL_VALUES) : ask(self, &self->copied));
        return adopt_levels(self, &array);
    }
    if (writes) {
        TRY(fill_scratch(self, SPOOL_VALUES));
        TRY(dense_file_open(source, &self->values->data, &array, reading->spec.path));
        json_t *words = json_object_get(self->copied, "words");
        return json_array_size(words) ? word_source_of_numbers(source, words) : STATUS_OK;
    }
    /* Of a small table, the survey goes on to read all the labels. */
    if (!is_label || choice->cols != 1 ||
        (!info->estimated && found->needs.kept_scratch <= SURVEY_BYTES / 2))
        return STATUS_OK;
    json_object_set(self->request, "levels", json_object_get(self->request, "columns"));
    TRY(ask(self, &self->copied));
    info->classes = max64(2, json_array_size(json_object_get(self->copied, "levels")));
    info->estimated = true;
    found->word_bytes = json_integer_at(self->copied, "word_bytes");
    return STATUS_OK;
}

static int read_table(struct parquet *self)
{
    struct reading *reading = self->reading;
    struct findings *found = &reading->found;
    const struct column_choice *choice = &reading->columns.choice;
    TRY(describe(self));
    TRY(pick_columns(self));
    self->rows = json_integer_at(self->table, "rows");
    found->needs.window_bytes = 1;
    found->needs.library_bytes =
        bytes_add(fixed_bytes(self) + LABEL_BYTES, json_integer_at(self->table, "column_bytes"));
    found->needs.row_bytes = choice->cols < GRAM_MOST_WIDTH ? bytes_for_rows(self) : 0;
    if (reading->spec.drop_missing && workspace_writes(self->workspace))
        TRY(find_incomplete_rows(self));
    if (self->workspace->grams[0])
        TRY(sum_rows(self));
    TRY(read_columns(self, choice, reading->labels == LABELS_ALONE, &found->matrix,
                     &reading->matrix));
    found->rows_known =
        !json_is_true(json_object_get(self->table, "estimated")) && !reading->spec.drop_missing;
    for (int64_t col = 0; reading->matrix && col < choice->cols; col++) {
        const char *name = column_fact(self, column_in_file(choice, col), "name");
        name_checksums_add(&reading->matrix->column_names, name, strlen(name), col);
    }
    found->matrix.carries_target = choice->target >= 0;
    if (found->matrix.carries_target)
        TRY(read_columns(self, &(struct column_choice){1, -1, 1, {{choice->target, 1}}},
                         reading->labels, &found->target, &reading->target));
    if (!reading->columns.rhs.cols)
        return STATUS_OK;
    struct matrix_info rhs;
    TRY(read_columns(self, &reading->columns.rhs, false, &rhs, &reading->rhs));
    return split_rhs(reading, rhs);
}

int read_parquet(struct reading *reading, struct ingest_workspace *workspace)
{
    struct parquet self = {reading, workspace, .request = NULL};
    int status = read_table(&self);
    json_decref(self.request);
    json_decref(self.table);
    json_decref(self.copied);
    return status;
}
