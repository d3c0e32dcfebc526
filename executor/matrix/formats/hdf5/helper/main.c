/* matfit-hdf5 FILE KEY DATASET [DESTINATION SLAB]: describes a dataset as JSON, and copies its
 * values. An empty DATASET means the only one. KEY is the input's, for messages. SLAB is
 * "ROW END_ROW COLUMN END_COLUMN" of the matrix. */
#include "base/status.h"
#include "matrix/formats/hdf5/helper/dataset.h"

#include <jansson.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define SPARSE_MARK "MATLAB_sparse"

struct candidates {
    const char *path;
    int count, status;
    char last[PATH_MAX], all[600];
};

static bool has_attribute(hid_t file, const char *object, const char *attribute)
{
    return H5Aexists_by_name(file, object, attribute, H5P_DEFAULT) > 0;
}

/* Not MATLAB's own #refs#, the parts of a sparse matrix, or netCDF's dimensions. */
static herr_t consider(hid_t file, const char *name, const H5L_info_t *link, void *context)
{
    struct candidates *found = context;
    size_t length = strlen(found->last), used = strlen(found->all);
    if (link->type != H5L_TYPE_HARD || *name == '#' ||
        (found->count && !strncmp(name, found->last, length) && name[length] == '/'))
        return 0;
    hid_t object = H5Oopen(file, name, H5P_DEFAULT);
    if (object < 0 && !found->status)
        found->status = refuse_if_newer(found->path);
    if ((H5Iget_type(object) == H5I_DATASET && !has_attribute(file, name, "REFERENCE_LIST")) ||
        has_attribute(file, name, SPARSE_MARK)) {
        snprintf(found->last, sizeof found->last, "%s", name);
        snprintf(found->all + used, sizeof found->all - used, "%s%s", found->count++ ? ", " : "",
                 name);
    }
    H5Oclose(object);
    return strlen(found->all) + 1 == sizeof found->all; /* the list is full: stop */
}

static int print(json_t *answer, const char *path)
{
    return json_dumpf(answer, stdout, 0) || fflush(stdout)
               ? fail(STATUS_INPUT, "%s: the dataset's name is not UTF-8", path)
               : STATUS_OK;
}

static int describe_sparse(hid_t file, const char *path, const char *name)
{
    int64_t rows = 0;
    hid_t attribute = H5Aopen_by_name(file, name, SPARSE_MARK, H5P_DEFAULT, H5P_DEFAULT);
    if (H5Sget_simple_extent_npoints(H5Aget_space(attribute)) != 1 ||
        H5Aread(attribute, H5T_NATIVE_INT64, &rows) < 0 || rows < 0)
        return fail(STATUS_INPUT, "%s: the sparse matrix %s is damaged", path, name);
    return print(json_pack("{s:s, s:I}", "sparse_group", name, "rows", (json_int_t)rows), path);
}

static int copy_slab(struct dataset *dataset, bool transposed, const char *destination, char *slab)
{
    for (int side = 0; side < 2; side++) {
        dataset->first[side ^ transposed] = strtoull(slab, &slab, 10);
        dataset->end[side ^ transposed] = strtoull(slab, &slab, 10);
    }
    return dataset_copy(dataset, destination);
}

static int serve(const char *path, const char *key, const char *name, const char *destination,
                 char *slab)
{
    static struct candidates found;
    found.path = path;
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    TRY(file < 0 ? refuse_if_newer(path) : STATUS_OK);
    if (file < 0)
        return fail(STATUS_INPUT, "%s: truncated, damaged, still being written, or not HDF5", path);
    if (!*name || H5Oopen(file, name, H5P_DEFAULT) < 0) {
        TRY(*name ? refuse_if_newer(path) : STATUS_OK);
        H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, consider, &found);
        TRY(found.status);
        if (*name || found.count != 1)
            return fail(STATUS_INPUT, "%s: set %s.dataset to one of its datasets: %s", path, key,
                        found.count ? found.all : "it has none");
        name = found.last;
    }
    if (has_attribute(file, name, SPARSE_MARK))
        return describe_sparse(file, path, name);
    if (has_attribute(file, name, "MATLAB_empty") ||
        has_attribute(file, name, "MATLAB_object_decode"))
        return fail(STATUS_INPUT, "%s: %s is empty, or is not a matrix of numbers", path, name);
    struct dataset dataset;
    TRY(dataset_open(&dataset, file, path, name));
    /* MATLAB stores by columns, so that its matrices look transposed. */
    bool matlab = dataset.rank == 2 && has_attribute(file, name, "MATLAB_class");
    if (destination)
        TRY(copy_slab(&dataset, matlab, destination, slab));
    json_int_t rows = (json_int_t)dataset.extent[matlab],
               cols = (json_int_t)dataset.extent[!matlab];
    return print(
        json_pack("{s:s, s:s, s:I, s:I, s:b, s:b, s:I, s:I, s:I, s:I, s:o*}", "dataset", name,
                  "dtype", dtype_name(dataset.dtype), "rows", rows, "cols", cols, "by_columns",
                  matlab, "vector", dataset.rank < 2 || (matlab && cols == 1), "offset",
                  (json_int_t)dataset.offset, "buffer_bytes", (json_int_t)dataset.buffer_bytes,
                  "byte_sum", (json_int_t)dataset.byte_sum, "sources", (json_int_t)dataset.sources,
                  "words", dataset.words ? class_table_words(dataset.words) : NULL),
        path);
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Many cluster file systems have no locks, and a reader needs none. */
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    int status = argc != 4 && argc != 6 ? fail(STATUS_INPUT, "matfit-hdf5 is run by matfit")
                                        : serve(argv[1], argv[2], argv[3], argv[4], argv[argc - 1]);
    fprintf(stderr, "%s\n", failure_message());
    _exit(status);
}
