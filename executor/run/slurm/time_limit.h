/* When the Slurm job must be over. That changes: an admin extends or suspends it, or a preemption
 * leaves it a grace time, of which Slurm signals only the job's steps. So the controller is asked
 * now and then, and once more before a run stops for its limit. */
#ifndef MATFIT_RUN_SLURM_TIME_LIMIT_H
#define MATFIT_RUN_SLURM_TIME_LIMIT_H

/* Sets the checkpoints' deadline. The last `reserved_seconds` are left to the rest of the script.
 */
void time_limit_start(double reserved_seconds);

/* Call it about once a second. Requests a stop when the job is preempted. Returns the last moment,
 * on meter_now()'s clock, at which the run can still end in order. */
double time_limit_follow(void);

#endif
