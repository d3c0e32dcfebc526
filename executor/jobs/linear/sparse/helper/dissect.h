/* Nested dissection, in a helper program. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_HELPER_DISSECT_H
#define MATFIT_JOBS_LINEAR_SPARSE_HELPER_DISSECT_H

#include "jobs/linear/sparse/ordering/graph.h"

/* Each node's side of the first separator, or NULL for a graph that is dissected whole. */
int32_t *dissect_sides(struct graph graph);

/* Both free the graph, and return each node's place. `sides`, also freed, may be NULL. */
int32_t *dissect(struct graph graph, int32_t *sides, int threads);
int32_t *dissect_whole(struct graph graph);

#endif
