#include "matrix/staging/reading.h"

#include "spec/input.h"

struct matrix_info *reading_label_info(struct reading *reading)
{
    if (reading->labels == LABELS_CARRIED && reading->found.matrix.carries_target)
        return &reading->found.target;
    return reading->labels == LABELS_ALONE ? &reading->found.matrix : NULL;
}

const json_t *reading_trained(const struct input_spec *spec, const char *key)
{
    const char *format = json_string_value(json_object_get(spec->trained, "format"));
    return format && !strcmp(format, input_format_names[spec->format])
               ? json_object_get(spec->trained, key)
               : NULL;
}

void reading_close(struct reading *reading)
{
    source_close(&reading->dropped);
    source_close(&reading->weights);
    source_close(&reading->target);
    source_close(&reading->rhs);
    source_close(&reading->matrix);
    column_map_free(&reading->columns);
}
