/* What MultiLogReg's CUDA files share. */
#ifndef MATFIT_JOBS_MULTILOGREG_CUDA_LAUNCH_CUH
#define MATFIT_JOBS_MULTILOGREG_CUDA_LAUNCH_CUH

#include "backend/cuda/context.h"
#include "jobs/multilogreg/kernels/kernels.h"

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffff;

template <typename T>
void score(device *card, const tile_work *work, const void *model, void *scores);
template <typename T> void find_residuals(device *card, const tile_work *work);
template <typename T> void accumulate(device *card, const tile_work *work);

/* Whether find_residuals scores the rows itself, so that the scores never reach memory. */
bool residuals_find_scores(const tile_work *work);

inline int blocks_for(int64_t count, int64_t each)
{
    return int((count + each - 1) / each);
}

/* Of the current card, which cuda_stream selects. */
inline int attribute(device *card, cudaDeviceAttr name)
{
    int index = 0, value = 0;
    cuda_check(card, cudaGetDevice(&index), "to describe itself");
    cuda_check(card, cudaDeviceGetAttribute(&value, name, index), "to describe itself");
    return value;
}

template <typename... Parameters, typename... Arguments>
void launch(device *card, cudaStream_t stream, void (*kernel)(Parameters...), dim3 grid,
            int threads, size_t shared_bytes, Arguments... arguments)
{
    if (shared_bytes)
        cuda_check(card,
                   cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        int(shared_bytes)),
                   "to reserve shared memory");
    kernel<<<grid, threads, shared_bytes, stream>>>(arguments...);
    cuda_check(card, cudaGetLastError(), "to start a MultiLogReg kernel");
}

#endif
