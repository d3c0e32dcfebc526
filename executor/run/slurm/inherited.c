#include "run/slurm/inherited.h"

#include "base/sizes.h"
#include "base/slurm_text.h"
#include "base/submission.h"
#include "run/slurm/launch.h"
#include "run/slurm/slurm_job.h"

#include <stdlib.h>
#include <string.h>

static double bytes_in(const char *variable)
{
    const char *megabytes = getenv(variable);
    return megabytes ? strtod(megabytes, NULL) * MIB : -1;
}

/* Unsets a memory variable only if squeue shows that the job has another kind, or none. */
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

/* A job without -c gets its parent's variable, set to 1, and would use one core of a whole node. */
static void forget_cpus_per_task(const struct slurm_job *job)
{
    const char *count = getenv("SLURM_CPUS_PER_TASK"), *given = getenv(SUBMISSION_GIVEN);
    if (count && !strcmp(count, "1") && !job->has_cpus_per_task && !given)
        unsetenv("SLURM_CPUS_PER_TASK");
}

void inherited_forget(void)
{
    if (!getenv("SLURM_JOB_ID") || launch_rank() >= 0)
        return;
    variables_unset("SQUEUE_*"); /* a user's defaults could hide the job */
    struct slurm_job job;
    if (!slurm_job_ask(&job, 1))
        return;
    if (!job.is_array_task)
        variables_unset("SLURM_ARRAY_*");
    if (!job.is_heterogeneous)
        variables_unset("SLURM*_@(HET|PACK)_*");
    if (!job.has_gpus)
        variables_unset("SLURM_?(JOB_|STEP_)GPUS*");
    if (!job.restarts)
        unsetenv("SLURM_RESTART_COUNT");
    if (launch_is_in_step()) {
        if (slurm_job_has_step(getenv("SLURM_STEP_ID")))
            return;
        variables_unset("SLURM_@(STEP_|STEPID|CPU_BIND|MEM_BIND|SRUN_COMM_|PMIXP_)*");
        variables_unset("@(PMI|PMIX_SERVER|PMIX_DSTORE)_*");
    }
    forget_memory(&job);
    forget_cpus_per_task(&job);
}

void inherited_forget_memory(void)
{
    int set = !!getenv("SLURM_MEM_PER_NODE") + !!getenv("SLURM_MEM_PER_CPU") +
              !!getenv("SLURM_MEM_PER_GPU");
    struct slurm_job job;
    if (set > 1 && launch_rank() < 0 && slurm_job_ask(&job, 0))
        forget_memory(&job);
}
