#include "matrix/staging/target/target_writer.h"

#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/held_rows.h"
#include "matrix/staging/target/label_checks.h"
#include "matrix/staging/target/label_file.h"

int target_writer_open(struct target_writer *writer, struct reading *reading,
                       struct ingest_workspace *workspace)
{
    *writer = (struct target_writer){reading, workspace, .rows = 0};
    if (reading->labels)
        class_table_clear(workspace->classes);
    return workspace_spool(workspace, SPOOL_TARGET, &writer->spool);
}

int target_writer_put(struct target_writer *writer, const struct label *labels, int64_t count)
{
    for (int64_t i = 0; i < count; i++, writer->rows++) {
        if (!writer->reading->labels) {
            TRY(spool_put(writer->spool, &labels[i].value, sizeof(double)));
            continue;
        }
        int32_t number = class_table_add(writer->workspace->classes, labels[i]);
        if (number < 0)
            return fail(STATUS_INPUT,
                        "%s: by row %jd it has more than %d distinct labels, or 2M of their names; "
                        "are these the labels?",
                        writer->reading->spec.path, (intmax_t)writer->rows + 1, MAX_CLASSES);
        TRY(spool_put(writer->spool, &number, sizeof number));
    }
    return STATUS_OK;
}

static int open_labels(struct target_writer *writer, const struct matrix_info *info,
                       struct source **source)
{
    struct class_table *table = writer->workspace->classes;
    struct arena *arena = writer->workspace->arena;
    void *memory = arena_keep(arena, IN_HOST, "class names",
                              class_list_bytes(table->count, table->word_bytes));
    TRY(arena->status);
    TRY(check_mixture(table, &writer->reading->spec));
    struct class_list list = class_table_sort(table, memory);
    TRY(check_twins(table, list, &writer->reading->spec));
    return label_file_open(source, &writer->spool->data, info, list, writer->reading->spec.path);
}

int target_writer_finish(struct target_writer *writer, int64_t rows, bool estimated)
{
    struct reading *reading = writer->reading;
    bool alone = reading->labels == LABELS_ALONE;
    struct matrix_info *info = alone ? &reading->found.matrix : &reading->found.target;
    struct source **source = alone ? &reading->matrix : &reading->target;
    struct stored_array numbers = {dtype_of(REAL64), rows, 1, .is_vector = true};
    uint64_t parse_bytes = info->parse_bytes;
    *info = stored_info(&numbers);
    info->estimated = estimated;
    info->parse_bytes = parse_bytes;
    reading->found.matrix.carries_target = !alone;
    if (reading->labels) {
        info->read_bytes = rows * sizeof(int32_t);
        info->classes = max64(writer->workspace->classes->count, estimated ? 2 : 0);
        reading->found.word_bytes = writer->workspace->classes->word_bytes;
    } else {
        reading->found.needs.kept_scratch += info->read_bytes;
    }
    if (writer->workspace->surveying || (!rows && !info->classes))
        return STATUS_OK;
    TRY(spool_finish(writer->spool));
    source_close(source);
    return reading->labels
               ? open_labels(writer, info, source)
               : dense_file_open(source, &writer->spool->data, &numbers, reading->spec.path);
}

static int put_label(void *writer, const struct label *label)
{
    return target_writer_put(writer, label, 1);
}

int labels_from_source(struct reading *reading, struct ingest_workspace *workspace)
{
    enum { SAMPLES = 64 };
    struct target_writer writer;
    TRY(target_writer_open(&writer, reading, workspace));
    const struct source *source =
        reading->labels == LABELS_ALONE ? reading->matrix : reading->target;
    int64_t rows = source->info.rows, run = SOURCE_BUFFER_BYTES / sizeof(double), step = run;
    bool sampled = workspace->surveying && source->info.read_bytes > SURVEY_BYTES;
    if (sampled) {
        step = divide_up(rows, SAMPLES);
        run =
            min64(run, divide_up(SURVEY_BYTES / SAMPLES * step, source->info.read_bytes / SAMPLES));
    }
    struct share own = source_share(source, reading->split.ranks);
    bool held = source->info.share_rows;
    double *values = (double *)(workspace->windows + SOURCE_BUFFER_BYTES);
    writer.rows = own.first;
    for (int64_t row = own.first, end = row + own.count; row < end; row += step) {
        struct view block = view_of(values, REAL64, min64(run, end - row), 1);
        if (source->ops->read_words) {
            TRY(source->ops->read_words(source, row, block.rows, put_label, &writer,
                                        workspace->windows));
            continue;
        }
        TRY(source_read_block(source, row, 0, block, false, workspace->windows));
        for (int64_t i = 0; i < block.rows; i++)
            TRY(target_writer_put(&writer, &(struct label){.value = values[i]}, 1));
    }
    if (reading->split.ranks)
        TRY(target_writer_share(&writer, held));
    TRY(target_writer_finish(&writer, rows, sampled));
    return held ? held_rows_open(&reading->target, &reading->found.target, own, reading->spec.path)
                : STATUS_OK;
}
