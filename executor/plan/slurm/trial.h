/* Asking Slurm where it would put a job, by --test-only. Only that shows what job_submit does. */
#ifndef MATFIT_PLAN_SLURM_TRIAL_H
#define MATFIT_PLAN_SLURM_TRIAL_H

#include "plan/slurm/inventory.h"

struct submit_trial {
    enum { TRIAL_ACCEPTED, TRIAL_REFUSED, TRIAL_UNANSWERED } outcome;
    char partition[NAME_BYTES]; /* where an accepted job would run */
};

/* Tries the plan's request, or with no plan the smallest job, under the user's account and QOS. */
struct submit_trial trial_submit(const struct inventory *inventory, const struct plan *plan,
                                 bool names_partition);

/* The smallest job's trial, which is remembered as node shapes are. */
struct submit_trial trial_smallest(const struct inventory *inventory);

#endif
