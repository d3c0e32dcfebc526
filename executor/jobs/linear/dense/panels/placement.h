/* Where every panel lives.
 *
 * Panels are dealt to the nodes in rounds, and a node's panels to its devices: its GPUs, or the
 * CPU. Each device has a window, and a slab is the panels that fill the windows once. Slabs are
 * aligned to the matrix's end, and the last one stays in the windows. A finished panel of an
 * earlier slab goes to host memory while that lasts, and then to disk. With room for all panels the
 * matrix is in core, and nothing moves.
 *
 * Cholesky's panels are packed: they leave out the rows above their diagonal. Its slabs therefore
 * grow wider toward the end, and in core it takes half the memory. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_PLACEMENT_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_PLACEMENT_H

#include "jobs/linear/dense/methods/method.h"

/* The choices of a fit. */
struct placement {
    int cpus, gpus, nodes;
    int64_t slots;    /* the panels of full height that a window holds */
    int64_t resident; /* rounds in host memory */
    int64_t rhs;      /* right-hand sides solved together */
    bool durable;     /* finished panels go straight to the checkpoint folder */
    bool tensor;      /* a card factors on tensor cores, and holds A in double for GCR */
    bool finished;    /* the factors exist already */
    bool carries;     /* the first solve's forward half goes with the factorization */
    bool streams;     /* the input comes from disk in the panels' order, as the work goes on */
};

int64_t placement_rounds(const struct dense_shape *shape, const struct placement *placement);
int placement_devices(const struct placement *placement);

/* So many neighbouring panels of Cholesky leave out the same rows, and are updated as one. */
int64_t placement_group(const struct dense_shape *shape, const struct placement *placement);
/* The rows that a round's panel leaves out, on any node. */
int64_t placement_left_out(const struct dense_shape *shape, const struct placement *placement,
                           int64_t round);
/* The sum of the heights of the panels that the fullest window holds. */
int64_t placement_window_rows(const struct dense_shape *shape, const struct placement *placement);

/* Ends of later slabs, which spare a walk from the matrix's end for each one. Zeroed at first. */
struct slab_marks {
    int count;
    int64_t ends[64];
};

/* In rounds: the start of the slab that ends at `end`, and the end of the one that holds `round`.
 */
int64_t placement_slab_start(const struct dense_shape *shape, const struct placement *placement,
                             int64_t end);
int64_t placement_slab_end(const struct dense_shape *shape, const struct placement *placement,
                           struct slab_marks *marks, int64_t round);
/* The last slab's first round. */
int64_t placement_stays_from(const struct dense_shape *shape, const struct placement *placement);
bool placement_is_in_core(const struct dense_shape *shape, const struct placement *placement);

/* The rounds of the input that are read into host memory before the work starts. */
int64_t placement_staged(const struct dense_shape *shape, const struct placement *placement);
/* How many pieces a panel's file has in flight. */
int placement_pieces(const struct dense_shape *shape, const struct placement *placement);

#endif
