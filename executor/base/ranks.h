/* The processes of a job on several nodes, one a node. All run the same job with the same fit, and
 * rank 0 alone writes results and warns. On one node `ranks` is NULL, which every function accepts.
 *
 * Buffers are host memory. Every rank makes the collective calls in the same order, from one thread
 * at a time. A rank that fails just returns its status: the runner ends the others. */
#ifndef MATFIT_BASE_RANKS_H
#define MATFIT_BASE_RANKS_H

#include "base/element.h"

#include <stdint.h>

#define RANKS_MODULE "lib/matfit/ranks-mpi.so"

struct ranks;

int ranks_rank(const struct ranks *ranks);
int ranks_size(const struct ranks *ranks);

struct share {
    int64_t first, count;
};

/* This rank's even share of `total` items. */
struct share ranks_share(const struct ranks *ranks, int64_t total);

/* Collective. Sums and maxima are taken entry by entry, in place, and reach every rank. */
int ranks_broadcast(struct ranks *ranks, void *data, uint64_t bytes, int root);
int ranks_sum(struct ranks *ranks, void *data, int64_t count, enum element type);
int ranks_max(struct ranks *ranks, double *values, int64_t count);
int ranks_barrier(struct ranks *ranks);

/* Between two ranks, in order, with the same size at both ends. Either may wait for the other. */
int ranks_send(struct ranks *ranks, const void *data, uint64_t bytes, int to);
int ranks_receive(struct ranks *ranks, void *data, uint64_t bytes, int from);

#endif
