#include "plan/allocation.h"

#include "base/file.h"
#include "base/program.h"
#include "base/sizes.h"
#include "base/slurm_text.h"
#include "base/status.h"
#include "base/submission.h"
#include "plan/cgroup.h"
#include "plan/overheads.h"
#include "plan/processors.h"

#include <ctype.h>
#include <glob.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What a shell and this process hold at start is in the plan's overheads already. */
#define OWN_SHARE (8 * MIB)
#define QUESTION_SECONDS 5.0

/* 0 when unset. */
static int64_t number_in(const char *variable)
{
    return max64(variable_number(variable, 0), 0);
}

/* CUDA stops at the first entry that is no index or UUID, such as -1 or Slurm's NoDevFiles. */
static int devices_listed(const char *variable, int when_unset)
{
    const char *list = getenv(variable);
    if (!list)
        return when_unset;
    int count = 0;
    for (; isdigit((unsigned char)*list) || !strncmp(list, "GPU-", 4) || !strncmp(list, "MIG-", 4);
         count++) {
        list += strcspn(list, ",");
        list += *list == ',';
    }
    return count;
}

static int gpus_granted(void)
{
    int64_t count = number_in("SLURM_GPUS_ON_NODE");
    return count ? (int)min64(count, MAX_DEVICES)
                 : devices_listed("SLURM_STEP_GPUS", devices_listed("SLURM_JOB_GPUS", 0));
}

static int gpus_present(void)
{
    if (getenv("MATFIT_LOGICAL_GPUS"))
        return (int)number_in("MATFIT_LOGICAL_GPUS");
    if (getenv("MATFIT_GPU_MODULE"))
        return 1;
    glob_t found = {0};
    glob("/dev/nvidia[0-9]*", 0, NULL, &found);
    int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}

static void read_gpu_model(char model[NAME_BYTES])
{
    glob_t found = {0};
    glob("/proc/driver/nvidia/gpus/*/information", 0, NULL, &found);
    char text[256];
    if (found.gl_pathc && kernel_text(text, sizeof text, "%s", found.gl_pathv[0]))
        sscanf(text, "Model: %63[^\n]", model);
    globfree(&found);
}

static void limit_memory(struct allocation *allocation, uint64_t bytes, const char *source)
{
    if (bytes && bytes < allocation->mem_bytes) {
        allocation->mem_bytes = bytes;
        allocation->mem_source = source;
    }
}

/* Slurm tells a job its CPUs, and not how many of them share a core. The submission says; failing
 * that, the processors that the job is confined to do. */
static void read_slurm_cores(struct allocation *allocation, struct processors allowed, int cpus)
{
    int told = (int)min64(number_in(SUBMISSION_THREADS), MAX_CPUS);
    int asked = (int)min64(number_in("SLURM_THREADS_PER_CORE"), MAX_CPUS);
    bool confined = allowed.threads == cpus || allowed.threads == number_in("SLURM_CPUS_ON_NODE");
    int seen = confined || asked ? allowed.threads / allowed.cores : 1;
    allocation->threads = (int)max64(told ? told : seen, 1);
    allocation->threads_asked =
        asked > 0 && asked < allocation->threads ? asked : allocation->threads;
    allocation->cpus = (int)divide_up(cpus, allocation->threads_asked);
    if (confined && allowed.cores < allowed.threads)
        allocation->cpus = (int)min64(allocation->cpus, allowed.cores);
}

