#include "jobs/linear/sparse/qr/blocks.h"

#include "jobs/linear/sparse/qr/tables.h"

#include <string.h>

/* Inlined with constants, so that each memcpy is one move. */
static inline void move_sized(struct view packed, struct view spread, const int32_t *indices,
                              bool gathering, size_t size)
{
    for (int64_t col = 0; col < packed.cols; col++) {
        char *near = view_at(packed, 0, col), *far = view_at(spread, 0, col);
        for (int64_t row = 0; row < packed.rows; row++, near += size) {
            char *there = far + (indices[row] & INDEX_BITS) * size;
            memcpy(gathering ? near : there, gathering ? there : near, size);
        }
    }
}

static inline void move_rows(struct view packed, struct view spread, const int32_t *indices,
                             bool gathering)
{
    if (element_size(packed.type) == 4)
        move_sized(packed, spread, indices, gathering, 4);
    else if (element_size(packed.type) == 8)
        move_sized(packed, spread, indices, gathering, 8);
    else
        move_sized(packed, spread, indices, gathering, 16);
}

void gather_rows(struct view packed, struct view spread, const int32_t *indices)
{
    move_rows(packed, spread, indices, true);
}

void scatter_rows(struct view spread, struct view packed, const int32_t *indices)
{
    move_rows(packed, spread, indices, false);
}

void reflect(struct device *device, enum transform op, struct view v, struct view t,
             struct view block, void *work)
{
    const struct backend *ops = device->ops;
    struct view product = view_of(work, block.type, t.rows, block.cols);
    struct view weights = view_cols(product, block.cols, block.cols);
    ops->multiply(device, LANE_COMPUTE, 1, ADJOINT, v, PLAIN, block, 0, product);
    ops->multiply(device, LANE_COMPUTE, 1, op, t, PLAIN, product, 0, weights);
    ops->multiply(device, LANE_COMPUTE, -1, PLAIN, v, PLAIN, weights, 1, block);
}
