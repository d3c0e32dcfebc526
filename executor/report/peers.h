/* The commands that one job has under `matfit measure` on this node at the same time. Their peaks
 * add up, each for as long as it ran, since next time they may fall together. */
#ifndef MATFIT_REPORT_PEERS_H
#define MATFIT_REPORT_PEERS_H

#include <stdbool.h>

struct peers {
    int fd, place;  /* in the user's table; the first place is 1, and 0 is none */
    bool were_seen; /* not counting the tasks of this one's own step */
    double peak;    /* of them all; 0 when unknown */
};

/* Outside Slurm, or without /dev/shm, there are none. */
void peers_join(struct peers *peers);
void peers_update(struct peers *peers, double own_peak);
void peers_leave(struct peers *peers);

#endif
