/* HDF5, through a program of its own. */
#include "matrix/formats/hdf5/hdf5.h"
#include "base/json.h"
#include "base/paths.h"
#include "matrix/formats/text/word_source.h"
#include "matrix/staging/exchange.h"
#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/reader_program.h"
#include "matrix/staging/sparse/sparse_arrays.h"

#include <jansson.h>
#include <stdio.h>

#define READER "matfit-hdf5"
#define READER_BYTES (16 * MIB) /* its code and its libraries' */

enum { TEXT_PER_STRING = 64 }; /* the library reads a string as slowly as we parse so many bytes */

struct slab {
    struct share rows, cols;
};

/* With `to`, the reader copies the slab there too. */
static int ask_reader(json_t **answer, const struct input_spec *spec, const char *dataset,
                      const struct file *to, struct slab slab)
{
    char bounds[96];
    struct handle_path destination = to ? handle_path_of(to) : (struct handle_path){""};
    snprintf(bounds, sizeof bounds, "%jd %jd %jd %jd", (intmax_t)slab.rows.first,
             (intmax_t)(slab.rows.first + slab.rows.count), (intmax_t)slab.cols.first,
             (intmax_t)(slab.cols.first + slab.cols.count));
    const char *argv[] = {NULL,   spec->path, spec->key, dataset, to ? destination.text : NULL,
                          bounds, NULL};
    return reader_program_ask(answer, spec, READER, "HDF5", argv,
                              to ? SECONDS_TO_COPY : SECONDS_TO_DESCRIBE);
}

/* Nodes that exchange their slabs take whole lines, so that the slabs join end to end. */
static struct slab own_slab(const struct stored_array *array, struct split split)
{
    struct slab slab = {{0, array->rows}, {0, array->cols}};
    bool by_columns = array->by_columns && array->cols > 1 && !split.keeps_rows;
    struct share *lines = by_columns ? &slab.cols : &slab.rows;
    if (lines->count >= split.nodes)
        *lines = ranks_share(split.ranks, lines->count);
    return slab;
}

/* `copied` is the reader's answer, for the caller to release. */
static int copy_array(json_t **copied, const struct input_spec *spec, const char *dataset,
                      struct stored_array array, struct split split, struct reading *reading,
                      struct ingest_workspace *workspace)
{
    struct slab slab = own_slab(&array, split);
    struct stored_array own = array;
    own.rows = slab.rows.count;
    own.cols = slab.cols.count;
    struct spool *to;
    TRY(workspace_spool(workspace, SPOOL_VALUES, &to));
    to->written = stored_bytes(&own);
    TRY(ask_reader(copied, spec, dataset, &to->data.file, slab));
    TRY(reader_program_adopt(&to->data, to->written, json_integer_at(*copied, "byte_sum"),
                             workspace));
    bool shared = to->written < stored_bytes(&array), kept = shared && split.keeps_rows;
    if (kept) {
        reading->found.matrix = stored_info(&own);
        reading->found.matrix.parse_bytes = stored_bytes(&array);
        reading->found.needs.kept_scratch = to->written;
    } else if (shared) {
        TRY(exchange_spool(reading, workspace, to));
        TRY(spool_finish(to));
    }
    TRY(dense_file_open(&reading->matrix, &to->data, kept ? &own : &array, reading->spec.path));
    reading->is_share = kept;
    return STATUS_OK;
}

static int read_array(const json_t *answer, const struct input_spec *spec, struct reading *reading,
                      struct ingest_workspace *workspace)
{
    json_int_t rows, cols, offset, buffer_bytes;
    int by_columns, is_vector;
    const char *dtype, *dataset;
    struct stored_array array = {0};
    if (json_unpack((json_t *)answer, "{s:s, s:s, s:I, s:I, s:b, s:b, s:I, s:I}", "dataset",
                    &dataset, "dtype", &dtype, "rows", &rows, "cols", &cols, "by_columns",
                    &by_columns, "vector", &is_vector, "offset", &offset, "buffer_bytes",
                    &buffer_bytes) ||
        !dtype_parse(dtype, &array.dtype))
        return fail(STATUS_SYSTEM, "%s: cannot understand what " READER " says of it", spec->path);
    bool in_place = offset >= 0, has_words = json_object_get(answer, "words");
    TRY(has_words ? word_source_check_use(reading) : STATUS_OK);
    reading->other_files = json_integer_at(answer, "sources");
    array = (struct stored_array){array.dtype, rows, cols, by_columns, is_vector, max64(offset, 0)};
    struct findings *found = &reading->found;
    found->matrix = stored_info(&array);
    found->needs.library_bytes = READER_BYTES + buffer_bytes;
    found->needs.window_bytes = !in_place;
    if (!in_place)
        found->matrix.parse_bytes = found->needs.kept_scratch = stored_bytes(&array);
    if (has_words)
        found->matrix.parse_bytes = bytes_mul(rows, TEXT_PER_STRING);
    if (!in_place && workspace->surveying)
        return STATUS_OK;

    if (in_place) {
        struct data_file file = {0};
        TRY(file_open(&file.file, spec->path, FILE_INPUT));
        return dense_file_open(&reading->matrix, &file, &array, reading->spec.path);
    }
    /* Words are numbered as they are met, so every node must meet them all. */
    json_t *copied = NULL;
    int status = copy_array(&copied, spec, dataset, array,
                            has_words ? (struct split){0} : reading->split, reading, workspace);
    if (!status && has_words)
        status = word_source_of_numbers(&reading->matrix, json_object_get(copied, "words"));
    json_decref(copied);
    return status;
}

/* MATLAB keeps a sparse matrix as a group of three datasets, by columns. */
static int read_group(const char *group, struct sparse_arrays *arrays, struct reading *reading,
                      struct ingest_workspace *workspace)
{
    static const char *const names[SPARSE_ARRAYS] = {"data", "jc", "ir"};
    char dataset[PATH_MAX];
    for (int i = 0; i < SPARSE_ARRAYS; i++) {
        json_t *answer;
        snprintf(arrays->names[i], PATH_MAX, "%s, dataset %s", reading->spec.path, names[i]);
        arrays->parts[i].spec.path = arrays->names[i];
        arrays->parts[i].split = reading->split;
        TRY(path_join(dataset, group, names[i]));
        TRY(ask_reader(&answer, &reading->spec, dataset, NULL, (struct slab){0}));
        int status = read_array(answer, &reading->spec, &arrays->parts[i], workspace);
        json_decref(answer);
        TRY(status);
    }
    arrays->cols = arrays->parts[ARRAY_OUTER].found.matrix.rows - 1;
    return sparse_arrays_read(arrays, reading, workspace);
}

int read_hdf5(struct reading *reading, struct ingest_workspace *workspace)
{
    const struct input_spec *spec = &reading->spec;
    json_t *answer;
    TRY(ask_reader(&answer, spec, spec->dataset ? spec->dataset : "", NULL, (struct slab){0}));
    const char *group = json_string_value(json_object_get(answer, "sparse_group"));
    struct sparse_arrays arrays = {LAYOUT_CSC, json_integer_at(answer, "rows"),
                                   .one_based = STATED_NO};
    int status = group ? read_group(group, &arrays, reading, workspace)
                       : read_array(answer, spec, reading, workspace);
    sparse_arrays_close(&arrays);
    json_decref(answer);
    return status;
}
