/* Nested dissection, in a helper program. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_HELPER_DISSECT_H
#define MATFIT_JOBS_LINEAR_SPARSE_HELPER_DISSECT_H

#include "jobs/linear/sparse/ordering/graph.h"

/* The graph among the `nodes` of one side, which `indices` numbers in order, from 0. */
struct graph graph_side(struct graph graph, const int32_t *sides, const int32_t *indices,
                        int32_t side, int32_t nodes);

/* Both free the graph, and return each node's place. */
int32_t *dissect(struct graph graph, int threads);
int32_t *dissect_whole(struct graph graph);

#endif
