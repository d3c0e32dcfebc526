#include "jobs/multilogreg/model/labelled.h"

#include "base/status.h"
#include "jobs/multilogreg/data/blocking.h"

#include <complex.h>

void labelled_put_class(struct labelled_table *table, const json_t *label)
{
    if (json_is_string(label))
        labelled_table_name(table, json_string_value(label));
    else
        labelled_table_number(table, json_number_value(label));
}

int labelled_open(struct labelled_table *table, const char *folder, const char *name,
                  const char *corner, const json_t *classes, int64_t skipped)
{
    TRY(labelled_table_open(table, folder, name));
    labelled_table_name(table, corner);
    for (int64_t k = 0; k < (int64_t)json_array_size(classes); k++)
        if (k != skipped)
            labelled_put_class(table, json_array_get(classes, k));
    return labelled_table_end_line(table);
}

int labelled_put_values(struct labelled_table *table, struct view lines, int64_t col)
{
    for (int64_t k = 0; k < lines.rows; k++)
        labelled_table_number(table, creal(view_get(lines, k, col)));
    return labelled_table_end_line(table);
}

int labelled_write_coefficients(const struct job *job, const char *folder, const json_t *classes,
                                struct view lines)
{
    const struct column_map *columns = job->inputs->matrix.source->columns;
    struct labelled_table table;
    int status = labelled_open(&table, folder, "labelled_coefficients.csv", "name", classes,
                               job->spec->params.symmetric ? -1 : shape_of(job).baseline);
    for (int64_t col = 0; !status && col < lines.cols; col++) {
        labelled_table_name(&table,
                            col < job->cols ? matrix_column_name(columns, col).text : "intercept");
        status = labelled_put_values(&table, lines, col);
    }
    return labelled_table_close(&table, status);
}

int labelled_write_confusion(const char *folder, const json_t *classes, struct view counts)
{
    struct labelled_table table;
    int status = labelled_open(&table, folder, "labelled_confusion.csv", "true", classes, -1);
    for (int64_t k = 0; !status && k < counts.cols; k++) {
        labelled_put_class(&table, json_array_get(classes, k));
        status = labelled_put_values(&table, counts, k);
    }
    return labelled_table_close(&table, status);
}
