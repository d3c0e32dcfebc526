#ifndef MATFIT_RUN_RESUBMIT_H
#define MATFIT_RUN_RESUBMIT_H

#include "run/session.h"
#include "run/slurm/slurm_job.h"

/* The command that runs this job again, for a person to type: with `mem_bytes`, unless that is 0.
 */
struct command_text resubmit_line(const struct session *session, uint64_t mem_bytes);

#endif
