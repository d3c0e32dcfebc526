/* Householder QR of a triangle above a few columns of doubles, a tile of rows at a time. A tile
 * stays in the first cache, and one sweep applies a reflector and takes the products with the next.
 * BLAS calls on so few columns spend their time packing. */
#include "backend/cpu/blas.h"
#include "backend/cpu/operations.h"
#include "backend/cpu_limits.h"
#include "base/sizes.h"
#include "base/vectorized.h"

#include <math.h>

enum { LANES = 4, GROUP = 4, TILE_ROWS = 120 };
_Static_assert(TILE_ROWS + ABSORB_THIN_COLS <= 2 * ABSORB_WIDE_BLOCK, "the workspace holds both");

typedef double lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(8), may_alias));

#define UNROLLED _Pragma("GCC unroll 4")

/* For `count` columns from `x` on: subtracts weight times v, and leaves in its place the product
 * with `next`. */
INLINE void sweep(lanes *x, int64_t height, int count, const lanes *v, const lanes *next,
                  double *weights)
{
    lanes sums[GROUP] = {0};
    double times[GROUP];
    UNROLLED
    for (int col = 0; col < count; col++)
        times[col] = weights[col];
    for (int64_t i = 0; i < height; i++) {
        lanes along = v[i], across = next[i];
        UNROLLED
        for (int col = 0; col < count; col++) {
            lanes entry = x[col * height + i] - times[col] * along;
            x[col * height + i] = entry;
            sums[col] += entry * across;
        }
    }
    UNROLLED
    for (int col = 0; col < count; col++)
        weights[col] = (sums[col][0] + sums[col][2]) + (sums[col][1] + sums[col][3]);
}

/* Subtracts weight times v from x, turns it into its reflector's vector, and returns tau. */
INLINE double make_reflector(double *head, lanes *x, int64_t height, double weight, const lanes *v)
{
    lanes even = {0}, odd = {0};
    for (int64_t i = 0; i < height; i += 2) {
        x[i] -= weight * v[i];
        x[i + 1] -= weight * v[i + 1];
        even += x[i] * x[i];
        odd += x[i + 1] * x[i + 1];
    }
    even += odd;
    double squares = (even[0] + even[2]) + (even[1] + even[3]), tau, all = squares + *head * *head;
    /* LAPACK takes care of zeros, and of squares out of range. */
    if (!(squares > DBL_MIN / DBL_EPSILON && all < DBL_MAX)) {
        blas_larfg[REAL64](COUNT(height * LANES + 1), head, x, COUNT(1), &tau);
        return tau;
    }
    double diagonal = -copysign(sqrt(all), *head), scale = 1 / (*head - diagonal);
    for (int64_t i = 0; i < height; i++)
        x[i] *= scale;
    tau = (diagonal - *head) / diagonal;
    *head = diagonal;
    return tau;
}

/* The tile's columns follow one another, each of an even `height`. */
VECTORIZED static void reflect_tile(struct view triangle, lanes *tile, int64_t height)
{
    static const lanes zeros[TILE_ROWS / LANES];
    double weights[ABSORB_THIN_COLS] = {0};
    const lanes *v = zeros;
    for (int64_t col = 0, cols = triangle.cols; col < cols; col++) {
        double *row = (double *)triangle.data + col;
        lanes *next = tile + col * height;
        double tau = make_reflector(&row[col * triangle.stride], next, height, weights[col], v);
        int64_t later = col + 1;
        for (; later + GROUP <= cols; later += GROUP)
            sweep(tile + later * height, height, GROUP, v, next, weights + later);
        if (later + 2 <= cols)
            sweep(tile + later * height, height, 2, v, next, weights + later);
        if ((cols - later) % 2)
            sweep(tile + (cols - 1) * height, height, 1, v, next, weights + cols - 1);
        for (later = col + 1; later < cols; later++) {
            weights[later] = tau * (weights[later] + row[later * triangle.stride]);
            row[later * triangle.stride] -= weights[later];
        }
        v = next;
    }
}

static struct view fill_tile(void *room, struct view rows)
{
    struct view tile = view_of(room, REAL64, round_up(rows.rows, 2 * LANES), rows.cols);
    view_copy(view_rows(tile, 0, rows.rows), rows);
    if (tile.rows > rows.rows)
        view_zero(view_rows(tile, rows.rows, tile.rows - rows.rows));
    return tile;
}

void cpu_absorb_thin(struct view stack, struct workspace work)
{
    int64_t cols = stack.cols;
    struct view top = view_rows(stack, 0, cols), rows = view_rows(stack, cols, stack.rows - cols);
    struct view triangle = view_of((double *)work.data + TILE_ROWS * cols, REAL64, cols, cols);
    /* The rows make a triangle of their own first, so that the one on top is rounded only once. */
    if (rows.rows > TILE_ROWS) {
        view_zero(triangle);
        for (int64_t row = 0; row < rows.rows; row += TILE_ROWS) {
            struct view tile =
                fill_tile(work.data, view_rows(rows, row, min64(TILE_ROWS, rows.rows - row)));
            reflect_tile(triangle, tile.data, tile.rows / LANES);
        }
        rows = triangle;
    }
    struct view tile = fill_tile(work.data, rows);
    view_copy(triangle, top);
    reflect_tile(triangle, tile.data, tile.rows / LANES);
    view_copy(top, triangle);
}
