/* The site file's `nodes`, for a Slurm that hides its nodes or does not know their memory. */
#ifndef MATFIT_PLAN_SITE_NODES_H
#define MATFIT_PLAN_SITE_NODES_H

#include "spec/field.h"

#include <jansson.h>

/* An array with a record for each entry, in the words of `scontrol show node`. Its NodeName is a
 * host list. Errors are the field's. */
json_t *site_nodes_read(struct field nodes);

#endif
