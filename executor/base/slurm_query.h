/* Asking Slurm through its own commands, whose text is steadier across releases than its library.
 * Callers own the results. */
#ifndef MATFIT_BASE_SLURM_QUERY_H
#define MATFIT_BASE_SLURM_QUERY_H

#include "base/slurm_records.h"

#include <stdbool.h>

struct query {
    const char *cluster; /* NULL for the local one */
    double deadline;     /* by meter_now */
    bool is_optional;    /* then no answer by the deadline is an empty one, and no failure */
};

/* `scontrol show WHAT [NAME]` as an array of records, of those KEY=VALUE words whose key is in the
 * list `keys`, or for NULL all. */
int query_records(const struct query *query, const char *what, const char *name, const char *keys,
                  json_t **records);

/* `scontrol show config` as one record. */
int query_config(const struct query *query, const char *keys, json_t **config);

/* `sacctmgr show WHAT` as an array of records with the columns `keys`. Conditions may be NULL. */
int query_accounting(const struct query *query, const char *what, const char *condition,
                     const char *other_condition, const char *keys, json_t **records);

/* A host list such as "n[1-3]" as an object with one key for each host. */
int query_hosts(const struct query *query, const char *host_list, json_t **hosts);

/* The reverse, for an array of names. Free the list whether or not that worked. */
int query_host_list(const struct query *query, const json_t *names, char **host_list);

#endif
