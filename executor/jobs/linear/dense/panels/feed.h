/* Brings finished panels to the devices that need them, from memory, disk or another node, one
 * panel ahead of the arithmetic. Every node must make the same calls. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_FEED_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_FEED_H

#include "jobs/linear/dense/panels/panels.h"

/* A panel on the first `devices` devices, ready for work on LANE_COMPUTE. */
struct delivery {
    int devices, source;
    int64_t slot;
    struct panel copies[MAX_DEVICES];
    struct event arrived[MAX_DEVICES];
};

/* Its rows from `top` down. `from` is in memory, or empty on the nodes that do not own the panel.
 */
int feed_deliver(struct panels *panels, int64_t panel, enum part part, int64_t top,
                 struct place from, int devices, struct delivery *delivery);
/* Call it once the work is queued. After the event it returns, `from` is no longer read. */
struct event feed_release(struct panels *panels, const struct delivery *delivery);

struct sweep {
    enum part part;
    int64_t count; /* the first this many panels */
    bool backward;
    int devices;
    int (*visit)(void *context, int which, struct panel panel);
    void *context;
    int64_t top; /* the rows above it are not needed */
};

/* STATUS_MUST_STOP when the run must stop. */
int feed_sweep(struct panels *panels, struct sweep sweep);

/* Waits for a ticket of the loading worker; while the devices are busy that counts as compute. */
int feed_wait(struct panels *panels, int64_t ticket);

#endif
