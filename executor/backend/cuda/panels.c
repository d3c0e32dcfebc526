/* Panel factorizations on cuSOLVER, in the arena's workspace. */
#include "backend/cuda/gpu.h"
#include "backend/cuda/kernels.h"
#include "base/sizes.h"

#include <stdio.h>
#include <stdlib.h>

static const cudaDataType CUDA_TYPES[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};

static bool solver_ok(struct device *device, cusolverStatus_t status, const char *doing)
{
    if (status != CUSOLVER_STATUS_SUCCESS) {
        char cause[32];
        snprintf(cause, sizeof cause, "cuSOLVER status %d", (int)status);
        gpu_fail(device, doing, cause);
    }
    return !gpu_of(device)->status;
}

static cusolverDnHandle_t solver_of(struct device *device, enum lane lane)
{
    cudaStream_t stream = cuda_stream(device, lane);
    cusolverDnHandle_t *handle = &gpu_of(device)->lanes[lane].solver;
    if (!*handle && solver_ok(device, cusolverDnCreate(handle), "to start cuSOLVER"))
        solver_ok(device, cusolverDnSetStream(*handle, stream), "to start cuSOLVER");
    return *handle;
}

static void *carve(struct device *device, struct workspace *work, uint64_t bytes)
{
    bytes = round_up(bytes, 256);
    if (bytes > work->bytes) {
        char cause[96];
        snprintf(cause, sizeof cause, "cuSOLVER wants %s of workspace, and the plan has %s",
                 size_text(bytes).text, size_text(work->bytes).text);
        gpu_fail(device, "to factor a panel", cause);
        return NULL;
    }
    void *data = work->data;
    *work = (struct workspace){(char *)data + bytes, work->bytes - bytes};
    return data;
}

/* A host workspace, rarely asked for, must outlive the queued call. */
static void free_host_workspace(struct device *device, enum lane lane, void *data)
{
    if (data)
        gpu_wait(device, gpu_record(device, lane));
    free(data);
}

void gpu_lu_panel(struct device *device, enum lane lane, struct view panel, struct view pivots,
                  struct workspace work)
{
    cusolverDnHandle_t solver = solver_of(device, lane);
    cudaDataType type = CUDA_TYPES[panel.type];
    size_t bytes = 0, host_bytes = 0;
    solver_ok(device,
              cusolverDnXgetrf_bufferSize(solver, NULL, panel.rows, panel.cols, type, panel.data,
                                          panel.stride, type, &bytes, &host_bytes),
              "to size an LU panel");
    int *info = carve(device, &work, sizeof *info);
    int64_t *swaps = carve(device, &work, panel.cols * sizeof *swaps);
    void *buffer = carve(device, &work, bytes);
    if (gpu_of(device)->status)
        return;
    void *host = host_bytes ? malloc(host_bytes) : NULL;
    if (solver_ok(device,
                  cusolverDnXgetrf(solver, NULL, panel.rows, panel.cols, type, panel.data,
                                   panel.stride, swaps, type, buffer, bytes, host, host_bytes,
                                   info),
                  "to factor an LU panel"))
        gpu_store_pivots(device, lane, pivots, swaps);
    free_host_workspace(device, lane, host);
}

void gpu_cholesky_panel(struct device *device, enum lane lane, struct view panel,
                        struct view failure, struct workspace work)
{
    cusolverDnHandle_t solver = solver_of(device, lane);
    cudaDataType type = CUDA_TYPES[panel.type];
    size_t bytes = 0, host_bytes = 0;
    solver_ok(device,
              cusolverDnXpotrf_bufferSize(solver, NULL, CUBLAS_FILL_MODE_LOWER, panel.cols, type,
                                          panel.data, panel.stride, type, &bytes, &host_bytes),
              "to size a Cholesky panel");
    void *buffer = carve(device, &work, bytes);
    if (gpu_of(device)->status)
        return;
    void *host = host_bytes ? malloc(host_bytes) : NULL;
    device->ops->zero(device, lane, failure);
    if (solver_ok(device,
                  cusolverDnXpotrf(solver, NULL, CUBLAS_FILL_MODE_LOWER, panel.cols, type,
                                   panel.data, panel.stride, type, buffer, bytes, host, host_bytes,
                                   failure.data),
                  "to factor a Cholesky panel"))
        gpu_solve_from_right(device, lane, panel,
                             view_rows(panel, panel.cols, panel.rows - panel.cols));
    free_host_workspace(device, lane, host);
}

/* Returns tau, or NULL after a failure. */
static void *householder(struct device *device, enum lane lane, struct view block,
                         struct workspace *work)
{
    cusolverDnHandle_t solver = solver_of(device, lane);
    cudaDataType type = CUDA_TYPES[block.type];
    int *info = carve(device, work, sizeof *info);
    void *tau = carve(device, work, block.cols * element_size(block.type));
    size_t bytes = 0, host_bytes = 0;
    solver_ok(device,
              cusolverDnXgeqrf_bufferSize(solver, NULL, block.rows, block.cols, type, block.data,
                                          block.stride, type, tau, type, &bytes, &host_bytes),
              "to size a QR panel");
    void *buffer = carve(device, work, bytes);
    if (gpu_of(device)->status)
        return NULL;
    void *host = host_bytes ? malloc(host_bytes) : NULL;
    bool queued = solver_ok(device,
                            cusolverDnXgeqrf(solver, NULL, block.rows, block.cols, type, block.data,
                                             block.stride, type, tau, type, buffer, bytes, host,
                                             host_bytes, info),
                            "to factor a QR panel");
    free_host_workspace(device, lane, host);
    return queued ? tau : NULL;
}

/* With D = diag(tau) and U the strict upper triangle of V^H V, T = (I + D U)^-1 D. That is one gemm
 * and one trsm, and it holds when a tau is zero. */
void gpu_qr_panel(struct device *device, enum lane lane, struct view panel, struct view t,
                  struct view r, struct workspace work)
{
    void *square = carve(device, &work, panel.cols * panel.cols * element_size(panel.type));
    struct view gram = view_of(square, panel.type, panel.cols, panel.cols);
    const void *tau = householder(device, lane, panel, &work);
    if (!tau)
        return;
    gpu_split_triangle(device, lane, panel, r);
    gpu_multiply(device, lane, 1, ADJOINT, panel, PLAIN, panel, 0, gram);
    gpu_scale_by_tau(device, lane, gram, t, tau);
    gpu_solve(device, lane, CUBLAS_FILL_MODE_UPPER, CUBLAS_DIAG_UNIT, PLAIN, gram, t);
}

/* The reflectors are zero where the triangle is, but cuSOLVER's tall path need not leave them so.
 */
void gpu_qr_absorb(struct device *device, enum lane lane, struct view stack, struct workspace work)
{
    if (householder(device, lane, stack, &work))
        gpu_clear_lower(device, lane, view_rows(stack, 0, stack.cols));
}
