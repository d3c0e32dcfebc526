#include "matrix/formats/matlab/mat5.h"

#include "matrix/formats/matlab/variable.h"
#include "matrix/staging/files/dense_file.h"
#include "matrix/staging/sparse/sparse_arrays.h"

#include <stdio.h>

enum { MAX_VARIABLES = 4096, VALUES_AT_ONCE = 32768 };

struct mat_file {
    struct reading *reading;
    struct ingest_workspace *workspace;
    struct file file;
    struct mat_variable variable;
    struct spool *spool;
    struct source *halves[2]; /* the real and the imaginary parts */
    struct sparse_arrays arrays;
};

static int open_variable(struct mat_file *mat, uint64_t offset, bool swapped)
{
    byte_stream_close(&mat->variable.stream);
    return mat_variable_open(&mat->variable, &mat->file, offset, swapped, mat->workspace->coded);
}

static int choose_variable(struct mat_file *mat)
{
    const struct input_spec *spec = &mat->reading->spec;
    const struct mat_variable *variable = &mat->variable;
    char order[2], names[400] = "";
    uint64_t size, chosen = 0, offset = MAT_HEADER_BYTES;
    int matrices = 0;
    TRY(file_size(&mat->file, &size));
    TRY(file_read(&mat->file, order, sizeof order, offset - sizeof order));
    for (int count = 0; offset < size; offset = variable->next, count++) {
        if (count == MAX_VARIABLES)
            return fail(STATUS_INPUT, "%s: has more than %d variables; save the matrix alone",
                        spec->path, MAX_VARIABLES);
        TRY(open_variable(mat, offset, *order == 'M'));
        if (!variable->is_matrix)
            continue;
        if (spec->dataset && !strcmp(spec->dataset, variable->name))
            return STATUS_OK;
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", matrices++ ? ", " : "", variable->name);
        chosen = offset;
    }
    if (!matrices)
        return fail(STATUS_INPUT,
                    "%s: has no matrix of numbers; save one as a variable of its own, outside any "
                    "struct, cell or table",
                    spec->path);
    if (matrices > 1 || spec->dataset)
        return fail(STATUS_INPUT, "%s: set %s.dataset to one of its matrices: %s", spec->path,
                    spec->key, names);
    return open_variable(mat, chosen, *order == 'M');
}

/* Copies an element to scratch, and opens its first array->rows x array->cols values. */
static int copy_element(struct mat_file *mat, const struct mat_element *element,
                        const struct stored_array *array, struct source **source, const char *name)
{
    if (element->bytes < stored_bytes(array))
        return mat_variable_damaged(&mat->variable);
    TRY(workspace_spool(mat->workspace, SPOOL_VALUES, &mat->spool));
    TRY(mat_variable_copy(&mat->variable, element, mat->spool));
    return dense_file_open(source, &mat->spool->data, array, name);
}

/* MATLAB stores all the real parts, then all the imaginary ones, perhaps in another type. */
static int join_halves(struct mat_file *mat, int64_t count)
{
    char *buffer = mat->workspace->windows;
    double *values = (double *)(buffer + SOURCE_BUFFER_BYTES);
    TRY(workspace_spool(mat->workspace, SPOOL_VALUES, &mat->spool));
    for (int64_t done = 0; done < count; done += VALUES_AT_ONCE) {
        int64_t run = min64(VALUES_AT_ONCE, count - done);
        for (int half = 0; half < 2; half++)
            TRY(source_read_block(mat->halves[half], done, 0,
                                  (struct view){values + half, 1, run, 2, REAL64}, true, buffer));
        TRY(spool_put(mat->spool, values, 2 * run * sizeof *values));
    }
    return spool_finish(mat->spool);
}

/* `array` has its shape, and the type of `element`, which holds the real parts. */
static int copy_values(struct mat_file *mat, struct mat_element element, struct stored_array array,
                       struct reading *to)
{
    const char *name = mat->reading->spec.path;
    if (!mat->variable.is_complex)
        return copy_element(mat, &element, &array, &to->matrix, name);
    struct stored_array half = {array.dtype, array.rows * array.cols, .cols = 1};
    TRY(copy_element(mat, &element, &half, &mat->halves[0], name));
    TRY(mat_variable_next(&mat->variable, &element, &half.dtype));
    TRY(copy_element(mat, &element, &half, &mat->halves[1], name));
    TRY(join_halves(mat, half.rows));
    array.dtype = dtype_of(element_of(true, true));
    return dense_file_open(&to->matrix, &mat->spool->data, &array, name);
}

static void describe_copy(struct findings *found, struct stored_array array, bool is_complex)
{
    array.dtype = is_complex ? dtype_of(element_of(true, true)) : array.dtype;
    found->matrix = stored_info(&array);
    found->matrix.parse_bytes = found->needs.kept_scratch = stored_bytes(&array);
    found->needs.passing_scratch = is_complex ? stored_bytes(&array) : 0;
}

