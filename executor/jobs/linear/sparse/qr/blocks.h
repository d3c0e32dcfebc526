/* The dense steps that factoring and solving share. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_QR_BLOCKS_H
#define MATFIT_JOBS_LINEAR_SPARSE_QR_BLOCKS_H

#include "backend/backend.h"

/* Row i of `packed` is row indices[i] of `spread`. FRESH_ROW marks are ignored. */
void gather_rows(struct view packed, struct view spread, const int32_t *indices);
void scatter_rows(struct view spread, struct view packed, const int32_t *indices);

/* block = op(I - V T V^H) block. `work` has room for twice t.rows x block.cols entries. */
void reflect(struct device *device, enum transform op, struct view v, struct view t,
             struct view block, void *work);

#endif
