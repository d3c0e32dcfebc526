#include "matrix/source.h"

#include "base/sizes.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

struct matrix_info dense_info(int64_t rows, int64_t cols, enum element type,
                              enum source_order order)
{
    return (struct matrix_info){.rows = rows,
                                .cols = cols,
                                .nnz = bytes_mul(rows, cols),
                                .max_row_nnz = cols,
                                .type = type,
                                .order = order};
}

void name_checksums_add(struct name_checksums *sums, const char *name, size_t length, int64_t col)
{
    uint64_t hash = XXH3_64bits(name, length);
    sums->any_order += hash;
    sums->in_order += XXH3_64bits_withSeed(&hash, sizeof hash, col);
}

static void release(struct source *source)
{
    if (source && source->ops->close)
        source->ops->close(source);
}

int source_create(struct source **source, void *filled, size_t bytes)
{
    *source = malloc(bytes);
    if (!*source) {
        release(filled);
        return fail(STATUS_SYSTEM, "no memory to open an input");
    }
    memcpy(*source, filled, bytes);
    return STATUS_OK;
}

void source_close(struct source **source)
{
    release(*source);
    free(*source);
    *source = NULL;
}
