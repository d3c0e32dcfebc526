#include "run/inherited.h"

#include "base/sizes.h"
#include "run/launch.h"
#include "run/slurm_job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void unset_starting_with(const char *prefix)
{
    for (char **entry = environ; *entry;) {
        char name[256];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        const char *before = *entry;
        if (!strncmp(name, prefix, strlen(prefix)))
            unsetenv(name);
        entry += *entry == before;
    }
}

static void unset_all(const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        unset_starting_with(*prefixes);
}

static double bytes_in(const char *variable)
{
    const char *megabytes = getenv(variable);
    return megabytes ? strtod(megabytes, NULL) * MIB : -1;
}

/* A variable goes only when the job is known to have another, or to need none. */
static void forget_memory(const struct slurm_job *job)
{
    bool per_node = bytes_in("SLURM_MEM_PER_NODE") == job->min_mem_bytes;
    bool per_cpu = bytes_in("SLURM_MEM_PER_CPU") == job->min_mem_bytes;
    if (per_node && per_cpu) {
        per_node = job->node_mem_bytes == job->min_mem_bytes;
        per_cpu = !per_node;
    }
    if (per_cpu || job->min_mem_bytes == 0)
        unsetenv("SLURM_MEM_PER_NODE");
    if (per_node || job->min_mem_bytes == 0)
        unsetenv("SLURM_MEM_PER_CPU");
    if (!job->has_mem_per_gpu)
        unsetenv("SLURM_MEM_PER_GPU");
}

void inherited_forget(void)
{
    if (!getenv("SLURM_JOB_ID") || launch_rank() >= 0)
        return;
    unset_starting_with("SQUEUE_"); /* a user's defaults could hide the job */
    struct slurm_job job;
    if (!slurm_job_ask(&job, 0))
        return;
    if (!job.is_array_task)
        unset_starting_with("SLURM_ARRAY_");
    if (!job.is_heterogeneous)
        unset_starting_with("SLURM_HET_");
    if (!job.has_gpus)
        unset_all((const char *[]){"SLURM_GPUS", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS", NULL});
    if (!job.restarts)
        unsetenv("SLURM_RESTART_COUNT");
    if (launch_is_in_step() && slurm_job_has_step(getenv("SLURM_STEP_ID")))
        return;
    if (launch_is_in_step())
        unset_all((const char *[]){"SLURM_STEP", "SLURM_CPU_BIND", "SLURM_MEM_BIND",
                                   "SLURM_SRUN_COMM", "SLURM_PMIXP_", "PMIX_SERVER_",
                                   "PMIX_DSTORE_", "PMI_", NULL});
    forget_memory(&job);
}
