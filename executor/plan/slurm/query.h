/* Asking Slurm through its own commands, whose text is steadier across releases than its library.
 * A record is a JSON object of strings. Callers own the results. */
#ifndef MATFIT_PLAN_SLURM_QUERY_H
#define MATFIT_PLAN_SLURM_QUERY_H

#include <jansson.h>

struct query {
    const char *cluster; /* NULL for the local one */
    double deadline;     /* by meter_now */
};

/* `scontrol show WHAT [NAME]` as an array of records, of those KEY=VALUE words whose key is in the
 * list `keys`. */
int query_records(const struct query *query, const char *what, const char *name, const char *keys,
                  json_t **records);

/* `scontrol show config` as one record. */
int query_config(const struct query *query, const char *keys, json_t **config);

/* `sacctmgr show WHAT` as an array of records. Conditions may be NULL. */
int query_accounting(const struct query *query, const char *what, const char *condition,
                     const char *other_condition, const char *keys, json_t **records);

/* A host list such as "n[1-3]" as an object with one key for each host. */
int query_hosts(const struct query *query, const char *host_list, json_t **hosts);

/* The reverse, for an array of names. Free the list whether or not that worked. */
int query_host_list(const struct query *query, const json_t *names, char **host_list);

/* "" when the record, or its key, is missing. */
const char *record_text(const json_t *record, const char *key);
/* 0 for UNLIMITED and the like. */
double record_number(const json_t *record, const char *key);
double record_seconds(const json_t *record, const char *key);

/* The first record whose `key` is `value`, in any letter case, or NULL. */
json_t *record_find(const json_t *records, const char *key, const char *value);

#endif
