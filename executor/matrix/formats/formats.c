#include "matrix/formats/formats.h"

#include <fnmatch.h>

#include "matrix/formats/hdf5/hdf5.h"
#include "matrix/formats/matlab/mat5.h"
#include "matrix/formats/numpy/numpy.h"
#include "matrix/formats/parquet/parquet.h"
#include "matrix/formats/sparse_text/sparse_text.h"
#include "matrix/formats/table/csv.h"
#include "spec/input.h"

#define COMPRESSED "?(.gz|.zst|.bz2|.xz)"

#define TABLE_KEYS (KEY_SKIP_ROWS | KEY_HEADER | KEY_DELIMITER | KEY_DECIMAL | KEY_COMMENTS)
#define FRAME_KEYS (KEY_CATEGORICAL | KEY_LEVELS | KEY_MISSING)
#define INDEX_KEYS (KEY_SKIP_ROWS | KEY_INDEX_BASE)

const struct format formats[] = {
    [FORMAT_NPY] = {read_in_place, NULL, "*.npy", false, true, KEY_ORDER},
    [FORMAT_NPZ] = {read_npz, NULL, "*.npz", false, false, KEY_DATASET},
    [FORMAT_HDF5] = {read_hdf5, NULL, "*.@(h5|hdf5|mat|nc)", false, false, KEY_DATASET},
    [FORMAT_RAW] = {read_in_place, NULL, "*.@(raw|bin)", false, true, KEY_ORDER | KEY_OFFSET},
    [FORMAT_CSV] = {NULL, read_csv, "*.[ct]sv" COMPRESSED, true, true, TABLE_KEYS | FRAME_KEYS},
    [FORMAT_LIBSVM] = {NULL, read_libsvm, "*.@(libsvm|svm|svmlight)" COMPRESSED, true, true,
                       INDEX_KEYS},
    [FORMAT_MTX] = {NULL, read_mtx, "*.@(mtx|mm)" COMPRESSED, true, true, INDEX_KEYS},
    [FORMAT_IJV] = {NULL, read_ijv, "*.ijv" COMPRESSED, true, true, INDEX_KEYS | KEY_HEADER},
    [FORMAT_MAT5] = {read_mat5, NULL, NULL, false, false, KEY_DATASET},
    [FORMAT_PARQUET] = {read_parquet, NULL, "*.@(parquet|pq)", false, true, FRAME_KEYS},
    [FORMAT_CSR] = {read_csr, NULL, NULL, true, true, KEY_INDEX_BASE | TABLE_KEYS},
};

int format_check_keys(const struct input_spec *spec, enum input_format format)
{
    unsigned stray = format ? spec->given_keys & ~formats[format].keys : 0;
    if (!stray)
        return STATUS_OK;
    return fail(STATUS_INPUT, "%s: %s.%s does not apply to %s, whose format is %s; remove it",
                spec->place, spec->key, format_key_name(stray), spec->path,
                input_format_names[format]);
}

enum input_format format_from_name(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].pattern && !fnmatch(formats[i].pattern, path, FNM_EXTMATCH | FNM_CASEFOLD))
            return i;
    return FORMAT_AUTO;
}
