/* A lock file that names its owner. flock settles it where that works. Where it is missing, or
 * reaches only one node, the owner's process or its heartbeat does. */
#ifndef MATFIT_RUN_FILES_LOCK_H
#define MATFIT_RUN_FILES_LOCK_H

#include "base/wakeup.h"

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>

enum { LOCK_TEXT_BYTES = 512 };

struct lock {
    bool held;
    char holder[LOCK_TEXT_BYTES]; /* when another has it: "process 12 on node1 (job 7)" */
    char path[PATH_MAX], text[LOCK_TEXT_BYTES];
    int fd;
    pthread_t heart;
    struct wakeup released;
};

/* A lock that a live process has is no failure: see `held`. The struct must not move afterwards.
 * If another process ever takes a held lock over, this one exits at once. */
int lock_try(struct lock *lock, const char *path);

/* Checks for such a takeover now. */
void lock_confirm(const struct lock *lock);

/* Removes the file. Safe on a zeroed struct. */
void lock_release(struct lock *lock);

/* Leaves the file, as a process that died would. */
void lock_abandon(struct lock *lock);

/* Whether `path` is a lock file that some matfit has signed. */
bool lock_is_signed(const char *path);

#endif
