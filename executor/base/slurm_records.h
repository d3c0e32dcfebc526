/* What scontrol and sacctmgr print, as records: JSON objects of strings, for json_text_at. */
#ifndef MATFIT_BASE_SLURM_RECORDS_H
#define MATFIT_BASE_SLURM_RECORDS_H

#include "base/json.h"

/* 0 for UNLIMITED and the like. */
double record_number(const json_t *record, const char *key);
double record_seconds(const json_t *record, const char *key);

/* The first record whose `key` is `value`, in any letter case, or NULL. */
json_t *record_find(const json_t *records, const char *key, const char *value);

/* NULL when there is none. Letter case counts. */
const json_t *partition_named(const json_t *partitions, const char *name);
bool partition_is_exclusive(const json_t *partition);

/* One resource's weight in a TRESBillingWeights, such as "CPU=1,Mem=0.25G". Memory's is returned
 * for a byte. Slurm's is for a megabyte, unless a suffix names another unit. */
double billing_weight(const char *weights, const char *tres);

#endif
