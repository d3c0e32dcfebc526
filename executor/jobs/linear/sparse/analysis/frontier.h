/* Maximum cardinality search (Tarjan and Yannakakis, 1984): a part of a graph grows by the node
 * with the most ties to it. Breadth first, it would run along a mesh's few long edges. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_FRONTIER_H
#define MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_FRONTIER_H

#include <stdbool.h>
#include <stdint.h>

struct frontier {
    struct waiting *nodes;
    int32_t most_ties, counted_ties, taken;
};

/* For nodes below `count`. Returns false when memory runs out. */
bool frontier_start(struct frontier *frontier, int64_t count, bool is_breadth_first);
void frontier_free(struct frontier *frontier);

void frontier_add_tie(struct frontier *frontier, int32_t node);
/* Of those with the most ties, the one that has had them longest; -1 if none waits. */
int32_t frontier_take(struct frontier *frontier);
/* How many were taken before it; INT32_MAX if it was not. */
int32_t frontier_place(const struct frontier *frontier, int32_t node);

#endif
