/* sbatch hands its whole environment on, and Slurm overwrites only the variables that apply to the
 * new job. So a job that another submitted has that one's array task, memory, GPUs and step. */
#ifndef MATFIT_RUN_SLURM_INHERITED_H
#define MATFIT_RUN_SLURM_INHERITED_H

/* Removes those that the controller contradicts. Before any thread starts, and before anything
 * reads Slurm's variables. */
void inherited_forget(void);

/* For the other commands, which ask only when two variables disagree on the memory. */
void inherited_forget_memory(void);

#endif
