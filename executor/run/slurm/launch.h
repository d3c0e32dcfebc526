/* A run on several nodes: the process that the user started becomes a launcher, which has srun
 * start the same command once on each node, passes signals on, and exits as rank 0 tells it to. */
#ifndef MATFIT_RUN_SLURM_LAUNCH_H
#define MATFIT_RUN_SLURM_LAUNCH_H

#include <stdbool.h>

/* Under srun, by the environment. */
bool launch_is_in_step(void);

/* In a Slurm job with several nodes, and not already inside one of its steps. */
bool launch_is_possible(void);

/* `argv` starts at "run". `spec_text` is what stdin held, or NULL. Returns the run's exit status.
 */
int launch_ranks(int nodes, int argc, char **argv, const char *spec_text);

/* In a rank, that text; elsewhere NULL. */
const char *launch_spec_text(void);

/* This process's rank, or -1 when no launcher started it. */
int launch_rank(void);

/* Whether the batch script is this process, or its launcher. */
bool launch_is_whole_script(void);

/* From rank 0. */
void launch_tell_status(int status);

#endif
