/* Gets the input's columns into the windows. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_LOAD_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_LOAD_H

#include "jobs/linear/dense/panels/panels.h"
#include "jobs/linear/dense/system.h"
#include "jobs/linear/dense/upload.h"

struct loader {
    struct panels *panels;
    const struct job *job;
    struct dense_system *system;
    bool in_order;     /* the input's lines are columns, so a panel can be read at any time */
    int64_t tile_rows; /* otherwise it is transposed first, in bands of this many rows */
    struct view band;
    struct uploader uploader;
    int64_t requested; /* the panels before it */
};

/* The "load" phase: it follows panels_layout, and counts the scratch file too. */
void loader_layout(struct loader *loader, struct panels *panels, struct dense_system *system,
                   struct arena *arena);

/* Fills host memory with the panels from `first` on, transposes those that it cannot hold, and
 * requests the first window's. */
int loader_ingest(struct loader *loader, int64_t first);

/* STATUS_RESCALED if what has been loaded, `cols` columns or more, shows that the matrix needs
 * scaling. */
int loader_review(struct loader *loader, int64_t cols);

/* How many threads read beside a CPU's arithmetic. */
int loader_threads(int cpus);
/* Has the slots filled in the background that the panels before `finished` leave free. */
void loader_request(struct loader *loader, int64_t finished);

#endif
