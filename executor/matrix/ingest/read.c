#include "matrix/ingest/read.h"

#include "matrix/formats/formats.h"
#include "matrix/ingest/shares.h"
#include "matrix/staging/column_choice.h"
#include "matrix/staging/target/target_writer.h"

static int check_shape(struct reading *reading)
{
    const struct matrix_info *info = &reading->found.matrix;
    const char *path = reading->spec.path;
    if (!info->rows && reading->notes.dropped_rows)
        return fail(STATUS_INPUT,
                    "%s: no row is left, as each lacks a value; put columns that are mostly empty "
                    "in %s.ignore",
                    path, reading->spec.key);
    if (!info->rows || !info->cols)
        return fail(STATUS_INPUT, "%s: is empty: it has %jd rows and %jd columns", path,
                    (intmax_t)info->rows, (intmax_t)info->cols);
    if (info->rows > MAX_ROWS_OF_INPUT || info->cols > MAX_COLS_OF_INPUT)
        return fail(STATUS_INPUT, "%s: is %jd x %jd; the limits are 2^40 rows and 2^31 - 1 columns",
                    path, (intmax_t)info->rows, (intmax_t)info->cols);
    return STATUS_OK;
}

static int run_reader(struct reading *reading, struct ingest_workspace *workspace)
{
    reading_close(reading);
    reading->found = (struct findings){0};
    reading->is_share = false;
    reading->notes.dropped_rows = 0;
    if (workspace->levels)
        class_table_clear(workspace->levels);
    const struct format *format = &formats[reading->spec.format];
    int status = format->read ? format->read(reading, workspace)
                              : text_read(reading, workspace, format->parse);
    workspace_close_spools(workspace);
    return status;
}

/* Only a pass from the start of the text knows the number of a bad line. */
static int locate_bad_line(struct reading *reading, struct ingest_workspace *workspace)
{
    struct failure_text cause = failure_take();
    reading->split = (struct split){0};
    /* The plan has scratch only for this node's share. */
    workspace->discarding = true;
    if (run_reader(reading, workspace) == STATUS_INPUT)
        return STATUS_INPUT;
    failure_clear();
    return fail(STATUS_INPUT, "%s", cause.text);
}

static int read_shape(struct reading *reading, struct ingest_workspace *workspace)
{
    int status = run_reader(reading, workspace);
    if (status == STATUS_INPUT && reading->is_share && ranks_rank(reading->split.ranks))
        return locate_bad_line(reading, workspace);
    TRY(status);
    if (reading->is_share)
        TRY(shares_join(reading));
    TRY(check_shape(reading));
    /* A table's reader picks its own columns, as the others may hold words. */
    return reading->columns.width ? STATUS_OK : choose_source_columns(reading);
}

/* For the formats whose readers take labels for plain numbers. */
static int find_classes(struct reading *reading, struct ingest_workspace *workspace)
{
    struct matrix_info *labels = reading_label_info(reading);
    if (labels->cols != 1 || element_is_complex(labels->type))
        return fail(STATUS_INPUT,
                    "%s: labels are one column of real numbers, but it has %jd %s; "
                    "set %s.column",
                    reading->spec.path, (intmax_t)labels->cols,
                    element_is_complex(labels->type) ? "complex" : "columns", reading->spec.key);
    const struct workspace_needs *needs = &reading->found.needs;
    /* A survey ingests a small one into memory. In a job that memory must be in the plan too. */
    uint64_t copy_bytes = bytes_add(needs->kept_scratch, needs->passing_scratch);
    bool copied = !reading->matrix && !labels->estimated && copy_bytes <= SURVEY_BYTES / 2 &&
                  reading->found.matrix.parse_bytes <= SURVEY_BYTES;
    if (copied) {
        struct ingest_workspace in_memory = *workspace;
        in_memory.surveying = false;
        TRY(read_shape(reading, &in_memory));
        reading->found.needs.library_bytes += copy_bytes;
    }
    if (reading->matrix)
        return labels_from_source(reading, workspace);
    labels->classes = 2;
    labels->estimated = true;
    return STATUS_OK;
}

int reading_run(struct reading *reading, struct ingest_workspace *workspace)
{
    TRY(read_shape(reading, workspace));
    struct matrix_info *labels = reading_label_info(reading);
    int status = labels && !labels->classes ? find_classes(reading, workspace) : STATUS_OK;
    workspace_close_spools(workspace);
    TRY(status);
    if (labels) {
        reading->found.needs.labels = true;
        reading->found.needs.kept_scratch += labels->rows * sizeof(int32_t);
        reading->found.matrix.classes = labels->classes;
    }
    if (workspace->surveying)
        reading_close(reading);
    return STATUS_OK;
}
