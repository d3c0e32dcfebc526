/* What was read, as JSON for the report and for a model. */
#include "matrix/ingest/inputs.h"
#include "matrix/ingest/probe.h"
#include "matrix/staging/trained_columns.h"
#include "spec/input.h"

#include <string.h>

static json_t *describe(const struct reading *reading)
{
    const struct matrix_info *info = &reading->found.matrix;
    const struct reading_notes *notes = &reading->notes;
    json_t *facts = json_pack("{s:s, s:I, s:I}", "format", input_format_names[reading->spec.format],
                              "rows", (json_int_t)info->rows, "cols", (json_int_t)info->cols);
    if (notes->header_line)
        json_object_set_new(facts, "header_line", json_integer(notes->header_line));
    if (notes->first_line)
        json_object_set_new(facts, "first_line", json_integer(notes->first_line));
    if (reading->spec.drop_missing)
        json_object_set_new(facts, "dropped_rows", json_integer(notes->dropped_rows));
    if (notes->one_based)
        json_object_set_new(facts, "index_base", json_integer(notes->one_based == STATED_YES));
    column_map_describe(&reading->columns, facts);
    return facts;
}

json_t *inputs_describe(const struct inputs *inputs)
{
    const struct readings *all = inputs->probed;
    json_t *each = json_object();
    for (const struct reading *reading = all->each; reading < all->each + READINGS; reading++) {
        const char *key = reading->spec.key;
        if (reading->spec.present && !reading->spec.generate)
            json_object_set_new(each, strchr(key, '.') ? strchr(key, '.') + 1 : key,
                                describe(reading));
    }
    return each;
}

json_t *inputs_describe_training(const struct inputs *inputs)
{
    const struct reading *reading = &((const struct readings *)inputs->probed)->matrix;
    const struct input_spec *spec = &reading->spec;
    json_t *input = json_pack("{s:s, s:s*}", "format", input_format_names[spec->format], "decimal",
                              spec->decimal);
    if (reading->notes.one_based)
        json_object_set_new(input, "index_base",
                            json_integer(reading->notes.one_based == STATED_YES));
    if (spec->header && spec->given_keys & KEY_HEADER)
        json_object_set_new(input, "header", json_boolean(spec->header == STATED_YES));
    trained_columns_describe(&reading->columns, input);
    return input;
}
