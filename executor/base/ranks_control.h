/* Ranks, as the runner sees them, and the table behind which the MPI module hides. */
#ifndef MATFIT_BASE_RANKS_CONTROL_H
#define MATFIT_BASE_RANKS_CONTROL_H

#include "base/ranks.h"

enum reduction { SUM_OF_FLOATS, SUM_OF_DOUBLES, MAX_OF_DOUBLES };

struct transport {
    int (*open)(struct ranks *ranks);
    /* Collective, with no other call under way. */
    void (*close)(void);
    int (*broadcast)(void *data, int bytes, int root);
    int (*reduce)(void *data, int count, enum reduction reduction);
    int (*send)(void *data, int bytes, int to);
    int (*receive)(void *data, int bytes, int from);

    /* Notes pass the job's own traffic, so they reach a rank whose job is stuck in it. */
    int (*post_note)(const char *text, int to);
    /* The caller frees it. NULL when none has come. */
    char *(*take_note)(int *from);
};

struct ranks {
    const struct transport *transport;
    int rank, size;
};

/* Loads MPI and joins the ranks that srun started. */
int ranks_open(struct ranks *ranks);

#endif
