#include "jobs/linear/dense/panels/pivots.h"

#include "base/status.h"
#include "jobs/linear/dense/methods/determinant.h"

#include <complex.h>
#include <math.h>

int pivots_note(struct panels *panels, const struct packer *packer, int64_t panel, struct view view)
{
    const struct dense_shape *shape = &panels->shape;
    struct device *device = packer->device;
    if (shape->rows != shape->cols)
        return STATUS_OK;
    struct view tail = panel_tail((struct panel){shape, panel, view, device});
    struct view both = view_of(packer->piece, shape->type, 1, 2 * view.cols);
    struct view diagonal = view_cols(both, 0, view.cols),
                row = view_cols(both, view.cols, view.cols);
    device->ops->copy(device, packer->lane, diagonal,
                      diagonal_of(shape_triangle(shape, panel, view)));
    device->ops->copy(device, packer->lane, row,
                      shape->method->is_unitary ? diagonal_of(tail) : tail);
    TRY(device->ops->wait(device, device->ops->record(device, packer->lane)));
    double complex sign = shape->method->lower_sign(row);
    double complex logarithm = clog(sign) + determinant_logarithm(shape, diagonal);
    panels->log_determinant += logarithm;
    if (shape->method->is_hermitian && !isfinite(creal(logarithm)))
        panels->is_indefinite = true;
    return STATUS_OK;
}

int pivots_review(const struct panels *panels)
{
    double failed = panels->is_indefinite;
    if (panels->shape.method->is_hermitian)
        TRY(ranks_max(panels->run->ranks, &failed, 1));
    return failed > 0 ? STATUS_UNSTABLE : STATUS_OK;
}

int pivots_determinant(void *context, struct determinant *determinant)
{
    const struct panels *panels = context;
    return determinant_gather(&panels->shape, panels->log_determinant, panels->run->ranks,
                              determinant);
}
