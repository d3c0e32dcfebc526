/* Measurements of a run on several nodes. */
#ifndef MATFIT_REPORT_NODES_H
#define MATFIT_REPORT_NODES_H

#include "report/measured.h"

/* This node's figures, under the keys of `measured`, with its `host`. */
json_t *node_json(const struct measured *measured);

/* Adds a task's node_json, which is taken over, to its node's in the array. */
void nodes_add_task(json_t *nodes, json_t *task);

/* Makes rank 0's `measured` the whole job's: amounts are summed, peaks are the largest node's, and
 * shares the mean. The time split and the timeline stay rank 0's. */
void nodes_merge(json_t *measured, json_t *nodes);

#endif