static void read_slurm(struct allocation *allocation, struct processors allowed)
{
    static const char source[] = "the Slurm job's memory";
    const char *partition = getenv("SLURM_JOB_PARTITION"), *given = getenv(SUBMISSION_GIVEN);
    snprintf(allocation->partition, NAME_BYTES, "%s", partition ? partition : "");
    int64_t on_node = number_in("SLURM_CPUS_ON_NODE"), per_task = number_in("SLURM_CPUS_PER_TASK");
    int64_t cpus = on_node && per_task ? min64(on_node, per_task) : max64(on_node, per_task);
    /* A whole node may be larger than the one that matfit's own -c was for. */
    if (given && !strstr(given, "cpus") && !getenv("SLURM_STEP_ID"))
        cpus = max64(on_node, cpus);
    if (cpus)
        read_slurm_cores(allocation, allowed, (int)min64(cpus, MAX_CPUS));
    allocation->gpus = gpus_granted();
    allocation->nodes = (int)min64(max64(number_in("SLURM_JOB_NUM_NODES"), 1), INT32_MAX);
    limit_memory(allocation, bytes_mul(number_in("SLURM_MEM_PER_NODE"), MIB), source);
    limit_memory(allocation, bytes_mul3(number_in("SLURM_MEM_PER_CPU"), max64(on_node, cpus), MIB),
                 source);
    limit_memory(allocation, bytes_mul3(number_in("SLURM_MEM_PER_GPU"), allocation->gpus, MIB),
                 source);
    /* A job that srun made has none of those. */
    if (allocation->mem_source != source)
        limit_memory(allocation, number_in(SUBMISSION_MEM), source);
}

void allocation_read(struct allocation *allocation)
{
    struct cgroup_limits cgroup = cgroup_limits("/proc/self");
    struct processors allowed = processors_allowed();
    int cpus = getenv("OMP_NUM_THREADS") ? omp_get_max_threads() : allowed.cores;
    *allocation = (struct allocation){.in_slurm = number_in("SLURM_JOB_ID") > 0,
                                      .mem_bytes = BYTES_TOO_MANY,
                                      .mem_source = "the address space",
                                      .cpus = (int)min64(cpus, cgroup.cpus),
                                      .nodes = 1,
                                      .excess_bytes = overheads_excess()};
    if (allocation->in_slurm)
        read_slurm(allocation, allowed);
    else
        allocation->gpus = gpus_present();
    limit_memory(allocation, cgroup.mem_bytes, "the cgroup's limit");
    /* In a job, the script's other commands have resources.reserve. */
    if (!allocation->in_slurm)
        limit_memory(allocation, cgroup.unclaimed_bytes + OWN_SHARE, "the room left in the cgroup");
    limit_memory(allocation, max64(kernel_number("/proc", "meminfo", "MemAvailable:"), 0) * KIB,
                 "this machine's free memory");

    address_space_economize();
    allocation->address_space = address_space_now();
    while (allocation->cpus > 1 && address_space_of_stacks(allocation->cpus) >
                                       address_space_left(allocation->address_space, 0) / 4)
        allocation->cpus /= 2;

    int visible = devices_listed("CUDA_VISIBLE_DEVICES", MAX_DEVICES);
    allocation->gpus = (int)min64(allocation->gpus, min64(visible, MAX_DEVICES));
    if (allocation->gpus)
        read_gpu_model(allocation->gpu_type);
}

bool allocation_is_salloc_shell(void)
{
    return getenv("SLURM_JOB_CPUS_PER_NODE") && !getenv("SLURM_CPUS_ON_NODE");
}

void allocation_ask_gpus(struct allocation *allocation)
{
    struct slurm_id job = slurm_own_job();
    const char *format = "tres-per-node:|,tres-per-job:|,tres-alloc:|";
    const char *argv[] = {"squeue", "-h", "--all", "-j", job.text, "-O", format, NULL};
    char *text;
    int status = program_text(&text, argv, QUESTION_SECONDS);
    failure_clear();
    /* The last has GPUs only where the site accounts for them. */
    char *rest = status ? NULL : text;
    for (int field = 0; rest && field < 3; field++) {
        struct gpu_count gpus;
        if (gres_gpus(strsep(&rest, "|"), &gpus, 1))
            allocation->gpus = (int)max64(
                allocation->gpus, min64(gpus.count / (field ? allocation->nodes : 1), MAX_DEVICES));
    }
    free(text);
}

void allocation_fit_address_space(struct allocation *allocation)
{
    struct address_space space = allocation->address_space;
    while (allocation->cpus > 1 &&
           address_space_of_solver(allocation->cpus) > address_space_left(space, 0) / 2)
        allocation->cpus /= 2;
    limit_memory(allocation,
                 max64(address_space_left(space, address_space_of_solver(allocation->cpus)), 1),
                 space.name);
}
