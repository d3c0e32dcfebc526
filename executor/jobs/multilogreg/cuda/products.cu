/* The sparse products. For the gradient, a band of 128 bytes of a tile's residuals sits in shared
 * memory, and groups of eight lanes pick lines from it. Each tile is first ordered by column, so
 * that a column's sum needs one atomic addition instead of one for each entry. */
#include "jobs/multilogreg/cuda/launch.cuh"

#include <algorithm>

namespace
{

constexpr int THREADS = 1024, GROUP = 8, GROUPS = THREADS / GROUP, BAND_BYTES = 128;
constexpr int PLACE_BITS = 18, MOST_TILE_ROWS = (1 << PLACE_BITS) / BAND_BYTES;
constexpr int SCORE_THREADS = 256;

/* A lane's part of a band. */
template <typename T> struct alignas(16) Part {
    static constexpr int COUNT = 16 / sizeof(T);
    T values[COUNT];

    __device__ void add(T factor, Part other)
    {
        for (int i = 0; i < COUNT; i++)
            values[i] += factor * other.values[i];
    }
};

template <typename T> struct alignas(2 * sizeof(T)) Entry {
    T value;
    unsigned key; /* the column, above the place of the row's band in shared memory */
};

extern __shared__ uint4 shared[];

template <typename T>
__global__ __launch_bounds__(SCORE_THREADS) void score_kernel(const tile_work work,
                                                              const Part<T> *__restrict__ model,
                                                              Part<T> *scores)
{
    const unsigned parts = work.shape.stride / Part<T>::COUNT;
    const unsigned index = blockIdx.x * SCORE_THREADS + threadIdx.x, row = index / parts;
    if (row >= work.rows.rows)
        return;
    Part<T> sum = {};
    model += index % parts;
#pragma unroll 4
    for (int64_t at = work.rows.starts[row], end = work.rows.starts[row + 1]; at < end; at++)
        sum.add(((const T *)work.rows.values)[at], model[int64_t(work.rows.columns[at]) * parts]);
    scores[index] = sum;
}

/* A counting sort of one tile's entries. */
template <typename T>
__global__ __launch_bounds__(THREADS) void order_kernel(const tile_work work, int tile_rows)
{
    __shared__ int warp_totals[THREADS / WARP];
    int *counts = (int *)shared;
    const int slots = int(work.shape.features), thread = threadIdx.x;
    const int begin = blockIdx.x * tile_rows, end = min(begin + tile_rows, int(work.rows.rows));
    const int64_t *starts = work.rows.starts, first = starts[begin], last = starts[end];
    for (int slot = thread; slot < slots; slot += THREADS)
        counts[slot] = 0;
    __syncthreads();
    for (int64_t at = first + thread; at < last; at += THREADS)
        atomicAdd(&counts[work.rows.columns[at]], 1);
    __syncthreads();

    const int each = (slots + THREADS - 1) / THREADS, own_end = min(slots, (thread + 1) * each);
    int own = 0;
    for (int slot = thread * each; slot < own_end; slot++)
        own += counts[slot];
    int through = own;
    for (int distance = 1; distance < WARP; distance *= 2) {
        int below = __shfl_up_sync(WHOLE_WARP, through, distance);
        through += thread % WARP >= distance ? below : 0;
    }
    if (thread % WARP == WARP - 1)
        warp_totals[thread / WARP] = through;
    __syncthreads();
    int before = through - own;
    for (int warp = 0; warp < thread / WARP; warp++)
        before += warp_totals[warp];
    for (int slot = thread * each; slot < own_end; slot++) {
        int count = counts[slot];
        counts[slot] = before;
        before += count;
    }
    __syncthreads();

    Entry<T> *ordered = (Entry<T> *)work.transposed + first;
    for (int row = begin + thread / GROUP; row < end; row += GROUPS)
        for (int64_t at = starts[row] + thread % GROUP, stop = starts[row + 1]; at < stop;
             at += GROUP) {
            unsigned column = work.rows.columns[at];
            ordered[atomicAdd(&counts[column], 1)] = {((const T *)work.rows.values)[at],
                                                      column << PLACE_BITS |
                                                          (row - begin) * BAND_BYTES};
        }
}

/* Here a lane has every eighth class of the band, so that a group's additions are adjacent. */
template <typename T> __device__ int first_class(int band)
{
    return band * GROUP * Part<T>::COUNT + threadIdx.x % GROUP;
}

template <typename T> __device__ Part<T> load_spread(const T *line, int first, int stride)
{
    Part<T> part;
    for (int i = 0; i < Part<T>::COUNT; i++)
        part.values[i] = first + i * GROUP < stride ? line[first + i * GROUP] : 0;
    return part;
}

template <typename T> __device__ void add_spread(T *own, int classes_left, T factor, Part<T> part)
{
    for (int i = 0; i < Part<T>::COUNT; i++)
        if (i * GROUP < classes_left)
            atomicAdd(own + i * GROUP, factor * part.values[i]);
}

/* By address, as the compiler would otherwise work out where shared memory starts at each use. */
template <typename T> __device__ Part<T> load_shared(unsigned address)
{
    union {
        uint4 words;
        Part<T> part;
    } both;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(both.words.x), "=r"(both.words.y), "=r"(both.words.z), "=r"(both.words.w)
                 : "r"(address));
    return both.part;
}

