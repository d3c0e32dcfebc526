/* The formats that need no ingest: .npy and raw binary. */
#include "matrix/formats/numpy/npy_header.h"
#include "matrix/formats/numpy/numpy.h"
#include "matrix/formats/text/word_source.h"

static int find_npy(const struct input_spec *spec, const struct file *file, uint64_t size,
                    struct stored_array *array)
{
    char head[NPY_MAX_HEADER];
    struct npy_header header;
    uint64_t got;
    TRY(file_read_some(file, head, sizeof head, 0, &got));
    TRY(npy_header_parse(&header, head, got, file->path));
    TRY(npy_header_array(&header, array, file->path));
    if (spec->column_major && array->rows > 1 && array->cols > 1 &&
        array->by_columns != (spec->column_major == STATED_YES))
        return fail(STATUS_INPUT,
                    "%s: its header gives its order as %s, and %s.order cannot change that; remove "
                    "the key, and save the transpose if that is what you mean",
                    file->path, array->by_columns ? "F" : "C", spec->key);
    uint64_t needed = array->offset + stored_bytes(array);
    if (size < needed)
        return fail(STATUS_INPUT, "%s: truncated: %jd x %jd %s takes %ju bytes, and it has %ju",
                    file->path, (intmax_t)array->rows, (intmax_t)array->cols,
                    dtype_name(array->dtype), (uintmax_t)needed, (uintmax_t)size);
    if (size > needed)
        return fail(STATUS_INPUT, "%s: %ju bytes follow its array; were several saved to one file?",
                    file->path, (uintmax_t)(size - needed));
    return STATUS_OK;
}

/* Fortran puts a record's length before and after it, in 4 or 8 bytes. Returns that width, or 0 if
 * the values at `offset` are not a record that ends the file. */
static int record_mark_bytes(const struct file *file, uint64_t size, uint64_t offset,
                             uint64_t bytes, bool swapped)
{
    for (uint64_t width = 4; width <= 8; width += 4) {
        uint64_t start =
            offset >= width && size == offset + bytes + width ? offset - width : offset;
        uint64_t marks[2] = {0};
        if (size != start + bytes + 2 * width || file_read(file, &marks[0], width, start) ||
            file_read(file, &marks[1], width, size - width))
            continue;
        if (marks[0] == marks[1] &&
            bytes == (swapped ? __builtin_bswap64(marks[0]) >> (64 - 8 * width) : marks[0]))
            return (int)width;
    }
    return 0;
}

/* One of several parts has as many rows as fit. */
static int find_raw(const struct input_spec *spec, const struct file *file, uint64_t size,
                    bool is_part, struct stored_array *array)
{
    *array = (struct stored_array){dtype_of(REAL64),     spec->rows,
                                   max64(spec->cols, 1), spec->column_major == STATED_YES,
                                   !spec->cols,          spec->offset};
    if (spec->dtype && !dtype_parse(spec->dtype, &array->dtype))
        return fail(STATUS_INPUT,
                    "%s: %s.dtype '%s' is unknown; use NumPy's, such as float32 or '>f8'",
                    spec->place, spec->key, spec->dtype);
    if (!spec->rows)
        return fail(STATUS_INPUT,
                    "%s: raw binary needs a declared shape; set %s.rows and cols, "
                    "and dtype and order unless they are float64 and C",
                    spec->path, spec->key);
    if (is_part)
        array->rows = max64(0, size - array->offset) / (array->cols * array->dtype.size);
    uint64_t bytes = stored_bytes(array), needed = bytes_add(array->offset, bytes);
    if (size == needed)
        return STATUS_OK;
    int mark = record_mark_bytes(file, size, array->offset, bytes, array->dtype.swapped);
    if (mark && !spec->column_major && array->rows > 1 && array->cols > 1)
        return fail(STATUS_INPUT, "%s: is a Fortran record; set %s.order: F, or C if it holds rows",
                    file->path, spec->key);
    if (mark) {
        array->offset = size - mark - bytes;
        return STATUS_OK;
    }
    if (record_mark_bytes(file, size, array->offset, bytes, !array->dtype.swapped))
        return fail(STATUS_INPUT,
                    "%s: is a Fortran record in the other byte order; set %s.dtype, as in '>f8'",
                    file->path, spec->key);
    return fail(STATUS_INPUT,
                "%s: has %ju bytes, but %jd x %jd %s takes %ju: it is truncated, or %s.rows, cols, "
                "dtype or offset is wrong%s",
                file->path, (uintmax_t)size, (intmax_t)array->rows, (intmax_t)array->cols,
                dtype_name(array->dtype), (uintmax_t)needed, spec->key,
                bytes > INT32_MAX - 8
                    ? "; Fortran splits a record over 2G, so write it with access='stream'"
                    : "");
}

int in_place_find(const struct input_spec *spec, const struct part *part, bool is_part,
                  struct stored_array *array)
{
    struct file file;
    TRY(file_open(&file, part->path, FILE_INPUT));
    int status = spec->format == FORMAT_NPY ? find_npy(spec, &file, part->bytes, array)
                                            : find_raw(spec, &file, part->bytes, is_part, array);
    file_close(&file);
    return status;
}

static int open_parts(struct reading *reading, struct parts *parts)
{
    const struct input_spec *spec = &reading->spec;
    if (parts->count == 1) {
        struct stored_array array;
        TRY(in_place_find(spec, parts->items, false, &array));
        TRY(npy_array_open(&reading->matrix, &(struct data_file){0}, parts->items->path, &array,
                           spec->path));
        return npy_has_strings(&array) ? word_source_check_use(reading) : STATUS_OK;
    }
    TRY(stacked_files_open(reading, parts));
    if (spec->format == FORMAT_RAW && reading->matrix->info.rows != spec->rows)
        return fail(STATUS_INPUT, "%s: its parts have %jd rows in all, but %s.rows is %jd",
                    spec->path, (intmax_t)reading->matrix->info.rows, spec->key,
                    (intmax_t)spec->rows);
    return STATUS_OK;
}

int read_in_place(struct reading *reading, struct ingest_workspace *workspace)
{
    (void)workspace;
    struct parts parts;
    int status = parts_of_input(&parts, &reading->spec);
    if (!status)
        status = open_parts(reading, &parts);
    parts_free(&parts);
    if (!status)
        reading->found.matrix = reading->matrix->info;
    return status;
}
