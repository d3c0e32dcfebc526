#include "spec/input.h"

#include "base/sizes.h"
#include "spec/document.h"
#include "spec/suggest.h"

#include <float.h>
#include <string.h>
#include <strings.h>

const char *const input_format_names[] = {"auto", "npy", "npz", "hdf5", "raw",     "csv", "libsvm",
                                          "mtx",  "ijv", "csr", "mat5", "parquet", NULL};

static const char *const generator_names[] = {"random",    "ones",    "classes",
                                              "diagonals", "poisson", NULL};

/* Who takes a key: files, or the generators, by their bits. */
enum {
    FILES = 1 << GENERATE_NONE,
    RANDOM = 1 << GENERATE_RANDOM,
    ONES = 1 << GENERATE_ONES,
    CLASSES = 1 << GENERATE_CLASSES,
    DIAGONALS = 1 << GENERATE_DIAGONALS,
    POISSON = 1 << GENERATE_POISSON,
    ALL = FILES | RANDOM | ONES | CLASSES | DIAGONALS | POISSON,
};

static const struct {
    const char *name;
    int takers;
    enum format_key bit;
} keys[] = {
    {"path", FILES, 0},
    {"format", FILES, 0},
    {"rows", ALL & ~POISSON, 0},
    {"cols", ALL & ~POISSON, 0},
    {"nnz", FILES, 0},
    {"classes", FILES | CLASSES, 0},
    {"dtype", FILES | RANDOM | ONES, 0},
    {"order", FILES, KEY_ORDER},
    {"offset", FILES, KEY_OFFSET},
    {"dataset", FILES, KEY_DATASET},
    {"index_base", FILES, KEY_INDEX_BASE},
    {"header", FILES, KEY_HEADER},
    {"skip_rows", FILES, KEY_SKIP_ROWS},
    {"delimiter", FILES, KEY_DELIMITER},
    {"decimal", FILES, KEY_DECIMAL},
    {"comments", FILES, KEY_COMMENTS},
    {"column", FILES, 0},
    {"columns", FILES, 0},
    {"ignore", FILES, 0},
    {"target", FILES, 0},
    {"weights", FILES, 0},
    {"categorical", FILES, KEY_CATEGORICAL},
    {"levels", FILES, KEY_LEVELS},
    {"missing", FILES, KEY_MISSING},
    {"indptr", FILES, 0},
    {"indices", FILES, 0},
    {"values", FILES, 0},
    {"generate", ALL, 0},
    {"seed", ALL & ~FILES, 0},
    {"density", CLASSES, 0},
    {"diagonal", RANDOM | ONES | DIAGONALS | POISSON, 0},
    {"grid", POISSON, 0},
    {"offsets", DIAGONALS, 0},
    {"permute", DIAGONALS | POISSON, 0},
};

const char *format_key_name(unsigned bits)
{
    size_t i = 0;
    while (!(keys[i].bit & bits))
        i++;
    return keys[i].name;
}

static bool check_keys(struct input_spec *input, struct field field)
{
    const char *names[COUNT_OF(keys) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        names[i] = keys[i].name;
    if (!field_keys(field, names))
        return false;
    input->generate = 1 + field_choice(field_get(field, "generate"), generator_names, -1);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct field entry = field_get(field, keys[i].name);
        input->given_keys |= field_present(entry) && !field_is_tilde(entry) ? keys[i].bit : 0;
        if (!field_present(entry) || keys[i].takers & 1 << input->generate)
            continue;
        if (input->generate)
            return field_fail(entry, "'%s' does not go with 'generate: %s'; remove it",
                              keys[i].name, generator_names[input->generate - 1]);
        return field_fail(entry, "'%s' is for a generated matrix; remove it, or set 'generate'",
                          keys[i].name);
    }
    return true;
}

static enum input_format read_format(struct field field)
{
    static const struct {
        const char *name;
        enum input_format format;
    } aliases[] = {{"tsv", FORMAT_CSV}, {"mm", FORMAT_MTX},          {"matrixmarket", FORMAT_MTX},
                   {"h5", FORMAT_HDF5}, {"svmlight", FORMAT_LIBSVM}, {"mat", FORMAT_HDF5}};
    const char *text = "";
    field_text(field, &text);
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (!strcasecmp(text, aliases[i].name))
            return aliases[i].format;
    return field_choice(field, input_format_names, FORMAT_AUTO);
}

