/* The small steps of a panel for which the libraries have no call. */
#ifndef MATFIT_BACKEND_CUDA_KERNELS_H
#define MATFIT_BACKEND_CUDA_KERNELS_H

#include "backend/cuda/context.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Onto the current card. All the kernels are built for the same ones. */
cudaError_t gpu_load_a_kernel(void);

/* From cuSOLVER's pivots, which count from 1, to the backend's row of them. */
void gpu_store_pivots(struct device *device, enum lane lane, struct view pivots,
                      const int64_t *swaps);
void gpu_swap_rows(struct device *device, enum lane lane, enum transform op, struct view pivots,
                   struct view view);

/* Moves the panel's upper triangle to `r`, leaving the identity's in its place. */
void gpu_split_triangle(struct device *device, enum lane lane, struct view panel, struct view r);
void gpu_clear_lower(struct device *device, enum lane lane, struct view square);

/* Scales each row of `gram` by its tau, and sets `t` to diag(tau). */
void gpu_scale_by_tau(struct device *device, enum lane lane, struct view gram, struct view t,
                      const void *tau);

/* The operands of a product on tensor cores, in device memory. */
struct split_scalars {
    float largest[2], alpha, beta;
};

struct split_operands {
    struct split_scalars *scalars;
    void *a, *b;
    int64_t a_stride;
};

void gpu_split_operands(struct device *device, enum lane lane, struct view a, struct view b,
                        struct split_operands to);
void gpu_round_to_single(struct device *device, enum lane lane, struct view to, struct view from);

#ifdef __cplusplus
}
#endif

#endif
