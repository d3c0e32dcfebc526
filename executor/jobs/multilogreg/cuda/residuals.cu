/* From scores to residuals, a warp to a row. */
#include "jobs/multilogreg/cuda/launch.cuh"

#include <algorithm>

namespace
{

constexpr int THREADS = 256, WARPS = THREADS / WARP, MOST_HELD = 8;

template <typename T> __device__ T warp_sum(T value)
{
    for (int distance = WARP / 2; distance; distance /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
}

template <typename T> __device__ T warp_max(T value)
{
    for (int distance = WARP / 2; distance; distance /= 2)
        value = max(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

/* For x <= 0, where the library's special cases cannot arise. Below -512 it stays near e^-512. */
__device__ double exp_of_negative(double x)
{
    constexpr double terms[] = {1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320,
                                1. / 5040,     1. / 720,     1. / 120,    1. / 24,
                                1. / 6,        1. / 2,       1,           1};
    x = __hiloint2double(int(min(unsigned(__double2hiint(x)), 0xc0800000)), __double2loint(x));
    double rounded = fma(x, M_LOG2E, 0x1.8p52), doublings = rounded - 0x1.8p52;
    double rest = fma(doublings, -0x1.a39ef35793c76p-33, fma(doublings, -0x1.62e42feep-1, x));
    double series = 1. / 479001600;
#pragma unroll
    for (double term : terms)
        series = fma(series, rest, term);
    return __hiloint2double(__double2hiint(series) + __double2loint(rounded) * (1 << 20),
                            __double2loint(series));
}

__device__ float exp_of_negative(float x)
{
    return expf(x);
}

/* For a value of the bound's own sign, a larger magnitude is a larger bit pattern. */
__device__ void widen(double *bound, double value)
{
    atomicMax((unsigned long long *)bound, (unsigned long long)__double_as_longlong(value));
}

/* Each lane has every 32nd class of a row: HELD of them in registers, of which only the last can be
 * past the end; or with HELD of 0 any number, left in memory. */
#define FOR_EACH_CLASS(i, k)                                                                       \
    _Pragma("unroll") for (int i = 0, k = lane; HELD ? i < HELD : k < stride;                      \
                           i++, k += WARP) if (i + 1 < HELD || k < stride)

/* A sparse row's entries, one to a lane, fetched a row ahead of their use. */
template <typename T> struct Entries {
    int first, end;
    T value;
    int column;

    __device__ void fetch(const chunk &rows)
    {
        int at = first + threadIdx.x % WARP;
        value = at < end ? __ldcs((const T *)rows.values + at) : 0;
        column = at < end ? __ldcs(rows.columns + at) : 0;
    }

    __device__ void start(const chunk &rows, int row)
    {
        first = int(rows.starts[min(row, int(rows.rows))]);
        end = int(rows.starts[min(row + 1, int(rows.rows))]);
    }
};

/* Adds the row's product with the weights, which come from the L2 cache. */
template <typename T, int HELD>
__device__ void add_scores(const tile_work &work, Entries<T> entries, T *held)
{
    const int lane = threadIdx.x % WARP, stride = int(work.shape.stride);
    const T *weights = (const T *)work.weights + lane;
    constexpr int TOGETHER = 2;
    for (;;) {
        const int count = min(entries.end - entries.first, WARP);
        for (int step = 0; step < count; step += TOGETHER) {
            T lines[TOGETHER][HELD ? HELD : 1] = {};
#pragma unroll
            for (int j = 0; j < TOGETHER; j++) {
                unsigned column = __shfl_sync(WHOLE_WARP, entries.column, step + j);
                const T *line = weights + uint64_t(column) * unsigned(stride);
                FOR_EACH_CLASS(i, k) lines[j][i] = __ldg(line + i * WARP);
            }
#pragma unroll
            for (int j = 0; j < TOGETHER; j++) {
                T value = __shfl_sync(WHOLE_WARP, entries.value, step + j);
#pragma unroll
                for (int i = 0; i < HELD; i++)
                    held[i] += value * lines[j][i];
            }
        }
        entries.first += WARP;
        if (entries.first >= entries.end)
            return;
        entries.fetch(work.rows);
    }
}

/* All blocks add to the same few places, so each first adds up its own warps. */
template <typename T, int HELD>
__device__ void add_totals(const tile_work &work, const T *sums, double loss)
{
    const int lane = threadIdx.x % WARP, stride = int(work.shape.stride);
    __shared__ T block_sums[THREADS];
    __shared__ double block_loss;
    block_sums[threadIdx.x] = 0;
    if (!threadIdx.x)
        block_loss = 0;
    __syncthreads();
    if (HELD)
        FOR_EACH_CLASS(i, k) atomicAdd(&block_sums[k], sums[i]);
    if (!lane)
        atomicAdd(&block_loss, loss);
    __syncthreads();
    if (HELD && int(threadIdx.x) < stride)
        atomicAdd((T *)work.gradient + work.shape.features * stride + threadIdx.x,
                  block_sums[threadIdx.x]);
    if (!threadIdx.x)
        atomicAdd(&work.totals->loss, block_loss);
}

template <typename T, int HELD, bool SCORES>
__global__ __launch_bounds__(THREADS, HELD > 5 ? 2 : 3) void residuals_kernel(const tile_work work)
{
    const int lane = threadIdx.x % WARP, stride = int(work.shape.stride), step = gridDim.x * WARPS;
    const int64_t last = work.shape.features * stride;
    const T *intercepts = (const T *)work.weights + last + lane;
    T held[HELD ? HELD : 1] = {}, sums[HELD ? HELD : 1] = {};
    /* The loss has a logarithm for each row; multiplying first saves nearly all of them. */
    double loss = 0, product = 1;
    int row = blockIdx.x * WARPS + threadIdx.x / WARP;
    Entries<T> entries = {};
    if (SCORES) {
        entries.start(work.rows, row);
        entries.fetch(work.rows);
    }

    for (; row < work.rows.rows; row += step) {
        T *line = (T *)work.scores + int64_t(row) * stride + lane, sum = 0;
        auto at = [&](int i) -> T & { return HELD ? held[i] : line[i * WARP]; };
        const int label = work.kind == PASS_CURVATURE ? -1 : work.rows.labels[row];
        FOR_EACH_CLASS(i, k)
        at(i) = (SCORES ? 0 : __ldcs(line + i * WARP)) + __ldg(intercepts + i * WARP);
        if (SCORES) {
            Entries<T> own = entries;
            entries.start(work.rows, row + step);
            add_scores<T, HELD>(work, own, held);
            entries.fetch(work.rows);
        }
        if (work.kind == PASS_LOGGED_GRADIENT) {
            T least = 0, greatest = 0;
            FOR_EACH_CLASS(i, k) if (k < work.shape.classes)
            {
                least = min(least, at(i));
                greatest = max(greatest, at(i));
            }
            if (least < __ldcg(&work.totals->least_score))
                widen(&work.totals->least_score, least);
            if (greatest > __ldcg(&work.totals->greatest_score))
                widen(&work.totals->greatest_score, greatest);
        }
        /* Any shift just above the greatest score serves, and a float is cheaper to agree on. */
        float top = 0;
        FOR_EACH_CLASS(i, k) top = max(top, __double2float_ru(at(i)));
        const T shift = warp_max(top);
        T weight = work.rows.weights ? ((const T *)work.rows.weights)[row] : 1;
        weight = max(work.kind == PASS_HELD_OUT ? -weight : weight, T(0));
        FOR_EACH_CLASS(i, k)
        {
            T shifted = at(i) - shift;
            if (k == label)
                loss -= weight * shifted;
            sum += at(i) = exp_of_negative(shifted);
        }
        sum = warp_sum(sum);
        const T share = 1 / sum;
        product *= sum;
        if (work.rows.weights || !(product > 0x1p-200 && product < 0x1p900)) {
            loss += lane ? 0 : weight * log(product);
            product = 1;
        }
        if (work.kind == PASS_CURVATURE) {
            const T *slopes = (const T *)work.slopes + int64_t(row) * stride;
            const T *intercept_slopes = (const T *)work.direction + last;
            T mean = 0;
            FOR_EACH_CLASS(i, k) mean += at(i) * (slopes[k] + intercept_slopes[k]);
            mean = warp_sum(mean) * share;
            FOR_EACH_CLASS(i, k) at(i) *= slopes[k] + intercept_slopes[k] - mean;
        }
        FOR_EACH_CLASS(i, k)
        {
            T residual = weight * (at(i) * share - T(k == label));
            __stcg(line + i * WARP, residual);
            if (HELD)
                sums[i] += residual;
            else
                atomicAdd((T *)work.gradient + last + k, residual);
        }
    }
    add_totals<T, HELD>(work, sums, warp_sum(loss) + log(product));
}

template <typename T, bool SCORES> auto kernel_holding(int held)
{
    void (*const kernels[MOST_HELD + 1])(tile_work) = {
        residuals_kernel<T, 0, false>,  residuals_kernel<T, 1, SCORES>,
        residuals_kernel<T, 2, SCORES>, residuals_kernel<T, 3, SCORES>,
        residuals_kernel<T, 4, SCORES>, residuals_kernel<T, 5, SCORES>,
        residuals_kernel<T, 6, SCORES>, residuals_kernel<T, 7, SCORES>,
        residuals_kernel<T, 8, SCORES>};
    return kernels[held <= MOST_HELD ? held : 0];
}

} // namespace

bool residuals_find_scores(const tile_work *work)
{
    return work->shape.sparse && work->kind != PASS_CURVATURE &&
           work->shape.stride <= MOST_HELD * WARP;
}

template <typename T> void find_residuals(device *card, const tile_work *work)
{
    cudaStream_t stream = cuda_stream(card, work->lane);
    int held = blocks_for(work->shape.stride, WARP), resident = 1;
    auto kernel = residuals_find_scores(work) ? kernel_holding<T, true>(held)
                                              : kernel_holding<T, false>(held);
    cuda_check(card, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, THREADS, 0),
               "to size a kernel");
    int blocks = std::min(blocks_for(work->rows.rows, WARPS),
                          resident * attribute(card, cudaDevAttrMultiProcessorCount));
    launch(card, stream, kernel, blocks, THREADS, 0, *work);
}

template void find_residuals<float>(device *, const tile_work *);
template void find_residuals<double>(device *, const tile_work *);
