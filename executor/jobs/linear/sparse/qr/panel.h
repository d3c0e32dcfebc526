#ifndef MATFIT_JOBS_LINEAR_SPARSE_QR_PANEL_H
#define MATFIT_JOBS_LINEAR_SPARSE_QR_PANEL_H

#include "backend/backend.h"

/* The backend's qr_panel, for many threads at once on a matrix whose columns are near unit length.
 * LAPACK's makes several tiny BLAS calls for each column, and each takes a lock in OpenBLAS.
 * `work` has room for panel.cols^2 entries. */
void panel_factor(struct device *cpu, struct view panel, struct view t, struct view r, void *work);

#endif
