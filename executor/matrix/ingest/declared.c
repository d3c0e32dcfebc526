/* Planning for a file that does not exist yet, from what the spec declares. */
#include "matrix/formats/formats.h"
#include "matrix/ingest/read.h"
#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/files/sparse_file.h"

static int missing(const struct input_spec *spec, const char *keys)
{
    return fail(STATUS_INPUT,
                "%s: cannot open: No such file or directory; to plan before it "
                "exists, declare %s.%s",
                spec->path, spec->key, keys);
}

static void add_ingest(struct findings *found, enum input_format format)
{
    enum { TEXT_PER_ENTRY = 24 };
    if (format == FORMAT_NPY || format == FORMAT_RAW)
        return;
    found->matrix.parse_bytes = bytes_mul(found->matrix.nnz, TEXT_PER_ENTRY);
    found->needs.window_bytes = found->matrix.parse_bytes;
    found->needs.kept_scratch = found->matrix.read_bytes;
    if (found->matrix.sparse && format != FORMAT_LIBSVM)
        found->needs.passing_scratch = bytes_mul(found->matrix.read_bytes, 3);
}

int reading_declare(struct reading *reading)
{
    const struct input_spec *spec = &reading->spec;
    struct findings *found = &reading->found;
    enum input_format format = spec->format ? spec->format : format_from_name(spec->path);
    bool sparse =
        format == FORMAT_LIBSVM || format == FORMAT_IJV || format == FORMAT_CSR ||
        (spec->nnz && format != FORMAT_NPY && format != FORMAT_RAW && format != FORMAT_CSV);
    TRY(format_check_keys(spec, spec->format));
    if (!spec->rows)
        return missing(spec, "rows and cols");
    if (sparse && (!spec->nnz || !spec->cols))
        return missing(spec, "cols and nnz");
    struct stored_array array = {dtype_of(REAL64), spec->rows, max64(spec->cols, 1),
                                 spec->column_major == STATED_YES, .is_vector = !spec->cols};
    if (spec->dtype && !dtype_parse(spec->dtype, &array.dtype))
        return fail(STATUS_INPUT, "%s: %s.dtype '%s' is unknown", spec->place, spec->key,
                    spec->dtype);
    *found = (struct findings){.matrix = stored_info(&array)};
    if (sparse)
        found->matrix = sparse_info(array.rows, array.cols, spec->nnz, 0, found->matrix.type);
    add_ingest(found, format);
    found->matrix.carries_target =
        spec->target_column || format == FORMAT_LIBSVM || (!format && spec->classes);
    int64_t targets = max64(spec->targets.count, 1);
    found->target = stored_info(
        &(struct stored_array){dtype_of(REAL64), spec->rows, targets, .is_vector = targets == 1});
    found->needs.levels = spec->categorical.count || json_object_get(spec->trained, "categorical");
    found->matrix.estimated = found->target.estimated = true;

    struct matrix_info *labels = reading_label_info(reading);
    if (labels && !spec->classes)
        return missing(spec, "classes");
    if (labels) {
        found->matrix.classes = labels->classes = spec->classes;
        found->needs.labels = true;
        found->needs.kept_scratch += labels->rows * sizeof(int32_t);
    }
    return STATUS_OK;
}
