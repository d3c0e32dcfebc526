/* Turns signals and the time limit into a stop at a checkpoint, and ends a run that does not stop
 * by itself in time. There is one per process. */
#ifndef MATFIT_RUN_SLURM_WATCHDOG_H
#define MATFIT_RUN_SLURM_WATCHDOG_H

#include <stdbool.h>

/* `end_run` is called from the watchdog's thread, and gives the exit status. The job's last
 * `reserved_seconds` are left to the rest of its script. */
int watchdog_start(int (*end_run)(void *context, int status), void *context,
                   double reserved_seconds);

/* Whether a stop gives the job time to save a checkpoint. At first it is immediate. */
void watchdog_wait_for_job(bool waits);

/* From here on the calling thread ends the run. If the watchdog already does, it never returns. */
void watchdog_stop(void);

/* Gives the signals that stop a run to `handler`, in a process without a watchdog. */
void watchdog_catch_signals(void (*handler)(int));

#endif
