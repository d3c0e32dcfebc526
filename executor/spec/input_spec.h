/* One entry under `inputs`. Zero, or NULL, where the spec is silent. */
#ifndef MATFIT_SPEC_INPUT_SPEC_H
#define MATFIT_SPEC_INPUT_SPEC_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum input_format {
    FORMAT_AUTO,
    FORMAT_NPY,
    FORMAT_NPZ,
    FORMAT_HDF5,
    FORMAT_RAW,
    FORMAT_CSV,
    FORMAT_LIBSVM,
    FORMAT_MTX,
    FORMAT_IJV,
    FORMAT_CSR,
    FORMAT_MAT5,
    FORMAT_PARQUET,
};

enum generator_name {
    GENERATE_NONE,
    GENERATE_RANDOM,    /* dense, uniform in (-1, 1): rows, cols, dtype, diagonal (added) */
    GENERATE_ONES,      /* dense: rows, cols */
    GENERATE_CLASSES,   /* labelled rows: rows, cols, classes, density (1 is dense) */
    GENERATE_DIAGONALS, /* sparse, ones at +- offsets: rows, offsets, diagonal, permute */
    GENERATE_POISSON,   /* sparse, 7-point stencil on grid^3: grid, permute */
};

/* The keys that only some formats take. */
enum format_key {
    KEY_ORDER = 1,
    KEY_OFFSET = 2,
    KEY_DATASET = 4,
    KEY_INDEX_BASE = 8,
    KEY_HEADER = 16,
    KEY_SKIP_ROWS = 32,
    KEY_DELIMITER = 64,
    KEY_DECIMAL = 128,
    KEY_COMMENTS = 256,
    KEY_CATEGORICAL = 512,
    KEY_MISSING = 1024,
    KEY_LEVELS = 2048,
};

enum tristate { UNSTATED, STATED_NO, STATED_YES };
enum { MAX_OFFSETS = 16, MAX_LISTED_COLUMNS = 128, MAX_CLASSES = 65536 };
#define MAX_ROWS_OF_INPUT ((int64_t)1 << 40)
#define MAX_COLS_OF_INPUT ((int64_t)INT32_MAX)

/* Each is a name, a number from 1, or a range such as 2-5. */
struct column_list {
    int count;
    const char *items[MAX_LISTED_COLUMNS];
};

/* The levels of a categorical column that come first, in this order. */
struct level_order {
    const char *column;
    int count;
    const char **levels;
};

struct input_spec {
    bool present;
    const char *key;   /* "inputs.X", for messages that name the key to set */
    const char *place; /* "job.yaml:4:3" */

    const char *path;
    const char *const *paths; /* when `path` is a list, all of it; `path` is then its first */
    int path_count;
    enum input_format format;
    unsigned given_keys; /* of enum format_key */
    int64_t rows, cols, nnz, classes;
    const char *dtype;          /* NumPy's name or code: float32, ">f8", complex128 */
    enum tristate column_major; /* order: C | F */
    int64_t offset;             /* raw: bytes to skip */
    const char *dataset;        /* hdf5, npz: which array */
    enum tristate one_based;    /* index_base: 0 | 1 */
    const json_t *trained; /* no key: how the model that scores this input read its own, or NULL */
    enum tristate header, comments;
    int64_t skip_rows;
    const char *delimiter, *decimal;
    struct column_list columns, ignore; /* take only these, or all but these */
    const char *target_column;  /* key `target`: this column is the label or right-hand side */
    struct column_list targets; /* when `target` is a list, all of it */
    const char *weights_column;
    struct column_list categorical;
    const struct level_order *orders; /* key `levels`; their columns are in `categorical` too */
    int order_count;
    bool drop_missing;
    bool lacks_intercept; /* no key: it is the matrix of a model that has none */
    bool describing;      /* no key: a command shows or converts the file, and fits nothing */
    bool guess_target;    /* no key: `matfit inspect` takes a lone column of words for labels */
    const char *indptr, *indices, *values; /* csr: three paths */

    enum generator_name generate;
    uint64_t seed;
    double density;
    double diagonal;
    bool has_diagonal;
    int64_t grid;
    int64_t offsets[MAX_OFFSETS];
    int offset_count;
    bool permute; /* rows and columns alike, from the seed */
};

#endif
