#include "jobs/linear/dense/panels/placement.h"

#include "base/sizes.h"
#include "jobs/linear/dense/panels/packing.h"

/* Wide enough for gemm, while little of its work lies above the diagonal. */
enum { GROUP_COLUMNS = 512 };

int64_t placement_rounds(const struct dense_shape *shape, const struct placement *placement)
{
    return divide_up(shape->panels, placement->nodes);
}

int placement_devices(const struct placement *placement)
{
    return placement->gpus ? placement->gpus : 1;
}

int64_t placement_group(const struct dense_shape *shape, const struct placement *placement)
{
    bool are_neighbours = placement_devices(placement) == 1 && placement->nodes == 1;
    return are_neighbours ? max64(1, min64(GROUP_COLUMNS / shape->width, shape->panels / 8)) : 1;
}

int64_t placement_left_out(const struct dense_shape *shape, const struct placement *placement,
                           int64_t round)
{
    return shape->method->is_hermitian ? (round - round % placement_group(shape, placement)) *
                                             placement->nodes * shape->width
                                       : 0;
}

int64_t placement_window_rows(const struct dense_shape *shape, const struct placement *placement)
{
    if (!shape->method->is_hermitian || !placement_is_in_core(shape, placement))
        return bytes_mul(placement->slots, shape->height);
    int64_t rows = 0, rounds = placement_rounds(shape, placement);
    for (int64_t round = 0; round < rounds; round += placement_devices(placement))
        rows += shape->height - placement_left_out(shape, placement, round);
    return rows;
}

int64_t placement_slab_start(const struct dense_shape *shape, const struct placement *placement,
                             int64_t end)
{
    int devices = placement_devices(placement);
    if (!shape->method->is_hermitian)
        return max64(0, end - placement->slots * devices);
    int64_t filled[MAX_DEVICES] = {0}, room = bytes_mul(placement->slots, shape->height);
    while (end && (filled[(end - 1) % devices] +=
                   shape->height - placement_left_out(shape, placement, end - 1)) <= room)
        end--;
    return end;
}

/* Slabs are found from the matrix's end, so it marks where the distance to `round` halves. */
int64_t placement_slab_end(const struct dense_shape *shape, const struct placement *placement,
                           struct slab_marks *marks, int64_t round)
{
    while (marks->count && marks->ends[marks->count - 1] <= round)
        marks->count--;
    int64_t end = marks->count ? marks->ends[marks->count - 1] : placement_rounds(shape, placement);
    if (!shape->method->is_hermitian)
        return round + (end - round - 1) % (placement->slots * placement_devices(placement)) + 1;
    for (int64_t marked = end, start; (start = placement_slab_start(shape, placement, end)) > round;
         end = start)
        if (2 * (start - round) <= marked - round)
            marks->ends[marks->count++] = marked = start;
    return end;
}

int64_t placement_stays_from(const struct dense_shape *shape, const struct placement *placement)
{
    return placement_slab_start(shape, placement, placement_rounds(shape, placement));
}

bool placement_is_in_core(const struct dense_shape *shape, const struct placement *placement)
{
    return !placement_stays_from(shape, placement);
}

int64_t placement_staged(const struct dense_shape *shape, const struct placement *placement)
{
    return placement->streams || shape->method->is_hermitian ? 0 : placement->resident;
}

/* The pieces stay a small part of the panels' memory. */
int placement_pieces(const struct dense_shape *shape, const struct placement *placement)
{
    int64_t held = placement->finished ? 2 : placement->slots;
    return (int)max64(1,
                      min64(min64(MOST_PIECES, held), shape_panel_bytes(shape) / PIECE_BYTES / 4));
}
