/* The graph that an ordering works on. Its arrays come from malloc. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_ORDERING_GRAPH_H
#define MATFIT_JOBS_LINEAR_SPARSE_ORDERING_GRAPH_H

#include <stdbool.h>
#include <stdint.h>

/* Without loops, each edge listed at both ends. */
struct graph {
    int32_t nodes;
    int32_t *starts, *neighbours;
    int32_t cliques; /* the last nodes: each only stands for the edges among its neighbours */
};

/* Compressed rows. Entries past `cols` are passed over. */
struct pattern {
    int64_t rows, cols;
    const int64_t *starts;
    const int32_t *columns;
};

/* Both return false when memory runs out. */

/* The graph of A + A'. */
bool graph_of_sum(struct graph *graph, struct pattern pattern);
/* The graph of A'A, or of A A' if `transposed`, with a clique for each row or column. */
bool graph_of_product(struct graph *graph, struct pattern pattern, bool transposed);

void graph_free(struct graph *graph);

#endif
