#include "jobs/linear/dense/methods/method.h"

#include <string.h>

const struct panel_method *panel_method_named(const char *name)
{
    static const struct panel_method *const methods[] = {&panel_lu, &panel_qr, &panel_cholesky,
                                                         NULL};
    const struct panel_method *const *method = methods;
    while (*method && strcmp((*method)->name, name))
        method++;
    return *method;
}

struct view panel_from_diagonal(struct panel panel, struct view view)
{
    int64_t top = panel.index * panel.shape->width;
    return view_rows(view, top, panel.shape->rows - top);
}

struct view panel_tail(struct panel panel)
{
    return view_rows(panel.view, panel.shape->rows,
                     panel.shape->method->is_unitary ? panel.view.cols : 1);
}

void panel_substitute(struct panel panel, enum triangle triangle, enum transform op, struct view to)
{
    struct device *device = panel.device;
    const struct backend *ops = device->ops;
    int64_t width = panel.view.cols, rest = to.rows - width;
    struct view l = panel_from_diagonal(panel, panel.view), l_below = view_rows(l, width, rest);
    struct view top = view_rows(to, 0, width), below = view_rows(to, width, rest);
    if (rest && op == ADJOINT)
        ops->multiply(device, LANE_COMPUTE, -1, ADJOINT, l_below, PLAIN, below, 1, top);
    ops->solve_triangle(device, LANE_COMPUTE, triangle, op, l, top);
    if (rest && op == PLAIN)
        ops->multiply(device, LANE_COMPUTE, -1, PLAIN, l_below, PLAIN, top, 1, below);
}

void panel_apply_lower(struct panel panel, enum transform op, struct view to, struct view products)
{
    if (to.cols)
        panel.shape->method->apply_lower(panel, op, panel_from_diagonal(panel, to), products);
}

void panel_apply_upper(struct panel panel, enum transform op, struct view to)
{
    if (panel.shape->method->is_hermitian) {
        panel_apply_lower(panel, op == PLAIN ? ADJOINT : PLAIN, to, (struct view){0});
        return;
    }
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
