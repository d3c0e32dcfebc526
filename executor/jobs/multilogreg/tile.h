/* One tile of rows through a pass, on any device. */
#ifndef MATFIT_JOBS_MULTILOGREG_TILE_H
#define MATFIT_JOBS_MULTILOGREG_TILE_H

#include "jobs/job.h"
#include "jobs/multilogreg/kernels/kernels.h"

/* The most columns in one product on the CPU, which bounds OpenBLAS's hidden buffers. */
enum { TILE_WIDEST_PRODUCT = 512 };

void tile_note_blas(const struct shape *shape, const struct fit *fit, struct arena *arena);

void tile_run(struct device *device, const struct kernels *kernels, const struct tile_work *work);

/* Converts a model to the shape's type, and with `pads` rules its padding out. */
void tile_convert_model(const struct shape *shape, void *to, const double *from, bool pads);

#endif
