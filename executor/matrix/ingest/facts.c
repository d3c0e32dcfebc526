#include "matrix/ingest/facts.h"

#include "base/json.h"
#include "base/sizes.h"
#include "base/status.h"
#include "matrix/blocks.h"
#include "spec/input.h"

#include <math.h>
#include <string.h>

enum { LABELS_AT_ONCE = 65536, ITEMS_PRINTED = 20 };

static int count_nonzeros(void *context, int64_t row, int64_t col, struct view block,
                          bool transposed)
{
    (void)row, (void)col, (void)transposed;
    int64_t count = 0, entries = block.rows * block.cols;
    if (block.type == REAL64)
        for (int64_t i = 0; i < entries; i++)
            count += ((const double *)block.data)[i] != 0;
    else
        for (int64_t i = 0; i < entries; i++)
            count += view_get(block, i, 0) != 0;
    *(int64_t *)context += count;
    return STATUS_OK;
}

/* A column with fractions is a measurement, however few its values. */
static bool has_classes(const struct source *source)
{
    if (!source || !source->info.classes || !source->ops->read_labels)
        return false;
    for (int64_t i = 0; source->class_values && i < source->info.classes; i++)
        if (source->class_values[i] != floor(source->class_values[i]))
            return false;
    return true;
}

static int add_classes(json_t *facts, const struct source *labels, char *buffer)
{
    int32_t *classes = (int32_t *)(buffer + SOURCE_BUFFER_BYTES);
    int64_t *counts = memset(classes + LABELS_AT_ONCE, 0, MAX_CLASSES * sizeof *counts);
    for (int64_t row = 0; row < labels->info.rows; row += LABELS_AT_ONCE) {
        int64_t count = min64(LABELS_AT_ONCE, labels->info.rows - row);
        TRY(source_read_labels(labels, row, count, classes, buffer));
        for (int64_t i = 0; i < count; i++)
            counts[classes[i]]++;
    }
    json_t *list = json_array();
    for (int64_t i = 0; i < labels->info.classes; i++)
        json_array_append_new(list, json_pack("{s:o, s:I}", "label",
                                              printable_text(labels->class_names[i]), "rows",
                                              (json_int_t)counts[i]));
    json_object_set_new(facts, "classes", json_integer(labels->info.classes));
    json_object_set_new(facts, "labels", list);
    return STATUS_OK;
}

int input_facts(json_t *facts, const struct input_spec *spec, const struct input *input,
                const struct source *target, struct arena *arena)
{
    const struct matrix_info *info = &input->info;
    arena_phase(arena, "inspect");
    char *buffer = arena_take(arena, IN_HOST, "blocks", BLOCKS_BUFFER_BYTES);
    TRY(arena->status);
    int64_t nnz = info->nnz;
    if (!info->sparse && !info->generated) {
        nnz = 0;
        TRY(source_visit_blocks(input->source, count_nonzeros, &nnz, buffer));
    }
    if (target && !info->generated)
        TRY(source_visit_blocks(target, count_nonzeros, &(int64_t){0}, buffer));
    if (spec->path)
        json_object_set_new(facts, "path", printable_text(spec->path));
    json_object_update_new(
        facts, json_pack("{s:s, s:I, s:I, s:s, s:b, s:I}", "format",
                         info->generated ? "generated" : input_format_names[input->format], "rows",
                         (json_int_t)info->rows, "cols", (json_int_t)info->cols, "dtype",
                         element_name(info->type), "sparse", info->sparse, "nnz", (json_int_t)nnz));
    if (info->sparse)
        json_object_set_new(facts, "max_row_nnz", json_integer(info->max_row_nnz));
    json_object_set_new(facts, "target", json_boolean(target));
    if (input->source->columns)
        column_map_describe(input->source->columns, facts);
    const struct source *labels = target ? target : input->source;
    return has_classes(labels) ? add_classes(facts, labels, buffer) : STATUS_OK;
}

/* Of labels with their counts, or of columns. */
static void print_list(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list) && i < ITEMS_PRINTED; i++) {
        const json_t *item = json_array_get(list, i), *label = json_object_get(item, "label");
        printf("%s%s", i ? ", " : "", json_string_value(label ? label : item));
        if (label)
            printf(" (%jd)", (intmax_t)json_integer_at(item, "rows"));
    }
    fputs(json_array_size(list) > ITEMS_PRINTED ? ", ..." : "", stdout);
}

static void print_value(const json_t *value)
{
    if (json_is_string(value))
        fputs(json_string_value(value), stdout);
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "yes" : "no", stdout);
    else if (json_is_array(value))
        print_list(value);
    else
        json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(4));
}

void facts_print_line(const json_t *facts)
{
    static const char *const parts[][2] = {{"rows", ""},
                                           {"cols", " x "},
                                           {"format", " "},
                                           {"first_line", " from line "},
                                           {"index_base", ", indices from "},
                                           {"columns", "; columns "},
                                           {"categorical", "; categorical "},
                                           {"target_column", "; target "},
                                           {"weights_column", "; weights "},
                                           {"dropped_rows", "; incomplete rows dropped "},
                                           {"left_out", "; left out "}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (json_object_get(facts, parts[i][0])) {
            fputs(parts[i][1], stdout);
            print_value(json_object_get(facts, parts[i][0]));
        }
    putchar('\n');
}

void facts_print(json_t *facts, int indent)
{
    const char *key;
    json_t *value;
    json_object_foreach(facts, key, value)
    {
        if (json_is_object(value)) {
            printf("%s:\n", key);
            facts_print(value, indent + 2);
            continue;
        }
        printf("%*s%-16s ", indent, "", key);
        print_value(value);
        putchar('\n');
    }
}
