#include "jobs/multilogreg/kernels/tile.h"

#include "base/sizes.h"

static struct view lines_of(const struct shape *shape, const void *data, int64_t count)
{
    return view_of((void *)data, shape->type, shape->stride, count);
}

static struct view dense_rows(const struct tile_work *work)
{
    return view_of(work->rows.values, work->shape.type, work->shape.features, work->rows.rows);
}

static void score(struct device *device, const struct kernels *kernels,
                  const struct tile_work *work, const void *model, void *scores)
{
    const struct shape *shape = &work->shape;
    if (shape->sparse)
        kernels->score(device, work, model, scores);
    else
        device->ops->multiply(device, work->lane, 1, PLAIN, lines_of(shape, model, shape->features),
                              PLAIN, dense_rows(work), 0, lines_of(shape, scores, work->rows.rows));
}

static void accumulate_dense(struct device *device, const struct tile_work *work)
{
    const struct shape *shape = &work->shape;
    struct view gradient = lines_of(shape, work->gradient, shape->features);
    int64_t step = device->is_host ? TILE_WIDEST_PRODUCT : shape->features;
    for (int64_t first = 0; first < shape->features; first += step) {
        int64_t count = min64(step, shape->features - first);
        device->ops->multiply(
            device, work->lane, 1, PLAIN, lines_of(shape, work->scores, work->rows.rows), ADJOINT,
            view_rows(dense_rows(work), first, count), 1, view_cols(gradient, first, count));
    }
}

void tile_run(struct device *device, const struct kernels *kernels, const struct tile_work *work)
{
    score(device, kernels, work, work->weights, work->scores);
    if (work->kind == PASS_CURVATURE)
        score(device, kernels, work, work->direction, work->slopes);
    kernels->find_residuals(device, work);
    if (work->kind == PASS_PROBABILITIES || work->kind == PASS_HELD_OUT)
        return;
    if (work->shape.sparse)
        kernels->accumulate(device, work);
    else
        accumulate_dense(device, work);
}

void tile_convert_model(const struct shape *shape, void *to, const double *from, bool pads)
{
    struct view model = lines_of(shape, to, shape->features + 1);
    view_copy(model, view_of((void *)from, REAL64, model.rows, model.cols));
    for (int64_t k = shape->classes; pads && k < shape->stride; k++)
        view_set(model, k, shape->features, PADDING_SCORE);
}
