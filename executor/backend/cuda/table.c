/* A GPU as a device: opening it, its memory, and copies. */
#include "backend/cuda/gpu.h"
#include "backend/cuda/kernels.h"
#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>

extern const struct backend matfit_backend;

static void close_gpu(struct device *device)
{
    gpu_close_lanes(gpu_of(device));
    free(device);
}

static int count_gpus(int *count)
{
    cudaError_t error = cudaGetDeviceCount(count);
    if (error == cudaErrorInsufficientDriver)
        return fail(STATUS_SYSTEM,
                    "cannot use the GPU: this host has no NVIDIA driver, or one older than CUDA %d",
                    CUDART_VERSION / 1000);
    if (error != cudaSuccess)
        return fail(STATUS_SYSTEM, "cannot use the GPU: %s", cudaGetErrorString(error));
    return STATUS_OK;
}

/* Otherwise the first launch would fail, with the job under way. */
static int check_kernels(const struct gpu *gpu, const struct cudaDeviceProp *card)
{
    cudaError_t error = cudaSetDevice(gpu->index);
    if (error == cudaSuccess)
        error = gpu_load_a_kernel();
    cudaGetLastError();
    if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
        error == cudaErrorUnsupportedPtxVersion || error == cudaErrorJitCompilerNotFound)
        return fail(STATUS_SYSTEM,
                    "cannot use the GPU: this matfit has no kernels for the %s; build it with "
                    "%d%d in CUDA_CAPABILITIES%s",
                    gpu->device.name, card->major, card->minor,
                    10 * card->major + card->minor < 75 ? ", which takes CUDA 12" : "");
    if (error != cudaSuccess)
        return fail(STATUS_SYSTEM, "cannot use the GPU: %s", cudaGetErrorString(error));
    return STATUS_OK;
}

static int open_gpu(int index, struct device **device)
{
    int count;
    TRY(count_gpus(&count));
    /* Tests of the multi-GPU schedules put several logical devices on one card. */
    const char *logical = getenv("MATFIT_LOGICAL_GPUS");
    int available = logical ? (int)strtol(logical, NULL, 10) : count;
    if (index >= available)
        return fail(STATUS_SYSTEM, "cannot use %d GPUs: this process sees %d", index + 1,
                    available);
    struct gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return fail_errno(STATUS_SYSTEM, "cannot use the GPU");
    gpu->device.ops = &matfit_backend;
    gpu->index = index % count;

    struct cudaDeviceProp card = {0};
    cuda_check(&gpu->device, cudaGetDeviceProperties(&card, gpu->index), "to describe itself");
    snprintf(gpu->device.name, sizeof gpu->device.name, "%.100s", card.name);
    int status = check_kernels(gpu, &card);
    if (!status)
        status = gpu_open_lanes(gpu);
    if (status)
        close_gpu(&gpu->device);
    else
        *device = &gpu->device;
    return status;
}

static int free_memory(struct device *device, uint64_t *bytes)
{
    size_t free_bytes = 0, total_bytes;
    cudaSetDevice(gpu_of(device)->index);
    cuda_check(device, cudaMemGetInfo(&free_bytes, &total_bytes), "to report its memory");
    *bytes = free_bytes;
    return gpu_of(device)->status;
}

static int allocate(struct device *device, uint64_t bytes, void **data)
{
    cudaSetDevice(gpu_of(device)->index);
    cudaError_t error = cudaMalloc(data, bytes);
    if (error == cudaSuccess)
        return STATUS_OK;
    cudaGetLastError();
    return fail(STATUS_SYSTEM, "GPU %d (%s) cannot allocate %s: %s; is another process using it?",
                gpu_of(device)->index, device->name, size_text(bytes).text,
                cudaGetErrorString(error));
}

static void release(struct device *device, void *data)
{
    cudaSetDevice(gpu_of(device)->index);
    cudaFree(data);
}

/* Registering touched pages is several times faster than letting the driver fault them in. */
static int pin(struct device *device, void *data, uint64_t bytes)
{
#pragma omp parallel for schedule(static) if (bytes > 256 * MIB)
    for (uint64_t at = 0; at < bytes; at += 4 * KIB)
        ((volatile char *)data)[at] = 0;
    cudaSetDevice(gpu_of(device)->index);
    cuda_check(device, cudaHostRegister(data, bytes, cudaHostRegisterPortable),
               "to pin host memory");
    return gpu_of(device)->status;
}

static void unpin(struct device *device, void *data)
{
    cudaSetDevice(gpu_of(device)->index);
    cudaDeviceSynchronize();
    cudaHostUnregister(data);
}

static bool on_card(const void *data)
{
    struct cudaPointerAttributes where;
    return cudaPointerGetAttributes(&where, data) == cudaSuccess &&
           where.type == cudaMemoryTypeDevice;
}

static void copy(struct device *device, enum lane lane, struct view to, struct view from)
{
    size_t size = element_size(to.type), column = to.rows * size;
    if (!column || !to.cols)
        return;
    if (to.type != from.type) {
        gpu_round_to_single(device, lane, to, from);
        return;
    }
    cudaStream_t stream = cuda_stream(device, lane);
    bool contiguous = to.cols == 1 || (to.stride == to.rows && from.stride == to.rows);
    cuda_check(
        device,
        contiguous
            ? cudaMemcpyAsync(to.data, from.data, column * to.cols, cudaMemcpyDefault, stream)
            : cudaMemcpy2DAsync(to.data, to.stride * size, from.data, from.stride * size, column,
                                to.cols, cudaMemcpyDefault, stream),
        "to copy");
    bool inward = on_card(to.data);
    if (inward != on_card(from.data))
        meter_count(inward ? COUNT_TO_DEVICE : COUNT_FROM_DEVICE, (double)(column * to.cols));
}

static void zero(struct device *device, enum lane lane, struct view view)
{
    size_t size = element_size(view.type);
    if (view.rows && view.cols)
        cuda_check(device,
                   cudaMemset2DAsync(view.data, view.stride * size, 0, view.rows * size, view.cols,
                                     cuda_stream(device, lane)),
                   "to clear memory");
}

const struct backend matfit_backend = {
    .open = open_gpu,
    .close = close_gpu,
    .free_memory = free_memory,
    .allocate = allocate,
    .release = release,
    .pin = pin,
    .unpin = unpin,
    .record = gpu_record,
    .after = gpu_after,
    .wait = gpu_wait,
    .passed = gpu_passed,
    .finish = gpu_finish,
    .copy = copy,
    .copy_adjoint = gpu_copy_adjoint,
    .zero = zero,
    .multiply = gpu_multiply,
    .subtract_product = gpu_subtract_product,
    .solve_triangle = gpu_solve_triangle,
    .lu_panel = gpu_lu_panel,
    .swap_rows = gpu_swap_rows,
    .cholesky_panel = gpu_cholesky_panel,
    .qr_panel = gpu_qr_panel,
    .qr_absorb = gpu_qr_absorb,
};
