/* What an ordering makes of a graph's Cholesky factor, in time near the graph's size. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_ORDERING_COUNTS_H
#define MATFIT_JOBS_LINEAR_SPARSE_ORDERING_COUNTS_H

#include "jobs/linear/sparse/ordering/min_degree.h"

/* The elimination tree, by place. */
struct elimination_tree {
    int32_t nodes;
    int32_t *order;   /* the node in each place; free this alone */
    int32_t *parents; /* -1 for a root */
    int32_t *counts;  /* the entries of each column */
};

/* The root of a node's tree, among disjoint sets in which a root has -1. */
static inline int32_t find_set(int32_t *sets, int32_t node)
{
    while (sets[node] >= 0) {
        if (sets[sets[node]] >= 0)
            sets[node] = sets[sets[node]];
        node = sets[node];
    }
    return node;
}

/* Both return false when memory runs out. */
bool tree_of(struct elimination_tree *tree, struct graph graph, const int32_t *places);
bool fill_of(struct fill *fill, struct graph graph, const int32_t *places);

#endif
