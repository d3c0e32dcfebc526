/* CSV, TSV and aligned columns, into a dense file by rows. */
#include "matrix/formats/table/csv.h"
#include "matrix/formats/table/csv_row.h"
#include "matrix/staging/exchange.h"
#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/levels/levels.h"
#include "matrix/staging/mtd.h"
#include "matrix/staging/summing.h"
#include "matrix/staging/target/target_writer.h"

#include <math.h>

static int store_row(struct csv *csv, double *values, const struct label *labels)
{
    struct reading *reading = csv->reading;
    const struct table *table = &csv->table;
    if (isnan(values[0])) {
        double number = (double)(csv->rows + ++reading->notes.dropped_rows);
        return spool_put(csv->dropped, &number, sizeof number);
    }
    csv->rows++;
    for (int group = 0; group < reading->columns.categorical_count; group++) {
        double *number = &values[reading->columns.categorical[group].col];
        if (*number < 0)
            TRY(levels_add(reading, csv->workspace, labels[group], number));
    }
    if (csv->workspace->grams[0])
        return STATUS_OK;
    TRY(spool_put(csv->values, values, table->cols * sizeof(double) << table->is_complex));
    if (table->rhs_cols)
        TRY(spool_put(csv->rhs, values + table->cols, table->rhs_cols * sizeof(double)));
    return table->has_target ? target_writer_put(&csv->target, labels + csv->row_labels - 1, 1)
                             : STATUS_OK;
}

static int store_each_row(void *context, const void *filled)
{
    struct csv *csv = context;
    struct batch *batch = (struct batch *)filled;
    csv->text->kept_bytes += (double)batch->value_count * sizeof(double);
    int64_t width = batch->value_count / max64(batch->rows, 1);
    for (int64_t row = 0; row < batch->rows; row++)
        TRY(store_row(csv, batch->values + row * width, batch->labels + row * csv->row_labels));
    return STATUS_OK;
}

static void sum_rows(const void *context, const struct piece *piece)
{
    const struct csv *csv = context;
    const struct table *table = &csv->table;
    const struct batch *batch = piece->batch;
    struct gram *gram = csv->workspace->grams[piece->thread];
    for (int64_t row = 0; row < batch->rows; row++) {
        const double *values = batch->values + row * (table->cols + table->rhs_cols);
        if (isnan(values[0]))
            continue;
        double *to = mempcpy(gram_next_row(gram), values, table->cols * sizeof *to);
        if (table->has_target)
            *to++ = batch->labels[(row + 1) * csv->row_labels - 1].value;
        memcpy(to, values + table->cols, table->rhs_cols * sizeof *to);
        gram_add(gram);
    }
}

static int store_rows(void *context, const void *filled)
{
    struct csv *csv = context;
    const struct batch *batch = filled;
    double *largest = &csv->reading->column_range[1];
    if (!csv->rows && batch->value_count)
        csv->reading->column_range[0] = batch->values[0];
    for (int64_t i = 0; csv->table.cols == 1 && i < batch->value_count; i++)
        *largest = batch->values[i] > *largest ? batch->values[i] : *largest;
    csv->rows += batch->rows;
    csv->text->kept_bytes += (double)batch->value_count * sizeof(double);
    TRY(spool_put(csv->values, batch->values, batch->value_count * sizeof(double)));
    return target_writer_put(&csv->target, batch->labels, csv->table.has_target ? batch->rows : 0);
}

static void open_part(const void *context, struct text *text)
{
    table_skip_header(&((const struct csv *)context)->table, text);
}

static int meet_other_nodes(struct csv *csv, const struct ingest_workspace *workspace)
{
    struct reading *reading = csv->reading;
    reading->is_share = reading->split.keeps_rows;
    if (csv->table.has_target)
        TRY(target_writer_share(&csv->target, reading->is_share));
    if (reading->is_share)
        return STATUS_OK;
    TRY(ranks_broadcast(reading->split.ranks, &reading->column_range[0], sizeof(double), 0));
    TRY(ranks_max(reading->split.ranks, &reading->column_range[1], 1));
    TRY(exchange_sum(reading, &csv->rows));
    return exchange_spool(reading, workspace, csv->values);
}

static int open_spool(struct csv *csv, struct spool *spool, const struct stored_array *array,
                      struct source **source)
{
    csv->reading->found.needs.kept_scratch += stored_bytes(array);
    if (!array->cols || !spool->data.file.path)
        return STATUS_OK;
    TRY(spool_finish(spool));
    return dense_file_open(source, &spool->data, array, csv->reading->spec.path);
}

