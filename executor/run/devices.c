#include "run/devices.h"

#include "base/sizes.h"
#include "base/status.h"

#include <omp.h>

int devices_measure(const struct devices *devices, struct allocation *allocation)
{
    uint64_t least = BYTES_TOO_MANY;
    for (int i = 0; i < devices->gpus; i++) {
        uint64_t bytes;
        TRY(devices->used[i]->ops->free_memory(devices->used[i], &bytes));
        least = min64(least, bytes);
    }
    allocation->gpu_free_bytes = max64(least, 1); /* 0 would mean that it is not open */
    return STATUS_OK;
}

/* CUDA maps its libraries as it opens, and later each buffer on the card. */
static int open_gpu(int index, struct device **gpu, struct address_space *space)
{
    uint64_t before = address_space_now().used, card_bytes = 0;
    int status = backend_open_gpu(index, gpu);
    space->used += bytes_less(address_space_now().used, before);
    if (status || !space->name)
        return status;
    status = (*gpu)->ops->free_memory(*gpu, &card_bytes);
    uint64_t needed = card_bytes + address_space_of_solver(1) + GIB;
    if (!status && !address_space_left(*space, needed))
        status = address_space_refuse(*space, "the GPU", needed);
    if (status)
        (*gpu)->ops->close(*gpu);
    else
        space->used += card_bytes;
    return status;
}

int devices_open_gpus(struct devices *devices, struct allocation *allocation, int count,
                      bool required)
{
    int status = STATUS_OK;
    while (!status && devices->gpus < count) {
        status = address_space_explain(
            open_gpu(devices->gpus, &devices->used[devices->gpus], &allocation->address_space));
        devices->gpus += !status;
    }
    if (status && required && !devices->gpus)
        return status;
    if (status) {
        warning("%s; going on with %s", failure_message(), devices->gpus ? "fewer" : "the CPU");
        failure_clear();
    }
    if (status || allocation->gpus < devices->gpus)
        allocation->gpus = devices->gpus;
    if (!devices->gpus)
        return STATUS_OK;
    snprintf(allocation->gpu_type, sizeof allocation->gpu_type, "%.*s", NAME_BYTES - 1,
             devices->used[0]->name);
    return devices_measure(devices, allocation);
}

void devices_close_gpus(struct devices *devices, int kept)
{
    while (devices->gpus > kept) {
        struct device *gpu = devices->used[--devices->gpus];
        gpu->ops->close(gpu);
    }
}

int devices_equip(struct devices *devices, int cpus, uint64_t host_limit, struct run *run)
{
    omp_set_num_threads(cpus);
    TRY(backend_open_cpu(cpus, &devices->cpu));
    if (!devices->gpus)
        devices->used[0] = devices->cpu;
    struct arena_devices gpus = backend_arena_devices(devices->used);
    arena_init_real(run->arena, devices->gpus ? &gpus : NULL, host_limit);
    run->cpu = devices->cpu;
    run->devices = devices->used;
    return STATUS_OK;
}
