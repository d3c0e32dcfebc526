#include "matrix/ingest/facts.h"

#include "base/sizes.h"
#include "base/status.h"
#include "matrix/blocks.h"
#include "spec/input.h"

#include <math.h>
#include <string.h>

enum { LABELS_AT_ONCE = 65536, CLASSES_PRINTED = 20 };

/* Bytes that are not UTF-8 become '?'. */
static json_t *text_value(const char *text)
{
    json_t *value = json_string(text);
    char plain[256] = "";
    for (size_t i = 0; !value && text[i] && i + 1 < sizeof plain; i++)
        plain[i] = (unsigned char)text[i] < 128 ? text[i] : '?';
    return value ? value : json_string(plain);
}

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
        json_array_append_new(list,
                              json_pack("{s:o, s:I}", "label", text_value(labels->class_names[i]),
                                        "rows", (json_int_t)counts[i]));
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
        json_object_set_new(facts, "path", text_value(spec->path));
    json_object_update_new(
        facts, json_pack("{s:s, s:I, s:I, s:s, s:b, s:I}", "format",
                         info->generated ? "generated" : input_format_names[input->format], "rows",
                         (json_int_t)info->rows, "cols", (json_int_t)info->cols, "dtype",
                         element_name(info->type), "sparse", info->sparse, "nnz", (json_int_t)nnz));
    if (info->sparse)
        json_object_set_new(facts, "max_row_nnz", json_integer(info->max_row_nnz));
    json_object_set_new(facts, "target", json_boolean(target));
    const struct source *labels = target ? target : input->source;
    return has_classes(labels) ? add_classes(facts, labels, buffer) : STATUS_OK;
}

/* A file's text must not drive the terminal. */
static void print_text(const char *text)
{
    for (; *text; text++)
        putchar((unsigned char)*text < ' ' || *text == 0x7f ? '?' : *text);
}

static void print_labels(const json_t *labels)
{
    for (size_t i = 0; i < json_array_size(labels) && i < CLASSES_PRINTED; i++) {
        const json_t *label = json_array_get(labels, i);
        fputs(i ? ", " : "", stdout);
        print_text(json_string_value(json_object_get(label, "label")));
        printf(" (%jd)", (intmax_t)json_integer_value(json_object_get(label, "rows")));
    }
    fputs(json_array_size(labels) > CLASSES_PRINTED ? ", ..." : "", stdout);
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
        if (json_is_string(value))
            print_text(json_string_value(value));
        else if (json_is_boolean(value))
            fputs(json_is_true(value) ? "yes" : "no", stdout);
        else if (json_is_array(value))
            print_labels(value);
        else
            json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(4));
        putchar('\n');
    }
}
