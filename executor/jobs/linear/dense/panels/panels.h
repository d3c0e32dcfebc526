/* Where every panel lives.
 *
 * Panels are dealt to the nodes in rounds, and a node's panels to its devices: its GPUs, or the
 * CPU. Each device has a window of slots, and a slab is the panels that fill the windows once.
 * Slabs are aligned to the matrix's end, and the last one stays in the windows. A finished panel of
 * an earlier slab goes to host memory while that lasts, and then to disk. With slots for all panels
 * the matrix is in core, and nothing moves.
 *
 * Cholesky's resident panels are packed: each holds only the rows from its diagonal down. With a
 * narrow window, they hold the matrix in half the memory of the CPU or of one card. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_PANELS_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_PANELS_H

#include "base/worker.h"
#include "jobs/linear/dense/methods/method.h"
#include "jobs/linear/dense/panels/panel_file.h"
#include "jobs/linear/matrix/reader.h"

/* The choices of a fit. */
struct placement {
    int cpus, gpus, nodes;
    int64_t slots;    /* on each device */
    int64_t resident; /* rounds in host memory */
    int64_t rhs;      /* right-hand sides solved together */
    bool durable;     /* finished panels go straight to the checkpoint folder */
    bool tensor;      /* a card factors on tensor cores, and holds A in double for GCR */
    bool finished;    /* the factors exist already */
    bool streams;     /* the input comes from disk in the panels' order, as the work goes on */
    bool on_card;     /* the resident panels are in the one card's memory, not the host's */
};

enum { RING = 2, HOST = -1 };

struct device_state {
    struct device *device;
    struct view window;
    struct view ring; /* RING panels in passing */
    struct event ring_used[RING];
    struct view products;
    struct workspace work, tensor_work;
};

struct panel_state {
    struct event factored, used;
    int64_t loaded, stored; /* tickets of the two workers */
};

struct panels {
    struct dense_shape shape;
    struct placement placement;
    int rank, device_count;
    int64_t rounds, stays_from; /* the second is the last slab's first round */
    struct device_state devices[MAX_DEVICES];
    struct view resident, rhs;
    struct view exact; /* with placement.tensor */
    struct panel_state *states;
    void *piece_in, *piece_out, *piece_wire;
    int pieces;     /* in each of the first two */
    int64_t shared; /* panels that have passed through the rings */

    struct panel_file scratch, durable;
    const struct scaling *scaling;   /* which a checkpoint names */
    int64_t saved;                   /* panels in the durable file */
    double _Complex log_determinant; /* this node's share so far */
    _Atomic bool is_indefinite;
    struct worker in, out;
    struct run *run;
};

/* Exactly one of `view` and `file` is set, or neither for another node's panel. */
struct place {
    struct view view;
    int device; /* or HOST */
    const struct panel_file *file;
};

int64_t placement_rounds(const struct dense_shape *shape, const struct placement *placement);
int placement_devices(const struct placement *placement);
bool placement_is_in_core(const struct dense_shape *shape, const struct placement *placement);

/* Whether every finished panel is in its device's own memory. */
bool placement_is_held(const struct dense_shape *shape, const struct placement *placement);
/* The rounds of the input that are read into host memory before the work starts. */
int64_t placement_staged(const struct dense_shape *shape, const struct placement *placement);
/* How many pieces a panel's file has in flight. */
int placement_pieces(const struct dense_shape *shape, const struct placement *placement);

/* Takes the buffers that last as long as the factors. With placement.streams, those in host memory
 * wait for the second call, so that they are pinned while the input is being read. */
void panels_layout(struct panels *panels, struct dense_shape shape, struct placement placement,
                   struct arena *arena);
void panels_take_resident(struct panels *panels, struct arena *arena);
int panels_start(struct panels *panels, struct run *run);
/* Waits for every state. */
int panels_finish(struct panels *panels);
/* Safe after panels_layout and any failure. */
void panels_close(struct panels *panels);

bool panels_owns(const struct panels *panels, int64_t panel);
/* The place of one of this node's panels while its slab is worked on. */
struct place panels_slot(const struct panels *panels, int64_t panel);
/* Its place in host memory; no view when it has none. */
struct place panels_resident(const struct panels *panels, int64_t panel);
/* Its place once finished and stored. */
struct place panels_home(const struct panels *panels, int64_t panel);

/* The window columns of a device's panels in [first, end), which lie within one slab. */
struct view panels_columns(const struct panels *panels, int which, int64_t first, int64_t end);
struct view panels_ring(const struct panels *panels, int which, int64_t slot, int64_t panel);
struct device *panels_device(const struct panels *panels, struct place place);
/* For reading a file with LANE_IN, or writing one with LANE_OUT. */
struct packer panels_packer(const struct panels *panels, struct device *device, enum lane lane);

#endif
