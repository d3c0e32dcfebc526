/* A triangle absorbs the rows stacked under it. */
#include "backend/cpu/blas.h"
#include "backend/cpu/operations.h"
#include "backend/cpu_limits.h"
#include "backend/scalar.h"
#include "base/sizes.h"

#include <complex.h>

static double dot(struct view rows, int64_t left, int64_t right)
{
    const void *x = view_at(rows, 0, left), *y = view_at(rows, 0, right);
    return rows.type == REAL64 ? ddot_(COUNT(rows.rows), x, COUNT(1), y, COUNT(1))
                               : sdot_(COUNT(rows.rows), x, COUNT(1), y, COUNT(1));
}

/* Reflects a few real columns into their square of the triangle, and forms T. */
static void reflect_block(struct view square, struct view rows, struct view t)
{
    view_zero(t);
    for (int64_t col = 0; col < rows.cols; col++) {
        blas_larfg[rows.type](COUNT(rows.rows + 1), view_at(square, col, col),
                              view_at(rows, 0, col), COUNT(1), view_at(t, col, col));
        double tau = creal(view_get(t, col, col)), column[ABSORB_NARROW_BLOCK] = {0};
        for (int64_t later = col + 1; later < rows.cols; later++) {
            double top = creal(view_get(square, col, later)),
                   weight = tau * (top + dot(rows, col, later));
            union scalar minus = scalar_of(rows.type, -weight);
            view_set(square, col, later, top - weight);
            blas_axpy[rows.type](COUNT(rows.rows), &minus, view_at(rows, 0, col), COUNT(1),
                                 view_at(rows, 0, later), COUNT(1));
        }
        for (int64_t earlier = 0; earlier < col; earlier++) {
            double overlap = -tau * dot(rows, earlier, col);
            for (int64_t row = 0; row <= earlier; row++)
                column[row] += overlap * creal(view_get(t, row, earlier));
        }
        view_copy(view_block(t, 0, col, col, 1), view_of(column, REAL64, col, 1));
    }
}

/* As tpqrt, whose level-2 calls all take one lock in OpenBLAS, so that many threads stall on it. */
static void absorb_real(struct view triangle, struct view rows, struct workspace work)
{
    const int64_t block = ABSORB_NARROW_BLOCK;
    struct view room = view_of(work.data, rows.type, block, 2 * rows.cols + block);
    for (int64_t first = 0; first < rows.cols; first += block) {
        int64_t width = min64(block, rows.cols - first), end = first + width,
                rest = rows.cols - end;
        struct view v = view_cols(rows, first, width), later = view_cols(rows, end, rest);
        struct view top = view_block(triangle, first, end, width, rest),
                    t = view_block(room, 0, 0, width, width);
        struct view projected = view_block(room, 0, block, width, rest);
        struct view weighted = view_block(room, 0, block + rest, width, rest);
        reflect_block(view_block(triangle, first, first, width, width), v, t);
        view_copy(projected, top);
        cpu_multiply(NULL, LANE_COMPUTE, 1, ADJOINT, v, PLAIN, later, 1, projected);
        cpu_multiply(NULL, LANE_COMPUTE, 1, ADJOINT, t, PLAIN, projected, 0, weighted);
        cpu_multiply(NULL, LANE_COMPUTE, -1, ADJOINT, t, PLAIN, projected, 1, top);
        cpu_multiply(NULL, LANE_COMPUTE, -1, PLAIN, v, PLAIN, weighted, 1, later);
    }
}

void cpu_qr_absorb(struct device *device, enum lane lane, struct view stack, struct workspace work)
{
    (void)device, (void)lane;
    int64_t cols = stack.cols;
    if (cols <= ABSORB_THIN_COLS && stack.type == REAL64) {
        cpu_absorb_thin(stack, work);
        return;
    }
    bool narrow = cols < 1024;
    int64_t block = min64(cols, narrow ? ABSORB_NARROW_BLOCK : ABSORB_WIDE_BLOCK);
    struct view t = view_of(work.data, stack.type, block, cols);
    /* Each block of columns sweeps the rows, so a narrow stack goes a cacheful at a time. */
    int64_t cached = max64(ABSORB_CACHE_BYTES / (cols * element_size(stack.type)), 512);
    int64_t step = narrow ? cached : stack.rows;
    for (int64_t row = cols; row < stack.rows; row += step) {
        struct view rows = view_rows(stack, row, min64(step, stack.rows - row));
        int bad_argument;
        if (narrow && !element_is_complex(stack.type))
            absorb_real(stack, rows, work);
        else
            blas_tpqrt[stack.type](COUNT(rows.rows), COUNT(cols), COUNT(0), COUNT(block),
                                   MATRIX(stack), MATRIX(rows), MATRIX(t), view_at(t, 0, cols),
                                   &bad_argument);
    }
}
