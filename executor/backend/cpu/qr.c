#include "backend/cpu/blas.h"
#include "backend/cpu/limits.h"
#include "backend/cpu/operations.h"
#include "base/sizes.h"

void cpu_qr_panel(struct device *device, enum lane lane, struct view panel, struct view t,
                  struct view r, struct workspace work)
{
    (void)device, (void)lane, (void)work;
    int bad_argument;
    blas_geqrt3[panel.type](COUNT(panel.rows), COUNT(panel.cols), MATRIX(panel), MATRIX(t),
                            &bad_argument);
    for (int64_t col = 0; col < panel.cols; col++) {
        struct view upper = view_block(panel, 0, col, col + 1, 1);
        view_copy(view_block(r, 0, col, col + 1, 1), upper);
        view_zero(upper);
        view_set(panel, col, col, 1);
        view_zero(view_block(r, col + 1, col, panel.cols - col - 1, 1));
        view_zero(view_block(t, col + 1, col, panel.cols - col - 1, 1));
    }
}

void cpu_qr_absorb(struct device *device, enum lane lane, struct view stack, struct workspace work)
{
    (void)device, (void)lane;
    int64_t cols = stack.cols;
    int64_t block = min64(cols, cols < 1024 ? ABSORB_NARROW_BLOCK : ABSORB_WIDE_BLOCK);
    struct view t = view_of(work.data, stack.type, block, cols);
    /* tpqrt sweeps its rows once for each block, so a narrow stack goes a cacheful at a time. */
    int64_t cached = max64(ABSORB_CACHE_BYTES / (cols * element_size(stack.type)), 512);
    int64_t step = block > ABSORB_NARROW_BLOCK ? stack.rows : cached;
    for (int64_t row = cols; row < stack.rows; row += step) {
        struct view rows = view_rows(stack, row, min64(step, stack.rows - row));
        int bad_argument;
        blas_tpqrt[stack.type](COUNT(rows.rows), COUNT(cols), COUNT(0), COUNT(block), MATRIX(stack),
                               MATRIX(rows), MATRIX(t), view_at(t, 0, cols), &bad_argument);
    }
}
