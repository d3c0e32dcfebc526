/* The Slurm job that this process runs in. */
#ifndef MATFIT_RUN_SLURM_JOB_H
#define MATFIT_RUN_SLURM_JOB_H

#include <stdbool.h>
#include <stddef.h>

/* INFINITY outside Slurm or without a limit. False when the controller does not answer. */
bool slurm_job_seconds_left(double *seconds);

int slurm_job_restarts(void);

/* Whether this process is the batch script itself, as after `exec matfit run`. */
bool slurm_job_is_only_us(void);

/* Whether the job still runs, in the grace time of a preemption. */
bool slurm_job_is_preempted(void);

/* Slurm ends this process once it agrees. When it refuses, `why` has its words. */
bool slurm_job_requeue(char *why, size_t capacity);

struct command_text {
    char text[1024];
};

/* The command that submitted the job, for a person to type again; empty when it is unknown. */
struct command_text slurm_job_submit_line(void);

#endif
