/* Single-precision products on half-precision tensor cores. Each operand is scaled into half's
 * range and split in two, x = high + low, so that three products give nearly all of single's
 * digits. Side by side they are one gemm of three times the depth: [a_low a_high a_high] [b_high;
 * b_low; b_high].
 */
#include "backend/cuda/kernels.h"

#include <algorithm>
#include <cuda_fp16.h>

namespace
{

constexpr int THREADS = 256, TOP_EXPONENT = 14;

/* Infinities count as nothing here; they reach the result through the split. */
__global__ void find_largest(view matrix, float *largest)
{
    const float *column = static_cast<const float *>(matrix.data) + blockIdx.x * matrix.stride;
    float most = 0;
    for (int64_t row = blockIdx.y * THREADS + threadIdx.x; row < matrix.rows;
         row += gridDim.y * THREADS)
        most = isfinite(column[row]) ? fmaxf(most, fabsf(column[row])) : most;
    for (int step = 16; step; step /= 2)
        most = fmaxf(most, __shfl_xor_sync(~0u, most, step));
    /* Positive floats order as their bits do. */
    if (threadIdx.x % 32 == 0 && most > *largest)
        atomicMax(reinterpret_cast<int *>(largest), __float_as_int(most));
}

__device__ int exponent_for(float largest)
{
    return largest > 0 ? TOP_EXPONENT - ilogbf(largest) : 0;
}

/* The three parts of a column lie `gap` entries apart, and `low_part` is the one that is low. */
__global__ void split(view matrix, const float *largest, __half *to, int64_t stride, int64_t gap,
                      int low_part)
{
    const float *column = static_cast<const float *>(matrix.data) + blockIdx.x * matrix.stride;
    const int exponent = exponent_for(*largest);
    to += blockIdx.x * stride;
    for (int64_t row = blockIdx.y * THREADS + threadIdx.x; row < matrix.rows;
         row += gridDim.y * THREADS) {
        const float value = scalbnf(column[row], exponent);
        const __half high = __float2half_rn(value),
                     low = __float2half_rn(value - __half2float(high));
        for (int part = 0; part < 3; part++)
            to[row + part * gap] = part == low_part ? low : high;
    }
}

__global__ void set_factors(split_scalars *scalars)
{
    scalars->alpha =
        scalbnf(-1, -exponent_for(scalars->largest[0]) - exponent_for(scalars->largest[1]));
    scalars->beta = 1;
}

template <typename To, typename From> __global__ void convert(view to, view from)
{
    for (int64_t row = blockIdx.y * THREADS + threadIdx.x; row < to.rows;
         row += gridDim.y * THREADS)
        static_cast<To *>(to.data)[row + blockIdx.x * to.stride] =
            static_cast<To>(static_cast<const From *>(from.data)[row + blockIdx.x * from.stride]);
}

dim3 grid_for(view matrix)
{
    return dim3(matrix.cols, std::clamp<int64_t>(matrix.rows / (8 * THREADS), 1, 16));
}

} // namespace

void gpu_split_operands(device *gpu, lane name, view a, view b, split_operands to)
{
    cudaStream_t stream = cuda_stream(gpu, name);
    float *largest = to.scalars->largest;
    cuda_check(gpu, cudaMemsetAsync(to.scalars, 0, sizeof *to.scalars, stream),
               "to split a product");
    find_largest<<<grid_for(a), THREADS, 0, stream>>>(a, largest);
    find_largest<<<grid_for(b), THREADS, 0, stream>>>(b, largest + 1);
    split<<<grid_for(a), THREADS, 0, stream>>>(a, largest, static_cast<__half *>(to.a), to.a_stride,
                                               to.a_stride * a.cols, 0);
    split<<<grid_for(b), THREADS, 0, stream>>>(b, largest + 1, static_cast<__half *>(to.b),
                                               3 * b.rows, b.rows, 1);
    set_factors<<<1, 1, 0, stream>>>(to.scalars);
    cuda_check(gpu, cudaGetLastError(), "to split a product");
}

void gpu_round_to_single(device *gpu, lane name, view to, view from)
{
    convert<float, double><<<grid_for(to), THREADS, 0, cuda_stream(gpu, name)>>>(to, from);
    cuda_check(gpu, cudaGetLastError(), "to round to single precision");
}
