/* MultiLogReg's kernels on the stand-in GPU: the CPU's, run once their lane has caught up. */
#include "backend/backend.h"
#include "jobs/multilogreg/kernels/kernels.h"

static const struct kernels *when_ready(struct device *device, const struct tile_work *work)
{
    bool failed = device->ops->wait(device, device->ops->record(device, work->lane));
    return failed ? NULL : &portable_instructions.by_type[work->shape.type];
}

static void score(struct device *device, const struct tile_work *work, const void *model,
                  void *scores)
{
    const struct kernels *kernels = when_ready(device, work);
    if (kernels)
        kernels->score(device, work, model, scores);
}

static void find_residuals(struct device *device, const struct tile_work *work)
{
    const struct kernels *kernels = when_ready(device, work);
    if (kernels)
        kernels->find_residuals(device, work);
}

static void accumulate(struct device *device, const struct tile_work *work)
{
    const struct kernels *kernels = when_ready(device, work);
    if (kernels)
        kernels->accumulate(device, work);
}

const struct kernels multilogreg_kernels[2] = {{score, find_residuals, accumulate},
                                               {score, find_residuals, accumulate}};
