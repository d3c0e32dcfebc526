/* LU with partial pivoting. A panel's swaps are not applied to the panels before it. */
#include "jobs/linear/dense/methods/method.h"

#include <complex.h>

static void factor(struct panel panel, enum lane lane, struct workspace work)
{
    panel.device->ops->lu_panel(panel.device, lane, panel_from_diagonal(panel, panel.view),
                                panel_tail(panel), work);
}

static void eliminate(struct panel panel, enum transform op, struct view to,
                      struct workspace tensor_work)
{
    struct device *device = panel.device;
    const struct backend *ops = device->ops;
    int64_t width = panel.view.cols, rest = to.rows - width;
    struct view l = panel_from_diagonal(panel, panel.view), l_below = view_rows(l, width, rest);
    struct view top = view_rows(to, 0, width), below = view_rows(to, width, rest);
    if (op == PLAIN) {
        ops->swap_rows(device, LANE_COMPUTE, PLAIN, panel_tail(panel), to);
        ops->solve_triangle(device, LANE_COMPUTE, UNIT_LOWER, PLAIN, l, top);
        if (rest && tensor_work.bytes)
            ops->subtract_product(device, LANE_COMPUTE, l_below, top, below, tensor_work);
        else if (rest)
            ops->multiply(device, LANE_COMPUTE, -1, PLAIN, l_below, PLAIN, top, 1, below);
    } else {
        if (rest)
            ops->multiply(device, LANE_COMPUTE, -1, ADJOINT, l_below, PLAIN, below, 1, top);
        ops->solve_triangle(device, LANE_COMPUTE, UNIT_LOWER, ADJOINT, l, top);
        ops->swap_rows(device, LANE_COMPUTE, ADJOINT, panel_tail(panel), to);
    }
}

static void apply_lower(struct panel panel, enum transform op, struct view to, struct view products)
{
    (void)products;
    eliminate(panel, op, to, (struct workspace){0});
}

void lu_apply_on_tensor_cores(struct panel panel, struct view to, struct workspace work)
{
    if (to.cols)
        eliminate(panel, PLAIN, panel_from_diagonal(panel, to), work);
}

static double complex lower_sign(struct view pivots)
{
    int sign = 1;
    for (int64_t col = 0; col < pivots.cols; col++)
        sign = *(const int32_t *)view_at(pivots, 0, col) == col ? sign : -sign;
    return sign;
}

const struct panel_method panel_lu = {"lu",   "LU",        0,          false, 1,
                                      factor, apply_lower, lower_sign, false};