/* One character, or its name. */
static const char *read_mark(struct field field, const char *allowed, const char *choices)
{
    static const char *const named[][2] = {{"comma", ","}, {"semicolon", ";"}, {"tab", "\t"},
                                           {"\\t", "\t"},  {"space", " "},     {"pipe", "|"},
                                           {"point", "."}};
    const char *text;
    if (!field_text(field, &text))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (!strcasecmp(text, named[i][0]))
            text = named[i][1];
    if (strlen(text) != 1 || !strchr(allowed, *text))
        field_fail(field, "%s must be %s", field.name, choices);
    return text;
}

static void read_columns(struct field field, struct column_list *list)
{
    if (field_count(field) > MAX_LISTED_COLUMNS) {
        field_fail(field, "%s lists more than %d entries; use ranges, such as 2-500", field.name,
                   MAX_LISTED_COLUMNS);
        return;
    }
    for (int i = 0; i < field_count(field); i++)
        if (field_text(field_at(field, i), &list->items[list->count]))
            list->count++;
        else
            field_fail(field, "%s must list column names or numbers", field.name);
}

static void read_level_order(struct level_order *order, struct field list)
{
    order->levels = document_keep(list.document, field_count(list) * sizeof *order->levels);
    for (int i = 0; i < field_count(list); i++)
        if (field_text(field_at(list, i), &order->levels[order->count]))
            order->count++;
        else
            field_fail(list, "%s must list levels; put one that YAML takes for null in quotes",
                       list.name);
}

static void read_levels(struct input_spec *input, struct field field)
{
    if (!field_present(field) || !field_keys(field, NULL))
        return;
    struct column_list *columns = &input->categorical;
    struct level_order *orders = document_keep(field.document, field_count(field) * sizeof *orders);
    input->orders = orders;
    for (int i = 0; i < field_count(field); i++) {
        orders[input->order_count++] = (struct level_order){.column = field_key_at(field, i)};
        read_level_order(&orders[i], field_at(field, i));
        int at = 0;
        while (at < columns->count && strcmp(columns->items[at], orders[i].column))
            at++;
        if (at == MAX_LISTED_COLUMNS)
            field_fail(field, "%s and 'categorical' list more than %d columns", field.name, at);
        else if (at == columns->count)
            columns->items[columns->count++] = orders[i].column;
    }
}

static void read_table_keys(struct input_spec *input, struct field field)
{
    bool header, comments;
    if (field_bool(field_get(field, "header"), &header))
        input->header = header ? STATED_YES : STATED_NO;
    if (field_bool(field_get(field, "comments"), &comments))
        input->comments = comments ? STATED_YES : STATED_NO;
    field_integer(field_get(field, "skip_rows"), 0, INT32_MAX, &input->skip_rows);
    input->delimiter = read_mark(field_get(field, "delimiter"),
                                 ",;\t |:", "comma, semicolon, tab, space, pipe or ':'");
    input->decimal = read_mark(field_get(field, "decimal"), ".,", "point or comma");
    struct field one = field_get(field, "column"), many = field_get(field, "columns");
    if (field_present(one) && field_present(many))
        field_fail(one, "give 'column' or 'columns', not both");
    read_columns(field_present(one) ? one : many, &input->columns);
    read_columns(field_get(field, "ignore"), &input->ignore);
    struct field target = field_get(field, "target");
    if (field_is_list(target)) {
        read_columns(target, &input->targets);
        input->target_column = input->targets.items[0];
    } else {
        field_text(target, &input->target_column);
    }
    field_text(field_get(field, "weights"), &input->weights_column);
    read_columns(field_get(field, "categorical"), &input->categorical);
    read_levels(input, field_get(field, "levels"));
    input->drop_missing = field_choice(field_get(field, "missing"), NAMES("refuse", "drop"), 0);
}

