/* A sleep that another thread, or a signal handler, can cut short. Unlike sem_timedwait, it is
 * not misled when the time of day is set. */
#ifndef MATFIT_BASE_WAKEUP_H
#define MATFIT_BASE_WAKEUP_H

#include <stdbool.h>

struct wakeup {
    int fd;
};

int wakeup_open(struct wakeup *wakeup);
void wakeup_close(struct wakeup *wakeup);

void wakeup_post(struct wakeup *wakeup);

/* Whether a post ended it, made during the sleep or since the last. */
bool wakeup_wait(struct wakeup *wakeup, double seconds);

#endif
