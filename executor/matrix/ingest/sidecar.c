#include "matrix/ingest/sidecar.h"

#include "base/json.h"
#include "matrix/ingest/fingerprint.h"
#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/mtd.h"
#include "store/checksum.h"
#include "store/json_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { SIDECAR_VERSION = 1, HASH_CHARS = 17 };

/* Every count in a sidecar, by its place in struct findings. */
static const struct {
    const char *name;
    size_t offset;
} counts[] = {
    {"rows", offsetof(struct findings, matrix.rows)},
    {"cols", offsetof(struct findings, matrix.cols)},
    {"nnz", offsetof(struct findings, matrix.nnz)},
    {"max_row_nnz", offsetof(struct findings, matrix.max_row_nnz)},
    {"classes", offsetof(struct findings, matrix.classes)},
    {"class_name_bytes", offsetof(struct findings, word_bytes)},
    {"read_bytes", offsetof(struct findings, matrix.read_bytes)},
    {"parse_bytes", offsetof(struct findings, matrix.parse_bytes)},
    {"window_bytes", offsetof(struct findings, needs.window_bytes)},
    {"library_bytes", offsetof(struct findings, needs.library_bytes)},
    {"scratch_bytes", offsetof(struct findings, needs.kept_scratch)},
    {"sort_bytes", offsetof(struct findings, needs.passing_scratch)},
};

/* The sidecar as it should be: with the readings that it has, if it is of the file as that is now.
 * Those go by `keys`. */
static int load_current(const struct reading *reading, const char *path, json_t **root,
                        char keys[HASH_CHARS])
{
    uint64_t stamp;
    TRY(fingerprint_files(&reading->spec, &stamp));
    snprintf(keys, HASH_CHARS, "%016" PRIx64, fingerprint_keys(&reading->spec));
    *root = json_pack("{s:i, s:o, s:{}}", "version", SIDECAR_VERSION, "file", checksum_json(stamp),
                      "readings");
    json_t *saved = load_small_json(path, &(json_error_t){0});
    if (json_equal(json_at(saved, "version"), json_at(*root, "version")) &&
        json_equal(json_at(saved, "file"), json_at(*root, "file")))
        json_object_update(json_at(*root, "readings"), json_at(saved, "readings"));
    json_decref(saved);
    return STATUS_OK;
}

static bool decode(json_t *entry, struct findings *found)
{
    struct matrix_info *info = &found->matrix;
    const char *type_name;
    int sparse, by_columns, is_vector, carries_target;
    struct dtype dtype;
    if (json_unpack(entry, "{s:s, s:b, s:b, s:b, s:b}", "dtype", &type_name, "sparse", &sparse,
                    "by_columns", &by_columns, "vector", &is_vector, "target", &carries_target) ||
        !dtype_parse(type_name, &dtype))
        return false;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const json_t *value = json_object_get(entry, counts[i].name);
        int64_t count = json_integer_value(value);
        if (!json_is_integer(value) || count < 0 || count > (int64_t)1 << 56)
            return false;
        memcpy((char *)found + counts[i].offset, &count, sizeof count);
    }
    found->needs.window_bytes = max64(found->needs.window_bytes, info->parse_bytes > 0);
    info->type = dtype_element(dtype);
    info->sparse = sparse;
    info->order = by_columns && !sparse ? BY_COLUMNS : BY_ROWS;
    info->is_vector = is_vector;
    info->carries_target = carries_target;
    info->symmetric = json_is_true(json_object_get(entry, "symmetric"));
    found->cr_lines = json_is_true(json_object_get(entry, "cr_lines"));
    found->unevenness = json_number_value(json_object_get(entry, "unevenness"));
    info->read_cpu_seconds = (double)info->read_bytes * 2e-10;
    found->level_bytes = min64(max64(json_integer_at(entry, "level_bytes"), 0), GIB);
    found->needs.levels = found->level_bytes;
    found->needs.row_bytes = max64(json_integer_at(entry, "row_bytes"), 0);
    int64_t targets = min64(max64(json_integer_at(entry, "targets"), 1), MAX_COLS_OF_INPUT);
    found->target = stored_info(
        &(struct stored_array){dtype_of(REAL64), info->rows, targets, .is_vector = targets == 1});
    return info->rows && info->rows <= MAX_ROWS_OF_INPUT && info->cols &&
           info->cols <= MAX_COLS_OF_INPUT && info->max_row_nnz <= info->cols &&
           info->classes <= MAX_CLASSES;
}

