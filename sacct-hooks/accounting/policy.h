/* What the site imposes on a job, and what it bills: the partition, the QOS and slurm.conf. */
#ifndef MATFIT_ACCOUNTING_POLICY_H
#define MATFIT_ACCOUNTING_POLICY_H

#include "accounting/run.h"

/* Amounts are CPUs, bytes and GPUs. */
struct policy {
    double poll_seconds;           /* between Slurm's samples; INFINITY when it takes none */
    bool whole_nodes;              /* a job gets them, whatever it asks for */
    double least[RESOURCES];       /* for the whole job; 0 for none */
    double most_mem, most_seconds; /* for each node, and the job; INFINITY for none */
    double most_mem_per_cpu;       /* INFINITY for none */
    const char *billing;           /* TRESBillingWeights; NULL where no partition has any */
    bool bills_largest;            /* MAX_TRES */
};

/* Until this is called, every job has Slurm's defaults. `by_cluster`: each run's own cluster is
 * asked, not the local one. All the questions together get `seconds`. */
void policy_ask_slurm(bool by_cluster, double seconds);

/* Slurm is asked once for each cluster. */
struct policy policy_of(const struct job_run *run);

/* From a setting like "30" or "task=30,energy=0". */
double policy_poll_seconds(const char *frequency, double otherwise);

/* The bill for an hour of these cores, GiB and GPUs, in the job's partition. */
double policy_price(const struct policy *policy, const struct job_run *run,
                    const double amounts[RESOURCES]);

/* "billing-hours" where the site has weights; otherwise matfit's own give "core-hours". */
const char *policy_unit(void);
const char *policy_basis(void);

/* Whether slurmdbd gets the jobs' comments. True when that cannot be learnt. */
bool policy_keeps_comments(const struct job_run *run);

#endif
