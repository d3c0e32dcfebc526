/* Lanes as CUDA streams: their events, and the time they spend busy. */
#include "backend/cuda/gpu.h"
#include "base/fault.h"
#include "base/meter.h"
#include "base/status.h"

#include <math.h>

void gpu_fail(struct device *device, const char *doing, const char *cause)
{
    struct gpu *gpu = gpu_of(device);
    gpu->status =
        fail(STATUS_SYSTEM, "GPU %d (%s) failed %s: %s", gpu->index, device->name, doing, cause);
}

void cuda_check(struct device *device, cudaError_t error, const char *doing)
{
    if (error != cudaSuccess)
        gpu_fail(device, doing, cudaGetErrorString(error));
}

static struct gpu_lane *select_lane(struct device *device, enum lane lane)
{
    cuda_check(device, cudaSetDevice(gpu_of(device)->index), "to become current");
    return &gpu_of(device)->lanes[lane];
}

static void record_in(struct device *device, cudaEvent_t *event, unsigned flags,
                      cudaStream_t stream)
{
    if (!*event)
        cuda_check(device, cudaEventCreateWithFlags(event, flags), "to make an event");
    cuda_check(device, cudaEventRecord(*event, stream), "to record an event");
}

/* The compute lanes overlap, so the busier one stands for the card. */
static void count_finished_stretches(struct gpu *gpu, struct lane_timing *timing)
{
    for (; timing->counted < timing->ended; timing->counted++) {
        int slot = (int)(timing->counted % TIMING_RING);
        float milliseconds;
        if (cudaEventQuery(timing->ends[slot]) != cudaSuccess ||
            cudaEventElapsedTime(&milliseconds, timing->starts[slot], timing->ends[slot]))
            break;
        timing->seconds += milliseconds / 1e3;
    }
    meter_count(COUNT_GPU_BUSY_SECONDS, fmax(0, timing->seconds - gpu->busy_seconds));
    gpu->busy_seconds = fmax(gpu->busy_seconds, timing->seconds);
}

/* With the ring full, the stretch stays open and takes in the next one. */
static void end_stretch(struct device *device, struct gpu_lane *lane)
{
    struct lane_timing *timing = &lane->timing;
    count_finished_stretches(gpu_of(device), timing);
    if (timing->begun > timing->ended && timing->begun - timing->counted < TIMING_RING)
        record_in(device, &timing->ends[timing->ended++ % TIMING_RING], 0, lane->stream);
}

cudaStream_t cuda_stream(struct device *device, enum lane name)
{
    struct gpu_lane *lane = select_lane(device, name);
    struct lane_timing *timing = &lane->timing;
    pthread_mutex_lock(&gpu_of(device)->lock);
    if (name <= LANE_URGENT && timing->begun == timing->ended)
        record_in(device, &timing->starts[timing->begun++ % TIMING_RING], 0, lane->stream);
    pthread_mutex_unlock(&gpu_of(device)->lock);
    if (fault_due(FAULT_DEVICE_ERROR))
        cuda_check(device, cudaErrorLaunchFailure, "to queue work");
    return lane->stream;
}

struct event gpu_record(struct device *device, enum lane name)
{
    struct gpu_lane *lane = select_lane(device, name);
    pthread_mutex_lock(&gpu_of(device)->lock);
    end_stretch(device, lane);
    struct event event = {device, name, ++lane->recorded};
    record_in(device, &lane->events[event.serial % EVENT_RING],
              cudaEventDisableTiming | cudaEventBlockingSync, lane->stream);
    pthread_mutex_unlock(&gpu_of(device)->lock);
    return event;
}

/* Once the ring has wrapped this is a later point on the same lane, which is safe to wait for. */
static cudaEvent_t handle_of(struct event event)
{
    return gpu_of(event.device)->lanes[event.lane].events[event.serial % EVENT_RING];
}

void gpu_after(struct device *device, enum lane name, struct event event)
{
    if (!event.serial)
        return;
    struct gpu_lane *lane = select_lane(device, name);
    pthread_mutex_lock(&gpu_of(device)->lock);
    end_stretch(device, lane);
    pthread_mutex_unlock(&gpu_of(device)->lock);
    cuda_check(device, cudaStreamWaitEvent(lane->stream, handle_of(event), 0), "to order its work");
}

int gpu_wait(struct device *device, struct event event)
{
    if (event.serial) {
        select_lane(device, event.lane);
        cuda_check(device, cudaEventSynchronize(handle_of(event)), "while working");
    }
    return gpu_of(device)->status;
}

bool gpu_passed(struct device *device, struct event event)
{
    (void)device;
    return !event.serial || cudaEventQuery(handle_of(event)) != cudaErrorNotReady;
}

int gpu_finish(struct device *device)
{
    struct gpu *gpu = gpu_of(device);
    for (enum lane name = 0; name < LANE_COUNT; name++) {
        struct gpu_lane *lane = select_lane(device, name);
        pthread_mutex_lock(&gpu->lock);
        end_stretch(device, lane);
        pthread_mutex_unlock(&gpu->lock);
        cuda_check(device, cudaStreamSynchronize(lane->stream), "while working");
        pthread_mutex_lock(&gpu->lock);
        count_finished_stretches(gpu, &lane->timing);
        pthread_mutex_unlock(&gpu->lock);
    }
    return gpu->status;
}

int gpu_open_lanes(struct gpu *gpu)
{
    struct device *device = &gpu->device;
    int ordinary = 0, urgent = 0;
    pthread_mutex_init(&gpu->lock, NULL);
    select_lane(device, LANE_COMPUTE);
    cuda_check(device, cudaDeviceGetStreamPriorityRange(&ordinary, &urgent), "to start");
    for (enum lane name = 0; name < LANE_COUNT && !gpu->status; name++)
        cuda_check(device,
                   cudaStreamCreateWithPriority(&gpu->lanes[name].stream, cudaStreamNonBlocking,
                                                name == LANE_URGENT ? urgent : ordinary),
                   "to make a stream");
    return gpu->status;
}

static void destroy_events(cudaEvent_t *events, int count)
{
    for (int i = 0; i < count; i++)
        if (events[i])
            cudaEventDestroy(events[i]);
}

void gpu_close_lanes(struct gpu *gpu)
{
    cudaSetDevice(gpu->index);
    for (struct gpu_lane *lane = gpu->lanes; lane < gpu->lanes + LANE_COUNT; lane++) {
        if (lane->solver)
            cusolverDnDestroy(lane->solver);
        if (lane->blas)
            cublasDestroy(lane->blas);
        if (lane->stream)
            cudaStreamDestroy(lane->stream);
        destroy_events(lane->events, EVENT_RING);
        destroy_events(lane->timing.starts, TIMING_RING);
        destroy_events(lane->timing.ends, TIMING_RING);
    }
}
