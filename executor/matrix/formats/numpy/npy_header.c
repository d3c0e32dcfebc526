#include "matrix/formats/numpy/npy_header.h"

#include "base/sizes.h"
#include "base/status.h"
#include "matrix/formats/text/word_source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What follows 'key': in the header, which is a Python dictionary. */
static const char *value_of(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": \t") : "";
}

static bool parse_shape(const char *at, struct npy_header *header)
{
    if (*at++ != '(')
        return false;
    for (at += strspn(at, " "); *at != ')'; header->dimensions++) {
        char *end;
        long long extent = strtoll(at, &end, 10);
        if (end == at || extent < 0)
            return false;
        if (header->dimensions < NPY_MAX_DIMENSIONS)
            header->shape[header->dimensions] = extent;
        at = end + strspn(end, "L, "); /* Python 2 wrote 3L */
    }
    return true;
}

int npy_array_open(struct source **source, struct data_file *file, const char *path,
                   const struct stored_array *array, const char *name)
{
    if (!file->file.path)
        TRY(file_open(&file->file, path, FILE_INPUT));
    return (npy_has_strings(array) ? word_source_of_strings : dense_file_open)(source, file, array,
                                                                               name);
}

int npy_header_parse(struct npy_header *header, const char *head, size_t bytes, const char *name)
{
    *header = (struct npy_header){0};
    if (bytes < 12 || memcmp(head, NPY_MAGIC, 6))
        return fail(STATUS_INPUT, "%s: not a .npy file: it does not begin with NumPy's header",
                    name);
    if (head[6] < 1 || head[6] > 3)
        return fail(STATUS_INPUT, "%s: .npy version %d; matfit reads 1 to 3", name, head[6]);
    size_t start = head[6] == 1 ? 10 : 12;
    uint32_t length = 0;
    memcpy(&length, head + 8, start - 8);
    header->bytes = start + length;
    if (header->bytes > NPY_MAX_HEADER)
        return fail(STATUS_INPUT, "%s: its .npy header is over %d bytes", name, NPY_MAX_HEADER);
    if (header->bytes > bytes)
        return fail(STATUS_INPUT, "%s: truncated: it ends within its .npy header", name);

    char text[NPY_MAX_HEADER];
    memcpy(text, head + start, length);
    text[length] = '\0';
    const char *descr = value_of(text, "descr"), *order = value_of(text, "fortran_order");
    snprintf(header->descr, sizeof header->descr, "%.*s", (int)strcspn(descr, "'\""), descr);
    header->fortran_order = !strncmp(order, "True", 4);
    if (*descr == '[')
        return fail(STATUS_INPUT, "%s: holds records, not numbers; save a plain array", name);
    if (!*descr || (!header->fortran_order && strncmp(order, "False", 5)) ||
        !parse_shape(value_of(text, "shape"), header))
        return fail(STATUS_INPUT, "%s: its .npy header is damaged", name);
    return STATUS_OK;
}

static bool parse_string_type(const char *descr, struct dtype *dtype)
{
    if (!*descr || (descr[1] != 'S' && descr[1] != 'U'))
        return false;
    long length = strtol(descr + 2, NULL, 10);
    if (length < 1 || length > NPY_MAX_STRING)
        return false;
    *dtype = (struct dtype){descr[1], (int)length * (descr[1] == 'U' ? 4 : 1), *descr == '>'};
    return true;
}

int npy_header_array(const struct npy_header *header, struct stored_array *array, const char *name)
{
    *array = (struct stored_array){.rows = header->dimensions > 0 ? header->shape[0] : 1,
                                   .cols = header->dimensions > 1 ? header->shape[1] : 1,
                                   .by_columns = header->fortran_order,
                                   .is_vector = header->dimensions < 2,
                                   .offset = header->bytes};
    if (!strcmp(header->descr, "|O"))
        return fail(STATUS_INPUT,
                    "%s: holds pickled Python objects, which are not numeric; save it with "
                    "astype(float), or labels with astype(str)",
                    name);
    if (!dtype_parse(header->descr, &array->dtype) &&
        !(array->cols == 1 && parse_string_type(header->descr, &array->dtype)))
        return fail(STATUS_INPUT, "%s: its dtype '%s' is not numeric; save it with astype(float)",
                    name, header->descr);
    if (header->dimensions > 2)
        return fail(STATUS_INPUT, "%s: has %d dimensions; reshape it to a matrix or a vector", name,
                    header->dimensions);
    if (stored_bytes(array) == BYTES_TOO_MANY)
        return fail(STATUS_INPUT, "%s: its shape, %jd x %jd, is larger than any file", name,
                    (intmax_t)array->rows, (intmax_t)array->cols);
    return STATUS_OK;
}

void npy_header_write(char *head, const struct stored_array *array)
{
    enum { START = 10 };
    uint16_t length = (uint16_t)(array->offset - START);
    char cols[24] = "";
    if (!array->is_vector)
        snprintf(cols, sizeof cols, " %jd", (intmax_t)array->cols);
    memcpy(head, NPY_MAGIC "\1", 8);
    memcpy(head + 8, &length, 2);
    int used = snprintf(head + START, length,
                        "{'descr': '<%c%d', 'fortran_order': %s, 'shape': (%jd,%s), }",
                        array->dtype.kind, array->dtype.size, array->by_columns ? "True" : "False",
                        (intmax_t)array->rows, cols);
    memset(head + START + used, ' ', length - used);
    head[array->offset - 1] = '\n';
}
