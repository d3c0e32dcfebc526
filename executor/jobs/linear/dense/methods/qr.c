/* Householder QR, with each panel's reflectors as Q = I - V T V^H. */
#include "jobs/linear/dense/methods/method.h"

#include <complex.h>

static void factor(struct panel panel, enum lane lane, struct workspace work)
{
    panel.device->ops->qr_panel(panel.device, lane, panel_from_diagonal(panel, panel.view),
                                panel_tail(panel),
                                shape_triangle(panel.shape, panel.index, panel.view), work);
}

static void reflect(struct panel panel, enum transform op, struct view to, struct view products)
{
    struct device *device = panel.device;
    const struct backend *ops = device->ops;
    struct view v = panel_from_diagonal(panel, panel.view);
    struct view projected = view_block(products, 0, 0, v.cols, to.cols);
    struct view weighted = view_block(products, panel.shape->width, 0, v.cols, to.cols);
    ops->multiply(device, LANE_COMPUTE, 1, ADJOINT, v, PLAIN, to, 0, projected);
    ops->multiply(device, LANE_COMPUTE, 1, op == PLAIN ? ADJOINT : PLAIN, panel_tail(panel), PLAIN,
                  projected, 0, weighted);
    ops->multiply(device, LANE_COMPUTE, -1, PLAIN, v, PLAIN, weighted, 1, to);
}

/* The determinant of I - tau v v^H is 1 - tau v^H v, and its being unitary fixes v^H v. */
static double complex lower_sign(struct view taus)
{
    double complex sign = 1;
    for (int64_t col = 0; col < taus.cols; col++) {
        double complex tau = view_get(taus, 0, col);
        sign *= tau == 0 ? 1 : -tau / conj(tau);
    }
    return sign;
}

const struct panel_method panel_qr = {"qr", "QR", 1, true, 2, factor, reflect, lower_sign, false};
