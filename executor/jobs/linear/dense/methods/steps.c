#include "jobs/linear/dense/methods/steps.h"

/* The panel's rows from its diagonal down, in any columns. */
static struct view from_diagonal(struct panel panel, struct view view)
{
    int64_t top = panel.index * panel.shape->width;
    return view_rows(view, top, panel.shape->rows - top);
}

struct view step_tail(struct panel panel)
{
    return view_rows(panel.view, panel.shape->rows, panel.shape->is_qr ? panel.view.cols : 1);
}

void step_factor(struct panel panel, enum lane lane, struct workspace work)
{
    struct device *device = panel.device;
    struct view body = from_diagonal(panel, panel.view);
    if (panel.shape->is_qr)
        device->ops->qr_panel(device, lane, body, step_tail(panel),
                              shape_triangle(panel.shape, panel.index, panel.view), work);
    else
        device->ops->lu_panel(device, lane, body, step_tail(panel), work);
}

static void eliminate(struct panel panel, enum transform op, struct view to,
                      struct workspace tensor_work)
{
    struct device *device = panel.device;
    const struct backend *ops = device->ops;
    int64_t width = panel.view.cols, rest = to.rows - width;
    struct view l = from_diagonal(panel, panel.view), l_below = view_rows(l, width, rest);
    struct view top = view_rows(to, 0, width), below = view_rows(to, width, rest);
    if (op == PLAIN) {
        ops->swap_rows(device, LANE_COMPUTE, PLAIN, step_tail(panel), to);
        ops->solve_triangle(device, LANE_COMPUTE, UNIT_LOWER, PLAIN, l, top);
        if (rest && tensor_work.bytes)
            ops->subtract_product(device, LANE_COMPUTE, l_below, top, below, tensor_work);
        else if (rest)
            ops->multiply(device, LANE_COMPUTE, -1, PLAIN, l_below, PLAIN, top, 1, below);
    } else {
        if (rest)
            ops->multiply(device, LANE_COMPUTE, -1, ADJOINT, l_below, PLAIN, below, 1, top);
        ops->solve_triangle(device, LANE_COMPUTE, UNIT_LOWER, ADJOINT, l, top);
        ops->swap_rows(device, LANE_COMPUTE, ADJOINT, step_tail(panel), to);
    }
}

static void reflect(struct panel panel, enum transform op, struct view to, struct view products)
{
    struct device *device = panel.device;
    const struct backend *ops = device->ops;
    struct view v = from_diagonal(panel, panel.view);
    struct view projected = view_block(products, 0, 0, v.cols, to.cols);
    struct view weighted = view_block(products, panel.shape->width, 0, v.cols, to.cols);
    ops->multiply(device, LANE_COMPUTE, 1, ADJOINT, v, PLAIN, to, 0, projected);
    ops->multiply(device, LANE_COMPUTE, 1, op == PLAIN ? ADJOINT : PLAIN, step_tail(panel), PLAIN,
                  projected, 0, weighted);
    ops->multiply(device, LANE_COMPUTE, -1, PLAIN, v, PLAIN, weighted, 1, to);
}

void step_lower(struct panel panel, enum transform op, struct view to, struct view products)
{
    if (!to.cols)
        return;
    if (panel.shape->is_qr)
        reflect(panel, op, from_diagonal(panel, to), products);
    else
        eliminate(panel, op, from_diagonal(panel, to), (struct workspace){0});
}

void step_lower_on_tensor_cores(struct panel panel, struct view to, struct workspace work)
{
    if (to.cols)
        eliminate(panel, PLAIN, from_diagonal(panel, to), work);
}

void step_upper(struct panel panel, enum transform op, struct view to)
{
    struct device *device = panel.device;
    const struct backend *ops = device->ops;
    int64_t top = panel.index * panel.shape->width;
    struct view above = view_rows(panel.view, 0, top);
    struct view earlier = view_rows(to, 0, top), own = view_rows(to, top, panel.view.cols);
    if (top && op == ADJOINT)
        ops->multiply(device, LANE_COMPUTE, -1, ADJOINT, above, PLAIN, earlier, 1, own);
    ops->solve_triangle(device, LANE_COMPUTE, UPPER, op,
                        shape_triangle(panel.shape, panel.index, panel.view), own);
    if (top && op == PLAIN)
        ops->multiply(device, LANE_COMPUTE, -1, PLAIN, above, PLAIN, own, 1, earlier);
}