/* In one instruction, whose result nothing touches until it is needed. */
template <typename T> __device__ Entry<T> load_whole(const Entry<T> *entry)
{
    if constexpr (sizeof(T) == sizeof(float)) {
        return *entry;
    } else {
        uint4 words = __ldg((const uint4 *)entry);
        return {__hiloint2double(words.y, words.x), words.z};
    }
}

/* A block has a band and a tile, and each group an equal run of the tile's entries, whose lanes
 * fetch them together and hand them round. Past the tile's end they repeat its last, as zeros. */
template <typename T>
__global__ __launch_bounds__(THREADS, 1) void accumulate_kernel(const tile_work work, int tile_rows,
                                                                int bands)
{
    const int stride = int(work.shape.stride), own = first_class<T>(blockIdx.x % bands);
    const int begin = blockIdx.x / bands * tile_rows;
    const int rows = min(tile_rows, int(work.rows.rows) - begin);
    const int lane = threadIdx.x % GROUP, group = threadIdx.x / GROUP;
    const int64_t first = work.rows.starts[begin];
    const int count = int(work.rows.starts[begin + rows] - first);
    if (!count)
        return;
    const int rounds = (count + THREADS - 1) / THREADS;
    const Entry<T> *ordered = (const Entry<T> *)work.transposed + first;
    int at = group * rounds * GROUP + lane;
    Entry<T> next = ordered[min(at, count - 1)];

    Part<T> *staged = (Part<T> *)shared + lane;
#pragma unroll 8
    for (int row = group; row < rows; row += GROUPS)
        staged[row * GROUP] =
            load_spread((const T *)work.scores + int64_t(begin + row) * stride, own, stride);
    __syncthreads();

    const unsigned base =
        __shfl_sync(WHOLE_WARP, unsigned(__cvta_generic_to_shared(staged)), threadIdx.x);
    unsigned column = __shfl_sync(WHOLE_WARP, next.key, 0, GROUP) >> PLACE_BITS;
    T *gradient = (T *)work.gradient + own;
    Part<T> sum = {};
    for (int round = 0; round < rounds; round++) {
        const Entry<T> entry = {at < count ? next.value : 0, next.key};
        at += GROUP;
        next = load_whole(ordered + min(at, count - 1));
#pragma unroll
        for (int half = 0; half < GROUP; half += GROUP / 2) {
            unsigned keys[GROUP / 2];
            T values[GROUP / 2];
            Part<T> lines[GROUP / 2];
#pragma unroll
            for (int i = 0; i < GROUP / 2; i++) {
                keys[i] = __shfl_sync(WHOLE_WARP, entry.key, half + i, GROUP);
                values[i] = __shfl_sync(WHOLE_WARP, entry.value, half + i, GROUP);
                lines[i] = load_shared<T>(base + keys[i] % (1 << PLACE_BITS));
            }
#pragma unroll
            for (int i = 0; i < GROUP / 2; i++) {
                if (keys[i] >> PLACE_BITS != column) {
                    add_spread(gradient + column * stride, stride - own, T(1), sum);
                    column = keys[i] >> PLACE_BITS;
                    sum = {};
                }
                sum.add(values[i], lines[i]);
            }
        }
    }
    add_spread(gradient + column * stride, stride - own, T(1), sum);
}

