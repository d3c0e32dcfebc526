/* The shape of a problem, and the runs of rows that a pass works through. */
#ifndef MATFIT_JOBS_MULTILOGREG_DATA_CHUNK_H
#define MATFIT_JOBS_MULTILOGREG_DATA_CHUNK_H

#include "base/view.h"

/* A model is features + 1 lines of `stride` values, the last line being the intercepts. The
 * baseline is the last class, with weights of zero. */
struct shape {
    int64_t rows, features, nnz, max_row_nnz;
    int64_t classes;
    int64_t stride;    /* classes, padded to whole vectors */
    enum element type; /* of X and of a pass's arithmetic */
    bool sparse, weighted;
    /* The model is large beside sparse rows, as for text, so that its copies are most of the memory
     * and of the time. Training then pads it less, and keeps fewer and smaller copies. */
    bool lean;
    int64_t baseline; /* its place among the ascending labels */
};

/* Row-major values when dense; compressed rows when sparse. */
struct chunk {
    int64_t first_row, rows, nnz;
    void *values;
    int32_t *columns;
    int64_t *starts;
    int32_t *labels; /* the baseline is classes - 1 */
    void *weights;   /* of the shape's type, as data/weighting.h defines them; or NULL */
};

/* The most columns in one product on the CPU, which bounds OpenBLAS's hidden buffers. */
enum { TILE_WIDEST_PRODUCT = 512 };

#ifndef __cplusplus
int64_t shape_stride(int64_t classes, enum element type, bool lean);

static inline int64_t shape_weight_count(const struct shape *shape)
{
    return (shape->features + 1) * shape->stride;
}

uint64_t shape_model_bytes(const struct shape *shape);

/* Of one row's weight. */
static inline int64_t shape_row_weight_bytes(const struct shape *shape)
{
    return shape->weighted ? (int64_t)element_size(shape->type) : 0;
}

/* A chunk laid out in one block of memory, on the host or on a card. */
uint64_t chunk_bytes(const struct shape *shape, int64_t rows, int64_t nnz);
struct chunk chunk_at(const struct shape *shape, void *data, int64_t rows, int64_t nnz);

/* A run of its rows, to compute on. A sparse one shares its parent's entries. */
struct chunk chunk_tile(const struct shape *shape, const struct chunk *chunk, int64_t row,
                        int64_t rows);

/* Its arrays as plain words, to copy. */
enum { CHUNK_ARRAYS = 5 };
struct view chunk_array(const struct shape *shape, const struct chunk *chunk, int index);

/* An entry of an array of the shape's type. */
static inline double shape_value(const struct shape *shape, const void *values, int64_t at)
{
    return shape->type == REAL64 ? ((const double *)values)[at] : ((const float *)values)[at];
}

static inline double chunk_weight(const struct shape *shape, const struct chunk *chunk, int64_t row)
{
    return chunk->weights ? shape_value(shape, chunk->weights, row) : 1;
}

static inline void chunk_set_weight(const struct shape *shape, const struct chunk *chunk,
                                    int64_t row, double weight)
{
    if (shape->type == REAL64)
        ((double *)chunk->weights)[row] = weight;
    else
        ((float *)chunk->weights)[row] = (float)weight;
}

/* One row of a chunk in host memory. */
struct row {
    const void *values;
    const int32_t *columns; /* NULL when dense */
    int64_t count;
    int32_t label;
    bool is_double;
    double weight;
};

static inline struct row chunk_row(const struct shape *shape, const struct chunk *chunk,
                                   int64_t row)
{
    int64_t first = shape->sparse ? chunk->starts[row] : row * shape->features;
    return (struct row){(const char *)chunk->values + first * element_size(shape->type),
                        shape->sparse ? chunk->columns + first : NULL,
                        shape->sparse ? chunk->starts[row + 1] - first : shape->features,
                        chunk->labels[row],
                        shape->type == REAL64,
                        chunk_weight(shape, chunk, row)};
}

static inline int64_t row_column(struct row row, int64_t at)
{
    return row.columns ? row.columns[at] : at;
}

static inline double row_value(struct row row, int64_t at)
{
    return row.is_double ? ((const double *)row.values)[at] : ((const float *)row.values)[at];
}
#endif

#endif
