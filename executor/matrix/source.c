#include "matrix/source.h"

#include "base/sizes.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { LABELS_AT_ONCE = 65536 };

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

// NOLINTNEXTLINE(misc-no-recursion)
static void release(struct source *source)
{
    if (source->ops->close)
        source->ops->close(source);
    source_close(&source->inner);
}

int source_create(struct source **source, void *filled, size_t bytes)
{
    *source = malloc(bytes);
    if (!*source) {
        release(filled);
        return fail(STATUS_SYSTEM, "out of memory");
    }
    memcpy(*source, filled, bytes);
    return STATUS_OK;
}

int source_wrap(struct source **source, const struct source_ops *ops)
{
    struct source made = **source;
    made.ops = ops;
    made.inner = *source;
    return source_create(source, &made, sizeof made);
}

// NOLINTNEXTLINE(misc-no-recursion)
void source_close(struct source **source)
{
    if (*source)
        release(*source);
    free(*source);
    *source = NULL;
}

int labels_read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    (void)col;
    int32_t classes[LABELS_AT_ONCE];
    const double *values = source->class_values;
    struct view line = transposed ? to : view_of(to.data, to.type, 1, to.rows);
    for (int64_t done = 0; done < line.cols; done += LABELS_AT_ONCE) {
        int64_t count = min64(LABELS_AT_ONCE, line.cols - done);
        TRY(source_read_labels(source, row + done, count, classes, buffer));
        for (int64_t i = 0; i < count; i++)
            view_set(line, 0, done + i, values ? values[classes[i]] : classes[i] + 1);
    }
    return STATUS_OK;
}
