#include "plan/overheads.h"

#include "base/file.h"
#include "base/sizes.h"
#include "plan/cgroup.h"

/* Eight bytes map a 4K page. */
enum { BYTES_PER_TABLE_BYTE = 512 };
enum { HELPER_THREADS = 8 };

/* A CPU has a thread of ours and one of OpenBLAS's; each touches about 16K of its stack. */
#define STACK_BYTES_PER_CPU (64 * KIB)
#define STARTED_PROCESS_BYTES (6 * MIB)
#define RUNNING_PROCESS_BYTES (8 * MIB)

static void add(struct plan *plan, enum space space, const char *name, uint64_t bytes)
{
    if (bytes)
        plan->overheads[plan->overhead_count++] = (struct overhead){name, space, bytes};
}

/* Hooks run one at a time: a small launcher, and then scontrol or one of the site's programs. They
 * are counted outside Slurm too, so that a figure from a login node holds in a job. */
static uint64_t hook_bytes(const struct site *site)
{
    return max64(10 * MIB, site->hook_count ? bytes_add(2 * MIB, site->hook_mem_bytes) : 0);
}

static void add_cuda(struct plan *plan)
{
    const struct job *job = plan->planner.job;
    struct cuda_overhead first = job->kind->cuda_overhead(job);
    add(plan, SPACE_HOST, "CUDA contexts and libraries",
        first.host_bytes + (plan->gpus - 1) * first.host_bytes * 3 / 4);
    add(plan, SPACE_HOST, "GPU meter (NVML)", 24 * MIB);
    add(plan, SPACE_DEVICE, "CUDA context and libraries", first.device_bytes);
}

void overheads_list(struct plan *plan, uint64_t arena_bytes)
{
    const struct site *site = plan->planner.site;
    plan->overhead_count = 0;
    add(plan, SPACE_HOST, "code, libraries and heap", RUNNING_PROCESS_BYTES);
    add(plan, SPACE_HOST, "thread stacks",
        (uint64_t)(plan->cpus + HELPER_THREADS) * STACK_BYTES_PER_CPU);
    add(plan, SPACE_HOST, "page tables", 256 * KIB + arena_bytes / BYTES_PER_TABLE_BYTE);
    add(plan, SPACE_HOST, "page cache in transit", (uint64_t)2 * FILE_CACHE_WINDOW);
    add(plan, SPACE_HOST, "accounting hooks", hook_bytes(site));
    if (plan->gpus)
        add_cuda(plan);
    if (plan->nodes > 1) {
        add(plan, SPACE_HOST, "MPI library and buffers", 20 * MIB + plan->nodes * (64 * KIB));
        add(plan, SPACE_HOST, "srun and its launcher", 20 * MIB);
    }
    add(plan, SPACE_HOST, "measured at start, beyond the bounds", plan->excess_bytes);
    add(plan, SPACE_HOST, "resources.reserve", plan->planner.spec->resources.reserve_mem);
    add(plan, SPACE_HOST, "the site's headroom", site->headroom_bytes);
    plan->reserve_bytes =
        bytes_add(plan->planner.spec->resources.reserve_mem, site->headroom_bytes);
}

uint64_t overheads_total(const struct plan *plan, enum space space)
{
    uint64_t total = 0;
    for (int i = 0; i < plan->overhead_count; i++)
        if (plan->overheads[i].space == space)
            total = bytes_add(total, plan->overheads[i].bytes);
    return total;
}

uint64_t overheads_room(struct plan *plan, uint64_t mem_bytes)
{
    overheads_list(plan, 0);
    uint64_t left = bytes_less(mem_bytes / MIB * MIB, overheads_total(plan, SPACE_HOST));
    return left - left / (BYTES_PER_TABLE_BYTE + 1);
}

uint64_t overheads_excess(void)
{
    int64_t resident = kernel_number("/proc/self", "status", "VmRSS:") * (int64_t)KIB;
    return round_up(max64(resident - (int64_t)STARTED_PROCESS_BYTES, 0), MIB);
}
