/* The formats that need no ingest: .npy and raw binary. */
#include "matrix/formats/numpy/npy_header.h"
#include "matrix/formats/numpy/numpy.h"
#include "matrix/staging/reading.h"

typedef int array_finder(const struct input_spec *spec, const struct file *file, uint64_t size,
                         struct stored_array *array);

static int find_npy(const struct input_spec *spec, const struct file *file, uint64_t size,
                    struct stored_array *array)
{
    char head[NPY_MAX_HEADER];
    struct npy_header header;
    uint64_t got;
    TRY(file_read_some(file, head, sizeof head, 0, &got));
    TRY(npy_header_parse(&header, head, got, spec->path));
    TRY(npy_header_array(&header, array, spec->path));
    uint64_t needed = array->offset + stored_bytes(array);
    if (size < needed)
        return fail(STATUS_INPUT, "%s: truncated: %jd x %jd %s takes %ju bytes, and it has %ju",
                    spec->path, (intmax_t)array->rows, (intmax_t)array->cols,
                    dtype_name(array->dtype), (uintmax_t)needed, (uintmax_t)size);
    if (size > needed)
        return fail(STATUS_INPUT, "%s: %ju bytes follow its array; were several saved to one file?",
                    spec->path, (uintmax_t)(size - needed));
    return STATUS_OK;
}

static int find_raw(const struct input_spec *spec, const struct file *file, uint64_t size,
                    struct stored_array *array)
{
    (void)file;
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
    uint64_t needed = bytes_add(array->offset, stored_bytes(array));
    if (size != needed)
        return fail(STATUS_INPUT,
                    "%s: has %ju bytes, but %jd x %jd %s takes %ju: it is truncated, "
                    "or %s.rows, cols, dtype or offset is wrong",
                    spec->path, (uintmax_t)size, (intmax_t)array->rows, (intmax_t)array->cols,
                    dtype_name(array->dtype), (uintmax_t)needed, spec->key);
    return STATUS_OK;
}

static int read_in_place(struct reading *reading, array_finder *find)
{
    struct file file;
    struct stored_array array;
    uint64_t size;
    TRY(file_open(&file, reading->spec.path, FILE_INPUT));
    int status = file_size(&file, &size);
    if (!status)
        status = find(&reading->spec, &file, size, &array);
    if (status) {
        file_close(&file);
        return status;
    }
    reading->found.matrix = stored_info(&array);
    return dense_file_open(&reading->matrix, &(struct data_file){.file = file}, &array,
                           reading->spec.path);
}

int read_npy(struct reading *reading, struct workspace *workspace)
{
    (void)workspace;
    return read_in_place(reading, find_npy);
}

int read_raw(struct reading *reading, struct workspace *workspace)
{
    (void)workspace;
    return read_in_place(reading, find_raw);
}
