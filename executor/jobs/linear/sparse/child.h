/* A watched helper program, for libraries that allocate for themselves. It talks over a socket on
 * its standard input, and ends itself rather than pass its limits. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_CHILD_H
#define MATFIT_JOBS_LINEAR_SPARSE_CHILD_H

#include "store/checkpoint.h"

#include <limits.h>
#include <sys/types.h>

/* Exit codes. An errno is added to the second. */
enum { CHILD_OUT_OF_MEMORY = 90, CHILD_FILE_ERROR = 100 };

/* The first message. */
struct child_limits {
    uint64_t heap_bytes;
    int cpu_seconds;       /* 0 for no limit; a busy machine gets half as much again on the clock */
    char folder[PATH_MAX]; /* to work in, or empty */
};

struct child {
    pid_t pid; /* 0 when none runs, so a zeroed struct is safe to stop */
    int socket;
    const char *program;
    char folder[PATH_MAX];
    struct checkpoint *checkpoint; /* optional: waits end when the run must stop */
};

/* `program` is a name under lib/matfit. */
int child_start(struct child *child, const char *program, int threads,
                const struct child_limits *limits, struct checkpoint *checkpoint);

/* STATUS_NO_FIT means that the child met a limit. */
int child_send(struct child *child, const void *data, uint64_t bytes);
int child_receive(struct child *child, void *data, uint64_t bytes);

void child_stop(struct child *child);

#endif
