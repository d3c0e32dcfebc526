#include "jobs/linear/dense/panels/inverse.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/panels/feed.h"
#include "jobs/linear/dense/panels/pivots.h"

/* gemm packs its operands anew for each panel, so many columns go faster through wider ones. */
enum { MANY_COLUMNS = 64, JOINED_COLUMNS = 2048 };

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
    else if (solving->panels->is_assembled)
        panel_substitute(panel, UNIT_LOWER, solving->op,
                         panel_from_diagonal(panel, solving->block));
    else
        panel_apply_lower(panel, solving->op, solving->block,
                          solving->panels->devices[which].products);
    return STATUS_OK;
}

/* How many neighbours can act as one panel. */
static int64_t count_joined(const struct panels *panels, int64_t cols)
{
    const struct dense_shape *shape = &panels->shape;
    if (cols < MANY_COLUMNS || !panels_are_together(panels) || shape->method->is_unitary)
        return 1;
    return shape->method->is_hermitian
               ? placement_group(shape, &panels->placement)
               : max64(2, min64(JOINED_COLUMNS / shape->width, shape->panels / 4));
}

static int sweep_joined(struct solving *solving, int64_t joined, bool backward)
{
    const struct panels *panels = solving->panels;
    int64_t count = panels->shape.panels, steps = divide_up(count, joined);
    for (int64_t step = 0; step < steps; step++) {
        int64_t first = (backward ? steps - 1 - step : step) * joined;
        if (checkpoint_stopping(panels->run->checkpoint))
            return STATUS_MUST_STOP;
        TRY(solve_step(
            solving, 0,
            (struct panel){&panels->shape, first,
                           panels_columns(panels, 0, first, min64(first + joined, count)),
                           panels->devices[0].device}));
    }
    return STATUS_OK;
}

static void swap_all(const struct panels *panels, enum transform op, struct view block)
{
    struct device *device = panels->devices[0].device;
    for (int64_t step = 0; step < panels->shape.panels; step++) {
        int64_t index = op == PLAIN ? step : panels->shape.panels - 1 - step;
        struct panel panel = {&panels->shape, index, panels_slot(panels, index).view, device};
        device->ops->swap_rows(device, LANE_COMPUTE, op, panel_tail(panel),
                               panel_from_diagonal(panel, block));
    }
}

static int sweep(struct panels *panels, enum part part, enum transform op, struct view block)
{
    struct solving solving = {panels, part, op, block};
    bool backward = (part == PART_UPPER) == (op == PLAIN);
    int64_t joined = count_joined(panels, block.cols);
    if (joined > 1 && panels->shape.method == &panel_lu)
        panels_assemble(panels, true);
    bool swaps = panels->is_assembled && part == PART_LOWER;
    if (swaps && op == PLAIN)
        swap_all(panels, op, block);
    TRY(joined > 1 ? sweep_joined(&solving, joined, backward)
                   : feed_sweep(panels, (struct sweep){shape_stored_part(&panels->shape, part),
                                                       panels->shape.panels, backward, 1,
                                                       solve_step, &solving, 0}));
    if (swaps && op == ADJOINT)
        swap_all(panels, op, block);
    return STATUS_OK;
}

static enum part first_part(enum transform op)
{
    return op == PLAIN ? PART_LOWER : PART_UPPER;
}

void inverse_carry(struct panels *panels, struct panel panel)
{
    struct device *device = panel.device;
    enum transform op = panels->shape.adjoint ? ADJOINT : PLAIN;
    if (!panels->carried.data)
        return;
    if (!panel.index && !device->is_host)
        device->ops->copy(device, LANE_COMPUTE, panels->rhs, panels->carried);
    solve_step(&(struct solving){panels, first_part(op), op,
                                 device->is_host ? panels->carried : panels->rhs},
               0, panel);
}

static int apply(void *context, enum part part, enum transform op, struct view block)
{
    struct panels *panels = context;
    const struct dense_shape *shape = &panels->shape;
    struct device *device = panels->devices[0].device;
    struct view work = device->is_host ? block : view_cols(panels->rhs, 0, block.cols);
    if (part == PART_WHOLE && op == ADJOINT)
        view_zero(view_rows(block, shape->cols, shape->rows - shape->cols));
    struct view carried = panels->carried;
    panels->carried.data = NULL;
    if (carried.data && device->is_host)
        view_copy(block, carried);
    else if (!carried.data && !device->is_host)
        device->ops->copy(device, LANE_COMPUTE, work, block);
    enum part first = first_part(op), second = PART_WHOLE - first;
    if (part & first && !carried.data)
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
    struct view from = diagonal_of(shape_triangle(panel.shape, panel.index, panel.view));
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
