/* The partition, QOS and association limits on one job in one partition. */
#ifndef MATFIT_PLAN_SLURM_JOB_LIMITS_H
#define MATFIT_PLAN_SLURM_JOB_LIMITS_H

#include "plan/slurm/cluster.h"
#include "plan/slurm/user_options.h"

enum { ASSOCIATION = 2, LIMIT_SOURCES };

/* Everything is borrowed from the cluster. */
struct limits {
    const struct cluster *cluster;
    const struct user_options *user;
    const json_t *partition, *accounts;
    const char *account, *qos;
    /* Two QOS and the association, in Slurm's order: the first to set a limit decides it. */
    const json_t *sources[LIMIT_SOURCES];
    bool qos_lifts_time;
    /* The user's list of partitions, where Slurm holds a job to the limits of them all; or NULL. */
    const char *named;
};

struct limits limits_for(const struct cluster *cluster, const json_t *partition,
                         const struct user_options *user);

/* For a TRES such as "cpu", "mem" (bytes) or "gres/gpu:a100". INFINITY where there is no limit.
 * The first is for each of a job's `nodes`. */
double limits_most(const struct limits *limits, const char *tres, int nodes);
double limits_most_nodes(const struct limits *limits);
double limits_most_minutes(const struct limits *limits, const char *tres);
double limits_most_seconds(const struct limits *limits);
/* 0 where there is none. */
double limits_least(const struct limits *limits, const char *tres);

/* Whether the partition is up, and open to this user, account and QOS. */
bool limits_admit(const struct limits *limits);

#endif
