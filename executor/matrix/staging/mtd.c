#include "matrix/staging/mtd.h"

#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool path_beside(char beside[PATH_MAX], const char *path, const char *suffix)
{
    int length = (int)strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return snprintf(beside, PATH_MAX, "%.*s%s", length, path, suffix) < PATH_MAX;
}

json_t *load_small_json(const char *path, json_error_t *error)
{
    struct stat about;
    *error = (json_error_t){.line = 1, .text = "not a small file of JSON"};
    if (stat(path, &about) || !S_ISREG(about.st_mode) || about.st_size > (off_t)MIB)
        return NULL;
    return json_load_file(path, 0, error);
}

/* SystemDS writes -1 for a count that it does not know. */
static int64_t count_of(const json_t *root, const char *key)
{
    double count = json_number_value(json_object_get(root, key));
    return count > 0 && count < 0x1p60 ? (int64_t)count : 0;
}

static int take_format(struct input_spec *spec, const char *format, const char *path)
{
    static const char *const names[] = {[FORMAT_CSV] = "csv",
                                        [FORMAT_LIBSVM] = "libsvm",
                                        [FORMAT_MTX] = "mm",
                                        [FORMAT_IJV] = "text",
                                        [FORMAT_HDF5] = "hdf5"};
    for (size_t i = 0; i < COUNT_OF(names) && format && !spec->format; i++)
        if (names[i] && !strcasecmp(format, names[i]))
            spec->format = i;
    if (format && !spec->format)
        return fail(STATUS_INPUT,
                    "%s: matfit does not read SystemDS's format '%s'; write the "
                    "matrix as csv, text, mm or libsvm",
                    path, format);
    return STATUS_OK;
}

static int take_keys(struct reading *reading, const json_t *root, const char *path)
{
    static const char *const delimiters[] = {",", ";", "\t", " ", "|", ":"};
    struct input_spec *spec = &reading->spec;
    reading->mtd = (struct stated_shape){count_of(root, "rows"), count_of(root, "cols"),
                                         count_of(root, "nnz")};
    TRY(take_format(spec, json_string_value(json_object_get(root, "format")), path));
    const json_t *header = json_object_get(root, "header");
    if (!spec->header && json_is_boolean(header))
        spec->header = json_is_true(header) ? STATED_YES : STATED_NO;
    const char *separator = json_string_value(json_object_get(root, "sep"));
    for (size_t i = 0; i < COUNT_OF(delimiters) && separator && !spec->delimiter; i++)
        if (!strcmp(separator, delimiters[i]))
            spec->delimiter = delimiters[i];
    return STATUS_OK;
}

int mtd_apply(struct reading *reading)
{
    char path[PATH_MAX];
    if (!path_beside(path, reading->spec.path, MTD_SUFFIX) || access(path, F_OK))
        return STATUS_OK;
    json_error_t error;
    json_t *root = load_small_json(path, &error);
    if (!root)
        return fail(STATUS_INPUT, "%s:%d: %s", path, (int)max64(error.line, 1), error.text);
    int status = take_keys(reading, root, path);
    json_decref(root);
    return status;
}

int mtd_check(const struct reading *reading, const char *what, int64_t stated, int64_t found)
{
    if (!stated || stated == found)
        return STATUS_OK;
    return fail(STATUS_INPUT, "%s: has %jd %s, but its .mtd file says %jd: %s", reading->spec.path,
                (intmax_t)found, what, (intmax_t)stated,
                found < stated ? "it is truncated, or that file is stale" : "is that file stale?");
}
