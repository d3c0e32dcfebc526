#include "backend/cuda/kernels.h"

#include "backend/cuda_mark.h"

#include <algorithm>
#include <cuda/std/complex>

#define QUOTED(...) #__VA_ARGS__
#define EXPANDED(...) QUOTED(__VA_ARGS__)
extern "C" const char matfit_cuda_architectures[] =
    CUDA_ARCHITECTURES_MARK EXPANDED(__CUDA_ARCH_LIST__);

namespace
{

constexpr int THREADS = 256;

template <typename T> __device__ T &at(const view &matrix, int64_t row, int64_t col)
{
    return static_cast<T *>(matrix.data)[row + col * matrix.stride];
}

/* Calls `launch` with a value of the C++ type for `type`. */
template <typename Launch> void by_type(device *gpu, element type, const char *doing, Launch launch)
{
    switch (type) {
    case REAL32:
        launch(float());
        break;
    case REAL64:
        launch(double());
        break;
    case COMPLEX64:
        launch(cuda::std::complex<float>());
        break;
    default:
        launch(cuda::std::complex<double>());
    }
    cuda_check(gpu, cudaGetLastError(), doing);
}

template <typename T> __global__ void store_pivots(view pivots, const int64_t *swaps)
{
    int32_t *entry = reinterpret_cast<int32_t *>(&at<T>(pivots, 0, threadIdx.x));
    for (unsigned word = 0; word < sizeof(T) / sizeof *entry; word++)
        entry[word] = word ? 0 : static_cast<int32_t>(swaps[threadIdx.x] - 1);
}

/* Swaps are sequential, but only the top rows and the pivot rows move. Thread j traces where the
 * entries of row j and of its pivot row come from; then whole columns move at once. */
template <typename T>
__global__ void __launch_bounds__(MAX_PANEL_WIDTH) swap_rows(view pivots, view matrix, bool undo)
{
    __shared__ int32_t swaps[MAX_PANEL_WIDTH];
    const int count = blockDim.x, top = threadIdx.x;
    const int32_t pivot = swaps[top] = *reinterpret_cast<int32_t *>(&at<T>(pivots, 0, top));
    __syncthreads();

    int32_t top_from = top, pivot_from = pivot;
    for (int step = 0; step < count; step++) {
        const int32_t row = undo ? step : count - 1 - step, other = swaps[row];
        top_from = top_from == row ? other : top_from == other ? row : top_from;
        pivot_from = pivot_from == row ? other : pivot_from == other ? row : pivot_from;
    }
    /* Of several threads with one pivot row, the first moves it. */
    bool moves_pivot = pivot >= count;
    for (int row = 0; row < top; row++)
        moves_pivot &= swaps[row] != pivot;

    for (int64_t col = blockIdx.x; col < matrix.cols; col += gridDim.x) {
        const T for_top = at<T>(matrix, top_from, col), for_pivot = at<T>(matrix, pivot_from, col);
        __syncthreads();
        at<T>(matrix, top, col) = for_top;
        if (moves_pivot)
            at<T>(matrix, pivot, col) = for_pivot;
    }
}

template <typename T> __global__ void split_triangle(view panel, view r)
{
    const int64_t col = blockIdx.x;
    for (int64_t row = threadIdx.x; row < panel.cols; row += blockDim.x) {
        at<T>(r, row, col) = row <= col ? at<T>(panel, row, col) : T(0);
        if (row <= col)
            at<T>(panel, row, col) = T(row == col ? 1 : 0);
    }
}

template <typename T> __global__ void clear_lower(view square)
{
    for (int64_t row = blockIdx.x + 1 + threadIdx.x; row < square.rows; row += blockDim.x)
        at<T>(square, row, blockIdx.x) = T(0);
}

template <typename T> __global__ void scale_by_tau(view gram, view t, const T *tau)
{
    const int64_t col = blockIdx.x;
    for (int64_t row = threadIdx.x; row < gram.rows; row += blockDim.x) {
        at<T>(gram, row, col) *= tau[row];
        at<T>(t, row, col) = row == col ? tau[row] : T(0);
    }
}

} // namespace

void gpu_store_pivots(device *gpu, lane name, view pivots, const int64_t *swaps)
{
    cudaStream_t stream = cuda_stream(gpu, name);
    by_type(gpu, pivots.type, "to store pivots", [&](auto value) {
        store_pivots<decltype(value)><<<1, pivots.cols, 0, stream>>>(pivots, swaps);
    });
}

void gpu_swap_rows(device *gpu, lane name, transform op, view pivots, view matrix)
{
    if (!matrix.cols)
        return;
    cudaStream_t stream = cuda_stream(gpu, name);
    const int blocks = static_cast<int>(std::min<int64_t>(matrix.cols, 512));
    by_type(gpu, matrix.type, "to swap rows", [&](auto value) {
        swap_rows<decltype(value)>
            <<<blocks, pivots.cols, 0, stream>>>(pivots, matrix, op == ADJOINT);
    });
}

void gpu_split_triangle(device *gpu, lane name, view panel, view r)
{
    cudaStream_t stream = cuda_stream(gpu, name);
    by_type(gpu, panel.type, "to split a panel", [&](auto value) {
        split_triangle<decltype(value)><<<panel.cols, THREADS, 0, stream>>>(panel, r);
    });
}

void gpu_clear_lower(device *gpu, lane name, view square)
{
    cudaStream_t stream = cuda_stream(gpu, name);
    by_type(gpu, square.type, "to clear a triangle", [&](auto value) {
        clear_lower<decltype(value)><<<square.cols, THREADS, 0, stream>>>(square);
    });
}

void gpu_scale_by_tau(device *gpu, lane name, view gram, view t, const void *tau)
{
    cudaStream_t stream = cuda_stream(gpu, name);
    by_type(gpu, gram.type, "to form T", [&](auto value) {
        using T = decltype(value);
        scale_by_tau<T><<<gram.cols, THREADS, 0, stream>>>(gram, t, static_cast<const T *>(tau));
    });
}

cudaError_t gpu_load_a_kernel(void)
{
    cudaFuncAttributes unused;
    return cudaFuncGetAttributes(&unused, clear_lower<float>);
}
