/* A cheap fill-reducing ordering, which counts its factor as it goes. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_ORDERING_MIN_DEGREE_H
#define MATFIT_JOBS_LINEAR_SPARSE_ORDERING_MIN_DEGREE_H

#include "jobs/linear/sparse/ordering/graph.h"

/* Of the graph's Cholesky factor. */
struct fill {
    double entries, flops;
    double front;           /* the order of the largest */
    double fronts, indices; /* their number, and the sum of their orders */
    bool has_dense_core;    /* no ordering separates it, and the rest was taken as full */
};

/* A line with more entries than this many times the root of the order is dense. */
enum { DENSE_FACTOR = 10 };

/* Frees the graph. `places`, which may be NULL, gets the place of each node but the cliques, of
 * which the dense ones are left out. Returns false when memory runs out. */
bool min_degree(struct graph graph, int32_t *places, struct fill *fill);

/* What that takes, the graph included. */
uint64_t min_degree_bytes(int64_t nodes, int64_t listed_edges);

/* `rest` is its order less its pivots. */
void fill_add_front(struct fill *fill, double pivots, double rest);

/* Whether one front holds most of the factor. */
bool fill_has_core(const struct fill *fill);
/* Whether nested dissection is likely to save more time in factoring than it takes. */
bool fill_is_worth_dissecting(const struct fill *fill, int64_t nnz);

#endif
