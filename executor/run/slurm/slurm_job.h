/* The Slurm job that this process runs in, as the controller knows it. */
#ifndef MATFIT_RUN_SLURM_SLURM_JOB_H
#define MATFIT_RUN_SLURM_SLURM_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct slurm_job {
    bool is_running, is_array_task, is_heterogeneous, has_gpus;
    bool is_preempted;   /* in its grace time, or being ended by the preemption */
    double seconds_left; /* INFINITY without a limit */
    int restarts;
    double min_mem_bytes; /* for a node or for a CPU: Slurm does not say which */
    double node_mem_bytes;
    bool has_mem_per_gpu;
    bool has_cpus_per_task; /* never before Slurm 23.11 */
};

/* False outside Slurm, and when the controller does not answer. An answer younger than `max_age`
 * seconds is given again. */
bool slurm_job_ask(struct slurm_job *job, double max_age);

/* False only when the controller says so. */
bool slurm_job_has_step(const char *step);

struct preemption {
    double grace_seconds;
    bool requeues;
};

/* What the job's partition and QOS do to a job that they preempt. */
struct preemption slurm_job_preemption(void);

/* Of this run. */
int slurm_job_restarts(void);

/* Whether this process is the batch script itself, as after `exec matfit run`. */
bool slurm_job_is_only_us(void);

enum { REFUSAL_BYTES = 201 };

/* Unless `mem_bytes` is 0, the next run gets that much on each node. Slurm ends this process once
 * it agrees. When it refuses, `why` has its words. */
bool slurm_job_requeue(uint64_t mem_bytes, char why[REFUSAL_BYTES]);
/* In the job's partition; 0 when Slurm does not say. */
uint64_t slurm_job_largest_node_bytes(void);

struct command_text {
    char text[1024];
};

/* The command that submitted the job, for a person to type again; empty when it is unknown. */
struct command_text slurm_job_submit_line(void);

#endif