static int finish_matrix(struct csv *csv, const struct stored_array *array)
{
    struct reading *reading = csv->reading;
    if (reading->columns.categorical_count) {
        reading->found.needs.kept_scratch += stored_bytes(array);
        TRY(spool_finish(csv->values));
        TRY(levels_finish(reading, csv->workspace, array));
    } else {
        TRY(open_spool(csv, csv->values, array, &reading->matrix));
    }
    if (reading->matrix) {
        reading->matrix->column_names = csv->table.column_names;
        reading->matrix->columns = &reading->columns;
    }
    return STATUS_OK;
}

static int finish_rhs(struct csv *csv, int64_t rows)
{
    struct reading *reading = csv->reading;
    struct stored_array rhs = {dtype_of(REAL64), rows, .cols = csv->table.rhs_cols};
    struct stored_array dropped = {dtype_of(REAL64),
                                   text_extrapolate(csv->text, reading->notes.dropped_rows), 1,
                                   .is_vector = true};
    if (dropped.rows)
        TRY(open_spool(csv, csv->dropped, &dropped, &reading->dropped));
    TRY(open_spool(csv, csv->rhs, &rhs, &reading->rhs));
    struct matrix_info info = stored_info(&rhs);
    info.estimated = reading->found.matrix.estimated;
    return rhs.cols ? split_rhs(reading, info) : STATUS_OK;
}

static int finish(struct csv *csv)
{
    struct reading *reading = csv->reading;
    struct findings *found = &reading->found;
    const struct table *table = &csv->table;
    bool sampled = text_sampled(csv->text);
    struct stored_array array = {dtype_of(element_of(table->is_complex, true)),
                                 text_extrapolate(csv->text, csv->rows), table->cols,
                                 .is_vector = table->cols == 1};
    TRY(mtd_check(reading, "columns", reading->mtd.cols, table->width));
    TRY(mtd_check(reading, "rows", sampled || reading->is_share ? 0 : reading->mtd.rows,
                  array.rows + reading->notes.dropped_rows));
    found->matrix = stored_info(&array);
    found->matrix.estimated = sampled;
    text_add_needs(csv->text, found);
    TRY(finish_matrix(csv, &array));
    if (table->has_target)
        TRY(target_writer_finish(&csv->target, array.rows, sampled));
    return finish_rhs(csv, array.rows);
}

static int check_table(const struct csv *csv)
{
    const struct input_spec *spec = &csv->reading->spec;
    const struct table *table = &csv->table;
    if (table->whole_rows && table->cols + table->rhs_cols > MAX_WHOLE_ROW)
        return fail(STATUS_INPUT,
                    "%s: with more than %d columns, %s.columns must ascend, and 'categorical', "
                    "'missing', 'weights' and several targets are not read",
                    spec->place, MAX_WHOLE_ROW, spec->key);
    if (table->is_complex && (table->rhs_cols || csv->reading->columns.categorical_count))
        return fail(STATUS_INPUT,
                    "%s: is complex, and 'categorical', 'weights' and several targets are for real "
                    "tables; give inputs.B and inputs.W of their own",
                    spec->path);
    return STATUS_OK;
}

int read_csv(struct text *text)
{
    struct reading *reading = text->reading;
    struct ingest_workspace *workspace = text->workspace;
    struct csv csv = {reading, text, .workspace = workspace};
    struct table *table = &csv.table;
    TRY(table_describe(table, text));
    TRY(check_table(&csv));
    csv.row_labels = reading->columns.categorical_count + table->has_target;
    TRY(workspace_spool(workspace, SPOOL_VALUES, &csv.values));
    if (table->rhs_cols)
        TRY(workspace_spool(workspace, SPOOL_COLUMNS, &csv.rhs));
    if (reading->spec.drop_missing)
        TRY(workspace_spool(workspace, SPOOL_STARTS, &csv.dropped));
    if (table->has_target)
        TRY(target_writer_open(&csv.target, reading, workspace));
    TRY(summing_start(reading, workspace));
    table->whole_rows |= workspace->grams[0] != NULL;
    struct line_parser parser = {&csv,
                                 csv_parse_row,
                                 table->whole_rows ? store_each_row : store_rows,
                                 offsetof(struct batch, labels),
                                 open_part,
                                 workspace->grams[0] ? sum_rows : NULL};
    TRY(text_scan(text, &parser));
    TRY(summing_finish(workspace));
    if (reading->is_share)
        TRY(meet_other_nodes(&csv, workspace));
    return finish(&csv);
}
