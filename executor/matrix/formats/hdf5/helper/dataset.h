/* A numeric vector or matrix in an HDF5 file. */
#ifndef MATFIT_MATRIX_FORMATS_HDF5_HELPER_DATASET_H
#define MATFIT_MATRIX_FORMATS_HDF5_HELPER_DATASET_H

#include "matrix/formats/hdf5/helper/packing.h"
#include "matrix/staging/class_table.h"
#include "matrix/staging/files/dtype.h"

#include <hdf5.h>

struct dataset {
    const char *path; /* of the file */
    hid_t id, memory_type;
    struct dtype dtype;
    struct packing packing;
    hid_t string_type;         /* in memory, if it holds strings; then a value is a word's number */
    struct class_table *words; /* of those copied */
    uint64_t sources;          /* a hash of the other files that it is in, or 0 */
    int rank;
    hsize_t extent[2], tile[2]; /* as stored, by rows; a tile is read at once */
    hsize_t first[2], end[2];   /* of the slab to copy; at first, all of it */
    int64_t offset;             /* where it lies whole in the file, as dtype; else -1 */
    uint64_t buffer_bytes;      /* to copy it, the library's own included */
    uint64_t byte_sum;          /* of what was copied */
};

int dataset_open(struct dataset *dataset, hid_t file, const char *path, const char *name);

/* If the library's last error was a version that it does not know, says so; otherwise STATUS_OK. */
int refuse_if_newer(const char *path);

/* Writes the slab's bare values to a file. */
int dataset_copy(struct dataset *dataset, const char *destination);

#endif