static void read_paths(struct input_spec *input, struct field field)
{
    if (!field_is_list(field)) {
        field_path(field, &input->path);
        return;
    }
    int count = field_count(field);
    const char **paths = document_keep(field.document, count * sizeof *paths);
    bool complete = count;
    for (int i = 0; complete && i < count; i++)
        complete = field_path(field_at(field, i), &paths[i]);
    if (!complete) {
        field_fail(field, "%s must list one or more paths", field.name);
        return;
    }
    input->path = paths[0];
    input->paths = paths;
    input->path_count = count;
}

/* A shape alone is planned as a binary file that does not exist yet. */
static const char *stand_in_path(const struct input_spec *input, struct field field)
{
    return document_string(field.document, "%s/(%s)%s", field.document->folder, field.name,
                           input->nnz ? ".npz" : ".npy");
}

static void read_file_keys(struct input_spec *input, struct field field)
{
    read_paths(input, field_get(field, "path"));
    input->format = read_format(field_get(field, "format"));
    field_integer(field_get(field, "nnz"), 1, (int64_t)1 << 50, &input->nnz);
    input->column_major = STATED_NO + field_choice(field_get(field, "order"), NAMES("C", "F"), -1);
    field_integer(field_get(field, "offset"), 0, (int64_t)1 << 50, &input->offset);
    field_text(field_get(field, "dataset"), &input->dataset);
    int64_t base;
    if (field_integer(field_get(field, "index_base"), 0, 1, &base))
        input->one_based = base ? STATED_YES : STATED_NO;
    read_table_keys(input, field);

    int parts = field_path(field_get(field, "indptr"), &input->indptr) +
                field_path(field_get(field, "indices"), &input->indices) +
                field_path(field_get(field, "values"), &input->values);
    if (!parts && input->format != FORMAT_CSR) {
        if (!input->path && input->rows && field.document->is_for_plan)
            input->path = stand_in_path(input, field);
        else if (!input->path)
            field_fail(field, "%s needs 'path' or 'generate'", field.name);
    } else if (parts < 3 || input->path || (input->format && input->format != FORMAT_CSR)) {
        field_fail(field, "format csr takes three paths, 'indptr', 'indices' and 'values', "
                          "in place of 'path'");
    } else {
        input->format = FORMAT_CSR;
        input->path = input->values;
    }
}

static void read_generator_keys(struct input_spec *input, struct field field)
{
    int64_t seed = 0;
    field_integer(field_get(field, "seed"), 0, INT64_MAX, &seed);
    input->seed = (uint64_t)seed;
    if (field_real(field_get(field, "density"), 0, 1, &input->density) && input->density == 0)
        field_fail(field_get(field, "density"), "%s.density must be above 0", field.name);
    input->has_diagonal =
        field_real(field_get(field, "diagonal"), -FLT_MAX, FLT_MAX, &input->diagonal);
    field_integer(field_get(field, "grid"), 1, 1290, &input->grid); /* its cube is under 2^31 */
    field_bool(field_get(field, "permute"), &input->permute);
    struct field offsets = field_get(field, "offsets");
    if (field_count(offsets) > MAX_OFFSETS)
        field_fail(offsets, "%s lists more than %d offsets", offsets.name, MAX_OFFSETS);
    input->offset_count = (int)min64(field_count(offsets), MAX_OFFSETS);
    for (int i = 0; i < input->offset_count; i++)
        field_integer(field_at(offsets, i), 1, INT32_MAX, &input->offsets[i]);
}

void input_spec_read(struct input_spec *input, struct field field)
{
    if (!field_present(field) || field_status(field))
        return;
    *input = (struct input_spec){.present = true, .key = field.name, .place = field_place(field)};
    if (!field_is_mapping(field)) {
        read_paths(input, field);
    } else if (check_keys(input, field)) {
        field_integer(field_get(field, "rows"), 1, MAX_ROWS_OF_INPUT, &input->rows);
        field_integer(field_get(field, "cols"), 1, MAX_COLS_OF_INPUT, &input->cols);
        field_integer(field_get(field, "classes"), 2, MAX_CLASSES, &input->classes);
        field_text(field_get(field, "dtype"), &input->dtype);
        if (input->generate)
            read_generator_keys(input, field);
        else
            read_file_keys(input, field);
    }
}
