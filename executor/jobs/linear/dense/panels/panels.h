/* The panels of a matrix, in the windows, host memory and files that a placement gives them. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_PANELS_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_PANELS_H

#include "base/worker.h"
#include "jobs/linear/dense/panels/panel_file.h"
#include "jobs/linear/dense/panels/placement.h"
#include "jobs/linear/matrix/reader.h"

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
    int64_t at;       /* the sum of the heights before its slot in the window */
    int64_t previous; /* the last panel before it to use any of that slot, or -1 */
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
    struct view carried; /* with placement.carries, until the first solve; a card works in `rhs` */
    struct view exact;   /* with placement.tensor */
    struct panel_state *states;
    void *piece_in, *piece_out, *piece_wire;
    int pieces_in, pieces_out;
    int64_t shared; /* panels that have passed through the rings */

    struct panel_file scratch, durable;
    const struct scaling *scaling;   /* which a checkpoint names */
    int64_t saved;                   /* panels in the durable file */
    double _Complex log_determinant; /* this node's share so far */
    _Atomic bool is_indefinite;
    bool is_assembled;
    struct worker in, out;
    struct run *run;
};

/* Exactly one of `view` and `file` is set, or neither for another node's panel. */
struct place {
    struct view view;
    int device; /* or HOST */
    const struct panel_file *file;
};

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

/* Whether one device holds them all, side by side. */
bool panels_are_together(const struct panels *panels);
/* For such panels of LU: applies each one's swaps to those before it, which makes them LAPACK's L
 * and U; or undoes that. */
void panels_assemble(struct panels *panels, bool assembled);

bool panels_owns(const struct panels *panels, int64_t panel);
/* The place of one of this node's panels while its slab is worked on. */
struct place panels_slot(const struct panels *panels, int64_t panel);
/* Its place in host memory; no view when it has none. */
struct place panels_resident(const struct panels *panels, int64_t panel);
/* Its place once finished and stored. */
struct place panels_home(const struct panels *panels, int64_t panel);

/* The window columns of a device's panels in [first, end), which lie within one slab, and
 * for Cholesky within one group. */
struct view panels_columns(const struct panels *panels, int which, int64_t first, int64_t end);
struct view panels_ring(const struct panels *panels, int which, int64_t slot, int64_t panel);
struct device *panels_device(const struct panels *panels, struct place place);
/* For reading a file with LANE_IN, or writing one with LANE_OUT. */
struct packer panels_packer(const struct panels *panels, struct device *device, enum lane lane);

#endif