static json_t *encode(const struct findings *found)
{
    const struct matrix_info *info = &found->matrix;
    json_t *entry = json_pack("{s:s, s:b, s:b, s:b, s:b}", "dtype", element_name(info->type),
                              "sparse", info->sparse, "by_columns", info->order == BY_COLUMNS,
                              "vector", info->is_vector, "target", info->carries_target);
    if (found->unevenness > 1)
        json_object_set_new(entry, "unevenness", json_real(found->unevenness));
    if (found->level_bytes)
        json_object_set_new(entry, "level_bytes", json_integer(found->level_bytes));
    if (found->needs.row_bytes)
        json_object_set_new(entry, "row_bytes", json_integer((json_int_t)found->needs.row_bytes));
    if (found->target.cols > 1)
        json_object_set_new(entry, "targets", json_integer(found->target.cols));
    if (info->symmetric)
        json_object_set_new(entry, "symmetric", json_true());
    if (found->cr_lines)
        json_object_set_new(entry, "cr_lines", json_true());
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        int64_t count;
        memcpy(&count, (const char *)found + counts[i].offset, sizeof count);
        json_object_set_new(entry, counts[i].name, json_integer(count));
    }
    return entry;
}

/* The scan may have taken a column for labels where this job takes numbers, or the reverse. */
static bool suit_labels(struct reading *reading)
{
    struct findings *found = &reading->found;
    struct matrix_info *labels = reading_label_info(reading);
    found->needs.labels = labels != NULL;
    if (labels) {
        labels->classes = found->matrix.classes;
        return labels->classes > 0 && labels->cols == 1;
    }
    if (found->matrix.classes)
        found->needs.kept_scratch += found->matrix.rows * sizeof(int32_t);
    found->matrix.classes = 0;
    return !found->word_bytes;
}

int sidecar_load(struct reading *reading, bool *loaded)
{
    char path[PATH_MAX], keys[HASH_CHARS];
    *loaded = false;
    if (!path_beside(path, reading->spec.path, SIDECAR_SUFFIX) || access(path, R_OK))
        return STATUS_OK;
    json_t *root;
    TRY(load_current(reading, path, &root, keys));
    *loaded =
        decode(json_at(json_at(root, "readings"), keys), &reading->found) && suit_labels(reading);
    json_decref(root);
    return STATUS_OK;
}

static bool is_sidecar(const char *path)
{
    json_t *root = load_small_json(path, &(json_error_t){0});
    bool found = json_object_get(root, "version") && json_object_get(root, "readings");
    json_decref(root);
    return found;
}

int sidecar_save(const struct reading *reading)
{
    char path[PATH_MAX], keys[HASH_CHARS];
    if (!path_beside(path, reading->spec.path, SIDECAR_SUFFIX))
        return fail(STATUS_INPUT, "%.200s: the path is too long", reading->spec.path);
    if (!access(path, F_OK) && !is_sidecar(path))
        return fail(STATUS_INPUT, "%s: is no sidecar, or a damaged one; move it away", path);
    json_t *root;
    TRY(load_current(reading, path, &root, keys));
    json_object_set_new(json_at(root, "readings"), keys, encode(&reading->found));
    int status = json_file_replace(path, root, JSON_INDENT(2));
    json_decref(root);
    return status;
}
