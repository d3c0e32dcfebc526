#include "matrix/formats/formats.h"

#include <fnmatch.h>

#include "matrix/formats/hdf5/hdf5.h"
#include "matrix/formats/numpy/numpy.h"
#include "matrix/formats/sparse_text/sparse_text.h"
#include "matrix/formats/table/csv.h"

#define COMPRESSED "?(.gz|.zst)"

const struct format formats[] = {
    [FORMAT_NPY] = {read_npy, "*.npy", false},
    [FORMAT_NPZ] = {read_npz, "*.npz", false},
    [FORMAT_HDF5] = {read_hdf5, "*.@(h5|hdf5|mat)", false},
    [FORMAT_RAW] = {read_raw, "*.@(raw|bin)", false},
    [FORMAT_CSV] = {read_csv, "*.[ct]sv" COMPRESSED, true},
    [FORMAT_LIBSVM] = {read_libsvm, "*.@(libsvm|svm|svmlight)" COMPRESSED, true},
    [FORMAT_MTX] = {read_mtx, "*.@(mtx|mm)" COMPRESSED, true},
    [FORMAT_IJV] = {read_ijv, "*.ijv" COMPRESSED, true},
    [FORMAT_CSR] = {read_csr, NULL, true},
};

enum input_format format_from_name(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].pattern && !fnmatch(formats[i].pattern, path, FNM_EXTMATCH | FNM_CASEFOLD))
            return i;
    return FORMAT_AUTO;
}
