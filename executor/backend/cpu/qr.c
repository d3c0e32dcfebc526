#include "backend/cpu/blas.h"
#include "backend/cpu/operations.h"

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
