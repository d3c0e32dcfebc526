#include "matrix/staging/reading.h"

struct matrix_info *reading_label_info(struct reading *reading)
{
    if (reading->labels == LABELS_CARRIED && reading->found.matrix.carries_target)
        return &reading->found.target;
    return reading->labels == LABELS_ALONE ? &reading->found.matrix : NULL;
}

void reading_close(struct reading *reading)
{
    source_close(&reading->target);
    source_close(&reading->matrix);
    json_decref(reading->columns.names);
    reading->columns = (struct column_map){0};
}
