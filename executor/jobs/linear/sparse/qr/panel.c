#include "jobs/linear/sparse/qr/panel.h"

#include "base/sizes.h"
#include "base/vectorized.h"
#include "jobs/linear/sparse/qr/blocks.h"

#include <complex.h>
#include <math.h>

enum { LEAF_WIDTH = 8 };

#define REAL float
#define TYPED(name) name##_single
#include "jobs/linear/sparse/qr/vectors.h"
#undef REAL
#undef TYPED
#define REAL double
#define TYPED(name) name##_double
#include "jobs/linear/sparse/qr/vectors.h"

static double complex dot(struct view x, const void *y)
{
    return (element_is_double(x.type) ? dot_double : dot_single)(x, y);
}

static void combine(struct view y, double complex kept, double complex added, const void *x)
{
    (element_is_double(y.type) ? combine_double : combine_single)(y, kept, added, x);
}

/* Turns the column into its reflector's vector, and returns tau. A tail too short to square is far
 * below rounding, and is dropped. */
static double complex make_reflector(struct view column, double complex *diagonal)
{
    struct view tail = view_rows(column, 1, column.rows - 1);
    double complex head = *diagonal = view_get(column, 0, 0), tau = 0, scale = 0;
    double squares = creal(dot(tail, tail.data));
    if (squares >
        (element_is_double(column.type) ? DBL_MIN / DBL_EPSILON : FLT_MIN / FLT_EPSILON)) {
        *diagonal = -copysign(sqrt(creal(head * conj(head)) + squares), creal(head));
        tau = (*diagonal - head) / creal(*diagonal);
        scale = 1 / (head - *diagonal);
    }
    combine(tail, scale, 0, tail.data);
    view_set(column, 0, 0, 1);
    return tau;
}

static void factor_leaf(struct view panel, struct view t, struct view r)
{
    double complex triangle[LEAF_WIDTH][LEAF_WIDTH] = {0}, diagonal;
    for (int64_t col = 0; col < panel.cols; col++) {
        struct view v = view_block(panel, col, col, panel.rows - col, 1);
        double complex tau = triangle[col][col] = make_reflector(v, &diagonal);
        view_set(r, col, col, diagonal);
        for (int64_t later = col + 1; later < panel.cols; later++) {
            struct view column = view_cols(v, later - col, 1);
            combine(column, 1, -conj(tau) * dot(v, column.data), v.data);
            view_set(r, col, later, view_get(column, 0, 0));
            view_set(column, 0, 0, 0);
        }
        for (int64_t earlier = 0; earlier < col; earlier++) {
            double complex weight = -tau * conj(dot(v, view_at(panel, col, earlier)));
            for (int64_t row = 0; row <= earlier; row++)
                triangle[col][row] += triangle[earlier][row] * weight;
        }
        for (int64_t row = 0; row <= col; row++)
            view_set(t, row, col, triangle[col][row]);
    }
}

static void factor(struct device *cpu, struct view panel, struct view t, struct view r, void *work)
{
    if (panel.cols <= LEAF_WIDTH) {
        factor_leaf(panel, t, r);
        return;
    }
    int64_t half = round_up(panel.cols / 2, LEAF_WIDTH), rest = panel.cols - half;
    struct view left = view_cols(panel, 0, half), right = view_cols(panel, half, rest);
    struct view below = view_rows(right, half, panel.rows - half);
    struct view t_left = view_block(t, 0, 0, half, half),
                t_right = view_block(t, half, half, rest, rest);
    struct view t_beside = view_block(t, 0, half, half, rest),
                product = view_of(work, t.type, half, rest);

    factor(cpu, left, t_left, r, work);
    reflect(cpu, ADJOINT, left, t_left, right, work);
    view_copy(view_block(r, 0, half, half, rest), view_rows(right, 0, half));
    view_zero(view_rows(right, 0, half));
    factor(cpu, below, t_right, view_block(r, half, half, rest, rest), work);
    cpu->ops->multiply(cpu, LANE_COMPUTE, 1, ADJOINT, view_rows(left, half, below.rows), PLAIN,
                       below, 0, t_beside);
    cpu->ops->multiply(cpu, LANE_COMPUTE, 1, PLAIN, t_left, PLAIN, t_beside, 0, product);
    cpu->ops->multiply(cpu, LANE_COMPUTE, -1, PLAIN, product, PLAIN, t_right, 0, t_beside);
}

void panel_factor(struct device *cpu, struct view panel, struct view t, struct view r, void *work)
{
    view_zero(t);
    view_zero(r);
    factor(cpu, panel, t, r, work);
}
