/* A script's earlier runs, from Slurm's accounting. */
#ifndef MATFIT_LEARN_HISTORY_H
#define MATFIT_LEARN_HISTORY_H

#include "accounting/review.h"
#include "learn/rule.h"
#include "learn/script.h"

struct history {
    struct review review; /* its runs are the script's alone */
    const struct script *script;
    int others; /* runs of that name that differ in a way that may matter */
};

/* The word for the job's Comment. `nonce`, unless 0, makes it this submission's alone. */
struct learn_mark history_mark(const struct script *script, unsigned nonce);

/* Fails when Slurm does not answer in `seconds`, or has not yet accounted a run that failed. Free
 * its review whether or not that worked. */
int history_find(struct history *history, const struct submission *submission,
                 const struct script *script, double seconds);

/* Also for a run that was requeued afterwards, of which Slurm then keeps only that. */
bool was_killed_for_memory(const struct job_run *run);
bool was_killed_for_time(const struct job_run *run);

/* What the run's memory is divided by to give --mem, or --mem-per-cpu. */
double mem_shares(const struct job_run *run, bool per_cpu);

/* Memory is in the terms of the submission's own option. */
struct past_run sample_of_memory(const struct job_run *run, const struct submission *submission);
struct past_run sample_of_time(const struct job_run *run);

/* Whether the submission is an array with a task that none of the runs was. */
bool history_lacks_a_task(const struct history *history, const struct submission *submission);

#endif
