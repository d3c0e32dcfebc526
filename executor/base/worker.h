/* A background thread that runs tasks in the order given: how reads and writes overlap compute. */
#ifndef MATFIT_BASE_WORKER_H
#define MATFIT_BASE_WORKER_H

#include "base/meter.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { WORKER_QUEUE = 256 };

struct worker_task {
    int (*run)(void *context, int64_t item, int64_t slot);
    void *context;
    int64_t item, slot;
};

struct worker {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct worker_task queue[WORKER_QUEUE];
    int64_t submitted, finished;
    int status;
    enum activity waiting; /* what waiting for it counts as: the disk, unless changed */
    bool started, stopping;
};

int worker_start(struct worker *worker);

/* Returns a ticket, counted from 1. Blocks while the queue is full. After a task fails, the rest
 * are skipped. */
int64_t worker_submit(struct worker *worker, struct worker_task task);

/* Waits, in any thread, for that task and all before it. Ticket 0 is always
 * done. Returns the first failure so far. */
int worker_wait(struct worker *worker, int64_t ticket);
int worker_wait_all(struct worker *worker);
bool worker_done(struct worker *worker, int64_t ticket);

/* Ends the thread after the task in hand, dropping the rest. Safe on a zeroed struct. */
void worker_stop(struct worker *worker);

#endif
