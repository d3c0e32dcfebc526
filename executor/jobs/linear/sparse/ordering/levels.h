/* Nested dissection by the levels of breadth-first searches, after George and Liu (1978). It is six
 * times as quick as METIS. On a grid with a star for its stencil it also fills less, since a level
 * is a diagonal plane, which holds fewer points. On other graphs it can be far worse. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_ORDERING_LEVELS_H
#define MATFIT_JOBS_LINEAR_SPARSE_ORDERING_LEVELS_H

#include "jobs/linear/sparse/ordering/graph.h"

/* The places are the same with any number of threads. Both return false when memory runs out. */
bool dissect_by_levels(struct graph graph, int32_t *places, int threads);

/* The places in one search, from the middle node. */
bool order_by_levels(struct graph graph, int32_t *places);

#endif
