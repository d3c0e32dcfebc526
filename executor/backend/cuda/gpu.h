/* A GPU's state, and the operations that make up the CUDA table. See backend.h for the contracts.
 */
#ifndef MATFIT_BACKEND_CUDA_GPU_H
#define MATFIT_BACKEND_CUDA_GPU_H

#include "backend/cuda/context.h"

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <pthread.h>

enum { EVENT_RING = 256, TIMING_RING = 64 };

/* Stretches of work on a lane, timed on the card. */
struct lane_timing {
    cudaEvent_t starts[TIMING_RING], ends[TIMING_RING];
    int64_t begun, ended, counted;
    double seconds;
};

struct gpu_lane {
    cudaStream_t stream;
    cublasHandle_t blas; /* the handles are made at first use: each costs memory */
    cusolverDnHandle_t solver;
    cudaEvent_t events[EVENT_RING];
    int64_t recorded;
    struct lane_timing timing;
};

struct gpu {
    struct device device;
    int index;
    _Atomic int status;
    pthread_mutex_t lock; /* for events and timing */
    double busy_seconds;
    struct gpu_lane lanes[LANE_COUNT];
};

static inline struct gpu *gpu_of(struct device *device)
{
    return (struct gpu *)device;
}

void gpu_fail(struct device *device, const char *doing, const char *cause);

int gpu_open_lanes(struct gpu *gpu);
void gpu_close_lanes(struct gpu *gpu);
struct event gpu_record(struct device *device, enum lane lane);
void gpu_after(struct device *device, enum lane lane, struct event event);
int gpu_wait(struct device *device, struct event event);
bool gpu_passed(struct device *device, struct event event);
int gpu_finish(struct device *device);

void gpu_copy_adjoint(struct device *device, enum lane lane, struct view to, struct view from);
void gpu_multiply(struct device *device, enum lane lane, double alpha, enum transform op_a,
                  struct view a, enum transform op_b, struct view b, double beta, struct view c);
void gpu_subtract_product(struct device *device, enum lane lane, struct view a, struct view b,
                          struct view c, struct workspace work);
void gpu_solve(struct device *device, enum lane lane, cublasFillMode_t half,
               cublasDiagType_t diagonal, enum transform op, struct view a, struct view b);
void gpu_solve_triangle(struct device *device, enum lane lane, enum triangle triangle,
                        enum transform op, struct view a, struct view b);
void gpu_lu_panel(struct device *device, enum lane lane, struct view panel, struct view pivots,
                  struct workspace work);
/* b = b l^-H. */
void gpu_solve_from_right(struct device *device, enum lane lane, struct view l, struct view b);
void gpu_cholesky_panel(struct device *device, enum lane lane, struct view panel,
                        struct view failure, struct workspace work);
void gpu_qr_panel(struct device *device, enum lane lane, struct view panel, struct view t,
                  struct view r, struct workspace work);
void gpu_qr_absorb(struct device *device, enum lane lane, struct view stack, struct workspace work);

#endif
