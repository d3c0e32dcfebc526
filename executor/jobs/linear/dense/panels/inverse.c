#include "jobs/linear/dense/panels/inverse.h"

#include "base/status.h"
#include "jobs/linear/dense/panels/feed.h"
#include "jobs/linear/dense/panels/pivots.h"

struct solving {
    const struct panels *panels;
    enum part part;
    enum transform op;
    struct view block;
};

static int solve_step(void *context, int which, struct panel panel)
{
    const struct solving *solving = context;
    if (solving->part == PART_UPPER)
        panel_apply_upper(panel, solving->op, solving->block);
    else
        panel_apply_lower(panel, solving->op, solving->block,
                          solving->panels->devices[which].products);
    return STATUS_OK;
}

static int sweep(struct panels *panels, enum part part, enum transform op, struct view block)
{
    struct solving solving = {panels, part, op, block};
    bool backward = (part == PART_UPPER) == (op == PLAIN);
    return feed_sweep(panels,
                      (struct sweep){shape_stored_part(&panels->shape, part), panels->shape.panels,
                                     backward, 1, solve_step, &solving, 0});
}

static int apply(void *context, enum part part, enum transform op, struct view block)
{
    struct panels *panels = context;
    const struct dense_shape *shape = &panels->shape;
    struct device *device = panels->devices[0].device;
    struct view work = device->is_host ? block : view_cols(panels->rhs, 0, block.cols);
    if (part == PART_WHOLE && op == ADJOINT)
        view_zero(view_rows(block, shape->cols, shape->rows - shape->cols));
    if (!device->is_host)
        device->ops->copy(device, LANE_COMPUTE, work, block);
    enum part first = op == PLAIN ? PART_LOWER : PART_UPPER, second = PART_WHOLE - first;
    if (part & first)
        TRY(sweep(panels, first, op, work));
    if (part & second)
        TRY(sweep(panels, second, op, work));
    if (!device->is_host)
        device->ops->copy(device, LANE_COMPUTE, block, work);
    return panels_finish(panels);
}

static int copy_diagonal(void *context, int which, struct panel panel)
{
    (void)which;
    struct view from = view_rows(shape_triangle(panel.shape, panel.index, panel.view), 0, 1);
    from.stride++;
    struct view to =
        view_cols(*(struct view *)context, panel.index * panel.shape->width, from.cols);
    panel.device->ops->copy(panel.device, LANE_COMPUTE, to, from);
    return STATUS_OK;
}

static int diagonal(void *context, struct view to)
{
    struct panels *panels = context;
    TRY(feed_sweep(panels, (struct sweep){shape_stored_part(&panels->shape, PART_UPPER),
                                          panels->shape.panels, false, 1, copy_diagonal, &to, 0}));
    return panels_finish(panels);
}

struct inverse inverse_of_panels(struct panels *panels)
{
    return (struct inverse){&panels->shape, apply, diagonal, panels, pivots_determinant};
}
