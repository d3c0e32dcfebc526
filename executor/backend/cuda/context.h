/* What the files of the CUDA module share. */
#ifndef MATFIT_BACKEND_CUDA_CONTEXT_H
#define MATFIT_BACKEND_CUDA_CONTEXT_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "backend/backend.h"

/* Makes the device current in this thread and returns the lane's stream. */
cudaStream_t cuda_stream(struct device *device, enum lane lane);

/* Records a failure as the device's sticky one. After a launch, pass cudaGetLastError(). */
void cuda_check(struct device *device, cudaError_t error, const char *doing);

#ifdef __cplusplus
}
#endif

#endif