static int read_dense(struct mat_file *mat)
{
    struct mat_variable *variable = &mat->variable;
    struct reading *reading = mat->reading;
    struct mat_element element;
    struct stored_array array = {
        .rows = variable->rows, .cols = variable->cols, .by_columns = true};
    /* SciPy saves a vector as a row, as MATLAB often does. */
    if (reading->is_target && array.rows == 1)
        array = (struct stored_array){.rows = array.cols, .cols = 1};
    array.is_vector = array.cols == 1;
    TRY(mat_variable_next(variable, &element, &array.dtype));
    if (element.bytes != stored_bytes(&array))
        return mat_variable_damaged(variable);
    if (variable->stream.coding == CODING_NONE && !variable->is_complex && !element.is_small) {
        struct data_file file = {0};
        array.offset = variable->stream.offset;
        reading->found.matrix = stored_info(&array);
        if (array.offset + element.bytes > variable->next)
            return mat_variable_damaged(variable);
        TRY(file_open(&file.file, reading->spec.path, FILE_INPUT));
        return dense_file_open(&reading->matrix, &file, &array, reading->spec.path);
    }
    describe_copy(&reading->found, array, variable->is_complex);
    if (!workspace_writes(mat->workspace))
        return STATUS_OK;
    TRY(copy_values(mat, element, array, reading));
    return mat_variable_finish(variable);
}

/* `element` holds the row indices. The column starts follow, and the last of those is the count of
 * entries: the other arrays may have room for more. */
static int copy_arrays(struct mat_file *mat, struct mat_element element,
                       struct stored_array arrays[SPARSE_ARRAYS])
{
    struct reading *parts = mat->arrays.parts;
    struct stored_array *values = &arrays[ARRAY_VALUES];
    const char *name = mat->reading->spec.path;
    TRY(copy_element(mat, &element, &arrays[ARRAY_INDICES], &parts[ARRAY_INDICES].matrix, name));
    TRY(mat_variable_next(&mat->variable, &element, &arrays[ARRAY_OUTER].dtype));
    TRY(copy_element(mat, &element, &arrays[ARRAY_OUTER], &parts[ARRAY_OUTER].matrix, name));
    double count;
    TRY(source_read_block(parts[ARRAY_OUTER].matrix, mat->variable.cols, 0,
                          view_of(&count, REAL64, 1, 1), false, mat->workspace->windows));
    if (count < 0 || count > (double)values->rows)
        return mat_variable_damaged(&mat->variable);
    values->rows = arrays[ARRAY_INDICES].rows = (int64_t)count;
    parts[ARRAY_INDICES].matrix->info.rows = values->rows;
    TRY(mat_variable_next(&mat->variable, &element, &values->dtype));
    /* MATLAB tags a logical matrix's bytes as doubles. */
    if (mat->variable.logical && element.bytes < stored_bytes(values))
        values->dtype = (struct dtype){'b', 1, false};
    TRY(copy_values(mat, element, *values, &parts[ARRAY_VALUES]));
    return mat_variable_finish(&mat->variable);
}

static int read_sparse(struct mat_file *mat)
{
    struct mat_variable *variable = &mat->variable;
    struct mat_element element;
    struct dtype index;
    TRY(mat_variable_next(variable, &element, &index));
    int64_t room = element.bytes / index.size;
    struct stored_array arrays[SPARSE_ARRAYS] = {
        [ARRAY_VALUES] = {dtype_of(REAL64), room, .cols = 1},
        [ARRAY_OUTER] = {index, variable->cols + 1, .cols = 1},
        [ARRAY_INDICES] = {index, room, .cols = 1}};
    mat->arrays.rows = variable->rows;
    mat->arrays.cols = variable->cols;
    if (workspace_writes(mat->workspace))
        TRY(copy_arrays(mat, element, arrays));
    arrays[ARRAY_VALUES].dtype = dtype_of(REAL64);
    for (int i = 0; i < SPARSE_ARRAYS; i++) {
        struct findings *found = &mat->arrays.parts[i].found;
        mat->arrays.parts[i].spec.path = mat->reading->spec.path;
        describe_copy(found, arrays[i], i == ARRAY_VALUES && variable->is_complex);
        found->needs.kept_scratch += found->needs.passing_scratch;
    }
    return sparse_arrays_read(&mat->arrays, mat->reading, mat->workspace);
}

int read_mat5(struct reading *reading, struct ingest_workspace *workspace)
{
    struct mat_file mat = {reading, workspace, .arrays = {LAYOUT_CSC, .one_based = STATED_NO}};
    TRY(file_open(&mat.file, reading->spec.path, FILE_INPUT));
    int status = choose_variable(&mat);
    if (!status)
        status = mat.variable.sparse ? read_sparse(&mat) : read_dense(&mat);
    struct workspace_needs *needs = &reading->found.needs;
    needs->window_bytes = max64(needs->window_bytes, 1);
    needs->library_bytes = 64 * KIB; /* zlib's */
    sparse_arrays_close(&mat.arrays);
    source_close(&mat.halves[0]);
    source_close(&mat.halves[1]);
    byte_stream_close(&mat.variable.stream);
    file_close(&mat.file);
    return status;
}
