/* What would have been enough for a run that completed, as far as that is safe to say. Each figure
 * is within the site's minimums, and NAN when the run gives no ground for one. */
#ifndef MATFIT_JUDGE_ENOUGH_H
#define MATFIT_JUDGE_ENOUGH_H

#include "accounting/run.h"

/* The most memory that one node held, as far as is known. */
double node_peak(const struct job_run *run);

/* The least memory to ask for, by how the peak is known. */
extern const double MEASURED_FLOOR, POLLED_FLOOR;

/* The most that a request is divided by, on the strength of so many of Slurm's polls. */
double deepest_cut(double polls);

/* `runs`: how many like it there are, whose samples add up. Bytes for each node. */
double enough_mem(const struct job_run *run, double runs);

/* For the whole job. */
double enough_cpus(const struct job_run *run);
double enough_gpus(const struct job_run *run);

/* Long enough for the same work on `cpus`. */
double enough_seconds(const struct job_run *run, double cpus);

/* Whether the run has its CPUs only because MaxMemPerCPU ties them to its memory. */
bool cpus_were_forced(const struct job_run *run);

/* By its partition or its own option, so that asking for fewer cores would change nothing. */
bool gets_whole_nodes(const struct job_run *run);

/* Rounded up by at most an eighth, to a figure that a person would type. */
double round_mem(double bytes);
double round_seconds(double seconds);

/* A longer limit, where its own might be too short on that many CPUs; or NAN. */
double safer_seconds(const struct job_run *run, double cpus);

/* Of its fullest card. NAN when either size is unknown. */
double gpu_mem_share(const struct job_run *run);

#endif
