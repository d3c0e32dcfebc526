#ifndef MATFIT_SEFF_OWN_JOB_H
#define MATFIT_SEFF_OWN_JOB_H

#include "accounting/review.h"

/* Where a run known from its report is of the job around this process, adds the job's limits. */
void own_job_describe(struct review *review, struct job_run *run);

#endif
