#include "backend/backend.h"

#include "backend/blas_kernel.h"
#include "base/address_space.h"
#include "base/environment.h"
#include "base/meter.h"
#include "base/module.h"
#include "base/paths.h"
#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int open_module(const char *relative, const char *purpose, int index, struct device **device)
{
    char path[PATH_MAX];
    TRY(path_installed(path, relative));
    if (access(path, F_OK))
        return fail(STATUS_SYSTEM, "cannot use %s: this matfit was built or installed without %s",
                    purpose, path);
    void *module;
    const struct backend *ops =
        module_load(relative, RTLD_LOCAL, "matfit_backend", purpose, &module);
    if (!ops)
        return STATUS_SYSTEM;
    double start = meter_now();
    TRY(ops->open(index, device));
    (*device)->start_seconds = meter_now() - start;
    (*device)->module = module;
    return STATUS_OK;
}

/* OpenBLAS reads its settings as it loads, which is why the CPU backend is a module too. */
int backend_open_cpu(int threads, struct device **device)
{
    static struct device *cpu;
    if (!cpu) {
        /* A plan leaves this much address space. Callers without one are refused here. */
        struct address_space space = address_space_now();
        if (!address_space_left(space, address_space_of_blas(threads)))
            return address_space_refuse(space, "OpenBLAS", address_space_of_solver(threads));
        char count[16];
        snprintf(count, sizeof count, "%d", threads);
        environment_set("OPENBLAS_NUM_THREADS", count, true);
        environment_set("OMP_NUM_THREADS", count, true); /* for one built with OpenMP */
        /* Its idle threads spin for 2^N cycles, on cores that our own threads need. */
        environment_set("OPENBLAS_THREAD_TIMEOUT", "18", false);
        blas_kernel_choose();
        TRY(open_module("lib/matfit/backend-cpu.so", "the CPU", 0, &cpu));
        if (blas_kernel_is_behind(cpu->name))
            warning("%s is several times slower than this processor allows; unset "
                    "OPENBLAS_CORETYPE, or use an OpenBLAS built with DYNAMIC_ARCH=1",
                    cpu->name);
    }
    cpu->ops->set_threads(cpu, threads);
    *device = cpu;
    return STATUS_OK;
}

int backend_open_gpu(int index, struct device **device)
{
    /* The plan's bounds on CUDA's memory count only the kernels that a job calls. */
    environment_set("CUDA_MODULE_LOADING", "LAZY", true);
    environment_set("CUDA_MODULE_DATA_LOADING", "LAZY", true);
    /* Tests run the GPU schedules without a card, on a stand-in with lanes of its own. */
    const char *stand_in = getenv("MATFIT_GPU_MODULE");
    return open_module(stand_in ? stand_in : "lib/matfit/backend-cuda.so", "the GPU", index,
                       device);
}

void backend_multiply_all(struct device *device, enum lane lane, const struct gemm *products,
                          int count)
{
    if (device->ops->multiply_all) {
        device->ops->multiply_all(products, count);
        return;
    }
    for (const struct gemm *each = products; each < products + count; each++)
        device->ops->multiply(device, lane, each->alpha, each->op_a, each->a, each->op_b, each->b,
                              each->beta, each->c);
}

void *backend_symbol(const struct device *device, const char *name)
{
    return dlsym(device->module, name);
}

struct arena_devices backend_arena_devices(struct device **devices)
{
    const struct backend *ops = devices[0]->ops;
    return (struct arena_devices){devices, ops->allocate, ops->release, ops->pin, ops->unpin};
}
