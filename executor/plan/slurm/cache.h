/* Answers from Slurm that one user's submissions share, in $MATFIT_CACHE or ~/.cache/matfit.
 * A cache that cannot be read or written only costs a query. */
#ifndef MATFIT_PLAN_SLURM_CACHE_H
#define MATFIT_PLAN_SLURM_CACHE_H

#include <jansson.h>

/* NULL unless `name` was stored with an equal `key` in the last `seconds`. */
json_t *cache_load(const char *name, const json_t *key, double seconds);
void cache_store(const char *name, json_t *key, json_t *value);

#endif
