/* One tile of rows through a pass, on any device. */
#ifndef MATFIT_JOBS_MULTILOGREG_KERNELS_TILE_H
#define MATFIT_JOBS_MULTILOGREG_KERNELS_TILE_H

#include "jobs/multilogreg/kernels/kernels.h"

void tile_run(struct device *device, const struct kernels *kernels, const struct tile_work *work);

/* Converts a model to the shape's type, and with `pads` gives the padding classes a probability of
 * zero. */
void tile_convert_model(const struct shape *shape, void *to, const double *from, bool pads);

#endif
