#include "backend/cpu/blas.h"
#include "backend/cpu/operations.h"
#include "backend/cpu_limits.h"
#include "backend/scalar.h"
#include "base/sizes.h"

static const char *letter(enum transform op)
{
    return op == PLAIN ? "N" : "C";
}

void cpu_multiply(struct device *device, enum lane lane, double alpha, enum transform op_a,
                  struct view a, enum transform op_b, struct view b, double beta, struct view c)
{
    (void)device, (void)lane;
    union scalar times = scalar_of(c.type, alpha), plus = scalar_of(c.type, beta);
    int64_t inner = op_a == PLAIN ? a.cols : a.rows;
    if (c.cols == 1 && op_b == PLAIN && inner > 0) {
        blas_gemv[c.type](letter(op_a), COUNT(a.rows), COUNT(a.cols), &times, MATRIX(a), b.data,
                          COUNT(1), &plus, c.data, COUNT(1));
        return;
    }
    int64_t step = c.cols ? divide_up(c.cols, divide_up(c.cols, WIDEST_CALL)) : 1;
    for (int64_t col = 0; col < c.cols && c.rows; col += step)
        blas_gemm[c.type](letter(op_a), letter(op_b), COUNT(c.rows),
                          COUNT(min64(step, c.cols - col)), COUNT(inner), &times, MATRIX(a),
                          op_b == PLAIN ? view_at(b, 0, col) : view_at(b, col, 0), COUNT(b.stride),
                          &plus, view_at(c, 0, col), COUNT(c.stride));
}

void cpu_solve_triangle(struct device *device, enum lane lane, enum triangle triangle,
                        enum transform op, struct view a, struct view b)
{
    const char *half = triangle == UPPER ? "U" : "L", *diagonal = triangle == UPPER ? "N" : "U";
    if (b.cols == 1) {
        blas_trsv[b.type](half, letter(op), diagonal, COUNT(b.rows), MATRIX(a), b.data, COUNT(1));
        return;
    }
    if (triangle == UNIT_LOWER && op == PLAIN && b.rows > LARGEST_TRIANGLE &&
        b.cols > LARGEST_TRIANGLE) {
        int64_t top = round_up(b.rows / 2, 16), rest = b.rows - top;
        struct view upper = view_rows(b, 0, top), lower = view_rows(b, top, rest);
        cpu_solve_triangle(device, lane, triangle, op, a, upper);
        cpu_multiply(device, lane, -1, PLAIN, view_block(a, top, 0, rest, top), PLAIN, upper, 1,
                     lower);
        cpu_solve_triangle(device, lane, triangle, op, view_block(a, top, top, rest, rest), lower);
        return;
    }
    union scalar one = scalar_of(b.type, 1);
    for (int64_t col = 0; col < b.cols; col += WIDEST_CALL)
        blas_trsm[b.type]("L", half, letter(op), diagonal, COUNT(b.rows),
                          COUNT(min64(WIDEST_CALL, b.cols - col)), &one, MATRIX(a),
                          view_at(b, 0, col), COUNT(b.stride));
}
