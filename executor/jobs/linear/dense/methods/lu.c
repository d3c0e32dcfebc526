/* LU with partial pivoting. A panel's swaps are not applied to the panels before it. */
#include "jobs/linear/dense/methods/method.h"

#include <complex.h>

static void factor(struct panel panel, enum lane lane, struct workspace work)
{
    panel.device->ops->lu_panel(panel.device, lane, panel_from_diagonal(panel, panel.view),
                                panel_tail(panel), work);
}

static void eliminate(struct panel panel, enum transform op, struct view to, struct view products)
{
    (void)products;
    if (op == ADJOINT)
        panel_substitute(panel, UNIT_LOWER, op, to);
    panel.device->ops->swap_rows(panel.device, LANE_COMPUTE, op, panel_tail(panel), to);
    if (op == PLAIN)
        panel_substitute(panel, UNIT_LOWER, op, to);
}

void lu_apply_on_tensor_cores(struct panel panel, struct view to, struct workspace work)
{
    struct device *device = panel.device;
    struct view l = panel_from_diagonal(panel, panel.view), rows = panel_from_diagonal(panel, to);
    int64_t width = l.cols, rest = l.rows - width;
    if (!to.cols)
        return;
    device->ops->swap_rows(device, LANE_COMPUTE, PLAIN, panel_tail(panel), rows);
    device->ops->solve_triangle(device, LANE_COMPUTE, UNIT_LOWER, PLAIN, l,
                                view_rows(rows, 0, width));
    if (rest)
        device->ops->subtract_product(device, LANE_COMPUTE, view_rows(l, width, rest),
                                      view_rows(rows, 0, width), view_rows(rows, width, rest),
                                      work);
}

static double complex lower_sign(struct view pivots)
{
    int sign = 1;
    for (int64_t col = 0; col < pivots.cols; col++)
        sign = *(const int32_t *)view_at(pivots, 0, col) == col ? sign : -sign;
    return sign;
}

const struct panel_method panel_lu = {"lu",   "LU",      0,          false, 1,
                                      factor, eliminate, lower_sign, false};
