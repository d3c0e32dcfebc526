/* G = (A W)^H [A B] for a few random columns W, summed as the rows pass. For any x it then gives
 * W^H A^H (b - A x), so that a fit is checked without a second reading. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_TSQR_SKETCH_H
#define MATFIT_JOBS_LINEAR_DENSE_TSQR_SKETCH_H

#include "backend/backend.h"

/* QR is stable, so the check only guards against faults, and few serve. */
enum { FIT_SKETCH_ROWS = 4 };

/* In one device's memory, with a block of `images` and of `sums` for each of its threads. */
struct fit_sketch {
    struct view weights, images, sums;
};

struct fit_sketch fit_sketch_take(struct arena *arena, int place, enum element type, int64_t cols,
                                  int64_t width, int64_t rows, int threads);
/* In host memory. */
void fit_sketch_start(const struct fit_sketch *sketch);

/* Queues the rows of [A B] on LANE_COMPUTE. */
void fit_sketch_add(const struct fit_sketch *sketch, struct device *device, int thread,
                    struct view rows);

/* total += sums, whose blocks are shaped as `total`, in host memory. */
void fit_sketch_collect(struct view total, struct view sums);

/* Estimates the 2-norm of A^H (b - A x), for the b in column `rhs` of B. */
double fit_sketch_gradient(struct view total, int64_t rhs, struct view x);

#endif
