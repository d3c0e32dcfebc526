#include "backend/cpu/blas.h"
#include "backend/cpu/operations.h"

enum { LEAF_WIDTH = 8 };

/* `swaps` counts rows from 1, as LAPACK does. */
static void swap(struct view view, const int *swaps, int64_t count, enum transform op)
{
    if (view.cols)
        blas_laswp[view.type](COUNT(view.cols), MATRIX(view), COUNT(1), COUNT(count), swaps,
                              COUNT(op == PLAIN ? 1 : -1));
}

/* Halving turns all but a thin leaf into threaded gemm; OpenBLAS's getrf runs a panel serially. */
static void factor(struct view panel, int *swaps)
{
    if (panel.cols <= LEAF_WIDTH) {
        int zero_pivot;
        blas_getf2[panel.type](COUNT(panel.rows), COUNT(panel.cols), MATRIX(panel), swaps,
                               &zero_pivot);
        return;
    }
    int64_t half = (panel.cols / 2 + LEAF_WIDTH - 1) / LEAF_WIDTH * LEAF_WIDTH;
    struct view left = view_cols(panel, 0, half), right = view_cols(panel, half, panel.cols - half);
    struct view left_below = view_rows(left, half, panel.rows - half);
    struct view right_top = view_rows(right, 0, half);
    struct view right_below = view_rows(right, half, panel.rows - half);

    factor(left, swaps);
    swap(right, swaps, half, PLAIN);
    cpu_solve_triangle(NULL, LANE_COMPUTE, UNIT_LOWER, PLAIN, left, right_top);
    cpu_multiply(NULL, LANE_COMPUTE, -1, PLAIN, left_below, PLAIN, right_top, 1, right_below);
    factor(right_below, swaps + half);
    swap(left_below, swaps + half, right.cols, PLAIN);
    for (int64_t col = half; col < panel.cols; col++)
        swaps[col] += (int)half;
}

void cpu_lu_panel(struct device *device, enum lane lane, struct view panel, struct view pivots,
                  struct workspace work)
{
    (void)device, (void)lane, (void)work;
    int swaps[MAX_PANEL_WIDTH] = {0};
    factor(panel, swaps);
    view_zero(pivots);
    for (int64_t col = 0; col < panel.cols; col++)
        *(int32_t *)view_at(pivots, 0, col) = swaps[col] - 1;
}

void cpu_swap_rows(struct device *device, enum lane lane, enum transform op, struct view pivots,
                   struct view view)
{
    (void)device, (void)lane;
    int swaps[MAX_PANEL_WIDTH];
    for (int64_t col = 0; col < pivots.cols; col++)
        swaps[col] = *(const int32_t *)view_at(pivots, 0, col) + 1;
    swap(view, swaps, pivots.cols, op);
}
