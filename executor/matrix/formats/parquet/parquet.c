#include "matrix/formats/parquet/parquet.h"

#include "matrix/formats/text/word_source.h"
#include "matrix/staging/column_choice.h"
#include "matrix/staging/files/parts.h"
#include "matrix/staging/reader_program.h"

#include <strings.h>

#define READER_BYTES (64 * MIB) /* its code and its libraries' */

struct parquet {
    struct reading *reading;
    struct ingest_workspace *workspace;
    json_t *request; /* helper/main.cpp lists its keys, and those of the answers */
    json_t *table;   /* the answer that describes it */
    json_t *copied;
    struct spool values;
};

static int64_t count_in(const json_t *answer, const char *key)
{
    return json_integer_value(json_object_get(answer, key));
}

static const char *column_fact(const struct parquet *self, int64_t column, const char *key)
{
    const json_t *facts = json_array_get(json_object_get(self->table, "columns"), column);
    const char *text = json_string_value(json_object_get(facts, key));
    return text ? text : "";
}

static bool column_holds(const struct parquet *self, int64_t column, const char *kind)
{
    return !strcmp(column_fact(self, column, "kind"), kind);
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
    TRY(choose_columns(choice, spec, map->width, (struct column_names){self, find_name}));
    /* pandas stores its index after the other columns. */
    int64_t index_count = spec->columns.count ? 0 : count_in(self->table, "index_columns");
    if (index_count)
        leave_out_columns(choice, (struct column_run){map->width - index_count, index_count});
    for (int64_t at = 0; at < map->width; at++) {
        column_map_add_name(map, column_fact(self, at, "name"));
        if (spec->guess_target && choice->target < 0 && choice->cols > 1 &&
            self->reading->labels == LABELS_CARRIED && column_holds(self, at, "words") &&
            column_is_chosen(choice, at)) {
            choice->target = at;
            leave_out_columns(choice, (struct column_run){at, 1});
        }
    }
    return STATUS_OK;
}

static int check_kind(const struct parquet *self, int64_t column, bool is_label)
{
    const struct reading *reading = self->reading;
    if (!column_holds(self, column, "other") && (is_label || !column_holds(self, column, "words")))
        return STATUS_OK;
    return fail(STATUS_INPUT, "%s: column %s is of type %.80s, not a number; put it in %s.ignore%s",
                reading->spec.path, file_column_text(&reading->columns, column).text,
                column_fact(self, column, "type"), reading->spec.key,
                column_holds(self, column, "words") ? ", or if it holds labels make it the target"
                                                    : "");
}

/* Lists the columns in the request, and gives the array that they make. */
static int request_columns(struct parquet *self, const struct column_choice *choice, bool is_label,
                           struct stored_array *array)
{
    json_t *columns = json_array();
    json_object_set_new(self->request, "columns", columns);
    bool single = true, words = false;
    for (int64_t col = 0; col < choice->cols; col++) {
        int64_t column = column_in_file(choice, col);
        TRY(check_kind(self, column, is_label && choice->cols == 1));
        single &= column_holds(self, column, "single");
        words |= column_holds(self, column, "words");
        json_array_append_new(columns, json_integer(column));
    }
    *array = (struct stored_array){dtype_of(element_of(false, !single || words)),
                                   count_in(self->table, "rows"), choice->cols, .by_columns = true,
                                   .is_vector = choice->cols == 1};
    json_object_set_new(self->request, "single", json_boolean(single && !words));
    json_object_set_new(self->request, "rows", json_integer(array->rows));
    return STATUS_OK;
}

static int copy_columns(struct parquet *self, const struct stored_array *array,
                        struct source **source)
{
    struct data_file *file = &self->values.data;
    TRY(workspace_spool(self->workspace, SPOOL_VALUES, &self->values));
    json_object_set_new(self->request, "to", json_string(handle_path_of(&file->file).text));
    TRY(ask(self, &self->copied));
    TRY(reader_program_adopt(file, stored_bytes(array), count_in(self->copied, "byte_sum"),
                             self->workspace));
    TRY(dense_file_open(source, file, array, self->reading->spec.path));
    json_t *words = json_object_get(self->copied, "words");
    return json_array_size(words) ? word_source_of_numbers(source, words) : STATUS_OK;
}

static int read_columns(struct parquet *self, const struct column_choice *choice, bool is_label,
                        struct matrix_info *info, struct source **source)
{
    struct findings *found = &self->reading->found;
    struct stored_array array;
    TRY(request_columns(self, choice, is_label, &array));
    *info = stored_info(&array);
    info->estimated = json_is_true(json_object_get(self->table, "estimated"));
    found->needs.kept_scratch = bytes_add(found->needs.kept_scratch, stored_bytes(&array));
    found->matrix.parse_bytes = found->needs.kept_scratch;
    if (workspace_writes(self->workspace) && info->nnz)
        return copy_columns(self, &array, source);
    /* Of a small table, the survey goes on to read all the labels. */
    if (!is_label || choice->cols != 1 ||
        (!info->estimated && found->needs.kept_scratch <= SURVEY_BYTES / 2))
        return STATUS_OK;
    TRY(ask(self, &self->copied));
    info->classes = max64(2, count_in(self->copied, "classes"));
    info->estimated = true;
    found->word_bytes = count_in(self->copied, "word_bytes");
    return STATUS_OK;
}

static int read_table(struct parquet *self)
{
    struct reading *reading = self->reading;
    struct findings *found = &reading->found;
    const struct column_choice *choice = &reading->columns.choice;
    TRY(describe(self));
    TRY(pick_columns(self));
    found->needs.window_bytes = 1;
    found->needs.library_bytes = bytes_add(READER_BYTES, count_in(self->table, "buffer_bytes"));
    TRY(read_columns(self, choice, reading->labels == LABELS_ALONE, &found->matrix,
                     &reading->matrix));
    for (int64_t col = 0; reading->matrix && col < choice->cols; col++) {
        const char *name = column_fact(self, column_in_file(choice, col), "name");
        name_checksums_add(&reading->matrix->column_names, name, strlen(name), col);
    }
    found->matrix.carries_target = choice->target >= 0;
    if (!found->matrix.carries_target)
        return STATUS_OK;
    return read_columns(self, &(struct column_choice){1, -1, 1, {{choice->target, 1}}},
                        reading->labels, &found->target, &reading->target);
}

int read_parquet(struct reading *reading, struct ingest_workspace *workspace)
{
    struct parquet self = {reading, workspace, .request = NULL};
    int status = read_table(&self);
    data_file_close(&self.values.data);
    json_decref(self.request);
    json_decref(self.table);
    json_decref(self.copied);
    return status;
}
