#include "jobs/multilogreg/data/chunk.h"

#include "base/sizes.h"

enum { NARROWEST_VECTOR = 16, WIDEST_VECTOR = 64, ARRAY_ALIGN = 256 };

/* The same on every processor, since the login node plans for another. */
int64_t shape_stride(int64_t classes, enum element type, bool lean)
{
    int64_t size = element_size(type), vector = NARROWEST_VECTOR;
    while (vector < (lean ? WIDEST_VECTOR / 2 : WIDEST_VECTOR) && vector < classes * size)
        vector *= 2;
    return round_up(classes, vector / size);
}

uint64_t shape_model_bytes(const struct shape *shape)
{
    return bytes_mul(shape_weight_count(shape), element_size(shape->type));
}

static uint64_t array_bytes(const struct shape *shape, int64_t rows, int64_t nnz, int index)
{
    const uint64_t bytes[CHUNK_ARRAYS] = {bytes_mul(nnz, element_size(shape->type)),
                                          bytes_mul(rows, sizeof(int32_t)),
                                          bytes_mul(shape->sparse ? nnz : 0, sizeof(int32_t)),
                                          bytes_mul(shape->sparse ? rows + 1 : 0, sizeof(int64_t)),
                                          bytes_mul(rows, shape_row_weight_bytes(shape))};
    return bytes[index];
}

uint64_t chunk_bytes(const struct shape *shape, int64_t rows, int64_t nnz)
{
    uint64_t bytes = 0;
    for (int i = 0; i < CHUNK_ARRAYS; i++)
        bytes = bytes_add(bytes, round_up(array_bytes(shape, rows, nnz, i), ARRAY_ALIGN));
    return bytes;
}

struct chunk chunk_at(const struct shape *shape, void *data, int64_t rows, int64_t nnz)
{
    void *arrays[CHUNK_ARRAYS];
    for (int i = 0; i < CHUNK_ARRAYS; i++) {
        arrays[i] = data;
        data = (char *)data + round_up(array_bytes(shape, rows, nnz, i), ARRAY_ALIGN);
    }
    return (struct chunk){.rows = rows,
                          .nnz = nnz,
                          .values = arrays[0],
                          .labels = arrays[1],
                          .columns = arrays[2],
                          .starts = arrays[3],
                          .weights = shape->weighted ? arrays[4] : NULL};
}

struct chunk chunk_tile(const struct shape *shape, const struct chunk *chunk, int64_t row,
                        int64_t rows)
{
    struct chunk tile = *chunk;
    tile.first_row += row;
    tile.rows = rows;
    tile.labels += row;
    if (tile.weights)
        tile.weights = (char *)tile.weights + row * element_size(shape->type);
    if (shape->sparse)
        tile.starts += row;
    else
        tile.values = (char *)tile.values + row * shape->features * element_size(shape->type);
    return tile;
}

struct view chunk_array(const struct shape *shape, const struct chunk *chunk, int index)
{
    void *arrays[CHUNK_ARRAYS] = {chunk->values, chunk->labels, chunk->columns, chunk->starts,
                                  chunk->weights};
    uint64_t bytes = array_bytes(shape, chunk->rows, chunk->nnz, index);
    return view_of(arrays[index], REAL32, (int64_t)(bytes / element_size(REAL32)), 1);
}
