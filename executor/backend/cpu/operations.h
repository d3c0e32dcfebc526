/* The numerical half of the CPU's table. See backend.h for the contracts. */
#ifndef MATFIT_BACKEND_CPU_OPERATIONS_H
#define MATFIT_BACKEND_CPU_OPERATIONS_H

#include "backend/backend.h"

void cpu_multiply(struct device *device, enum lane lane, double alpha, enum transform op_a,
                  struct view a, enum transform op_b, struct view b, double beta, struct view c);
void cpu_multiply_all(const struct gemm *products, int count);
void cpu_solve_triangle(struct device *device, enum lane lane, enum triangle triangle,
                        enum transform op, struct view a, struct view b);
void cpu_lu_panel(struct device *device, enum lane lane, struct view panel, struct view pivots,
                  struct workspace work);
void cpu_swap_rows(struct device *device, enum lane lane, enum transform op, struct view pivots,
                   struct view view);
void cpu_cholesky_panel(struct device *device, enum lane lane, struct view panel,
                        struct view failure, struct workspace work);
void cpu_qr_panel(struct device *device, enum lane lane, struct view panel, struct view t,
                  struct view r, struct workspace work);
void cpu_qr_absorb(struct device *device, enum lane lane, struct view stack, struct workspace work);
/* The same for up to ABSORB_THIN_COLS columns of doubles. */
void cpu_absorb_thin(struct view stack, struct workspace work);

#endif
