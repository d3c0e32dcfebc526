/* Measurements of a run on several nodes. */
#ifndef MATFIT_REPORT_NODES_H
#define MATFIT_REPORT_NODES_H

#include "report/measured.h"

/* This node's figures, under the keys of `measured`, with its `host`. */
json_t *node_json(const struct measured *measured);

/* Makes rank 0's `measured` the whole job's: amounts are summed, peaks are the largest node's, and
 * shares the mean. The time split and the timeline stay rank 0's. */
void nodes_merge(json_t *measured, json_t *nodes);

#endif