/* With many features, a tile has too few entries in a column for ordering to pay. */
template <typename T>
__global__ __launch_bounds__(THREADS) void scatter_kernel(const tile_work work, int bands)
{
    const int stride = int(work.shape.stride), own = first_class<T>(blockIdx.x % bands);
    const int64_t row = blockIdx.x / bands * GROUPS + threadIdx.x / GROUP;
    if (row >= work.rows.rows)
        return;
    Part<T> residuals = load_spread((const T *)work.scores + row * stride, own, stride);
    for (int64_t at = work.rows.starts[row], end = work.rows.starts[row + 1]; at < end; at++)
        add_spread((T *)work.gradient + int64_t(work.rows.columns[at]) * stride + own, stride - own,
                   ((const T *)work.rows.values)[at], residuals);
}

/* As long as shared memory allows, in a whole number of waves of blocks. */
int balanced_tile_rows(device *card, int64_t rows, int bands)
{
    int most_rows =
        std::clamp(attribute(card, cudaDevAttrMaxSharedMemoryPerBlockOptin) / BAND_BYTES, GROUPS,
                   MOST_TILE_ROWS);
    int processors = std::max(1, attribute(card, cudaDevAttrMultiProcessorCount));
    int waves = blocks_for(int64_t(blocks_for(rows, most_rows)) * bands, processors);
    return std::max(GROUPS, blocks_for(rows, waves * processors / bands));
}

} // namespace

template <typename T>
void score(device *card, const tile_work *work, const void *model, void *scores)
{
    if (residuals_find_scores(work))
        return;
    int64_t parts = work->rows.rows * work->shape.stride / Part<T>::COUNT;
    launch(card, cuda_stream(card, work->lane), score_kernel<T>, blocks_for(parts, SCORE_THREADS),
           SCORE_THREADS, 0, *work, (const Part<T> *)model, (Part<T> *)scores);
}

template <typename T> void accumulate(device *card, const tile_work *work)
{
    cudaStream_t stream = cuda_stream(card, work->lane);
    int bands = blocks_for(work->shape.stride * sizeof(T), BAND_BYTES);
    if (!work->transposed) {
        launch(card, stream, scatter_kernel<T>, blocks_for(work->rows.rows, GROUPS) * bands,
               THREADS, 0, *work, bands);
        return;
    }
    int tile_rows = balanced_tile_rows(card, work->rows.rows, bands);
    int tiles = blocks_for(work->rows.rows, tile_rows);
    launch(card, stream, order_kernel<T>, tiles, THREADS, work->shape.features * sizeof(int), *work,
           tile_rows);
    launch(card, stream, accumulate_kernel<T>, tiles * bands, THREADS, tile_rows * BAND_BYTES,
           *work, tile_rows, bands);
}

template void score<float>(device *, const tile_work *, const void *, void *);
template void score<double>(device *, const tile_work *, const void *, void *);
template void accumulate<float>(device *, const tile_work *);
template void accumulate<double>(device *, const tile_work *);
