#include "base/worker.h"

#include "base/status.h"

static void *serve(void *argument)
{
    struct worker *worker = argument;
    pthread_mutex_lock(&worker->lock);
    while (!worker->stopping) {
        if (worker->finished == worker->submitted) {
            pthread_cond_wait(&worker->changed, &worker->lock);
            continue;
        }
        struct worker_task task = worker->queue[worker->finished % WORKER_QUEUE];
        int status = worker->status;
        pthread_mutex_unlock(&worker->lock);
        if (!status)
            status = task.run(task.context, task.item, task.slot);
        pthread_mutex_lock(&worker->lock);
        worker->status = status;
        worker->finished++;
        pthread_cond_broadcast(&worker->changed);
    }
    /* Release any thread that waits for a dropped task. */
    if (worker->finished < worker->submitted && !worker->status)
        worker->status = STATUS_CANCELLED;
    worker->finished = worker->submitted;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    return NULL;
}

int worker_start(struct worker *worker)
{
    *worker = (struct worker){.lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .waiting = ACTIVITY_DISK_WAIT};
    errno = pthread_create(&worker->thread, NULL, serve, worker);
    if (errno)
        return fail_errno(STATUS_SYSTEM, "cannot start a thread");
    worker->started = true;
    return STATUS_OK;
}

int64_t worker_submit(struct worker *worker, struct worker_task task)
{
    worker_wait(worker, worker->submitted + 1 - WORKER_QUEUE);
    pthread_mutex_lock(&worker->lock);
    worker->queue[worker->submitted % WORKER_QUEUE] = task;
    int64_t ticket = ++worker->submitted;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    return ticket;
}

int worker_wait(struct worker *worker, int64_t ticket)
{
    pthread_mutex_lock(&worker->lock);
    if (worker->finished < ticket) {
        enum activity before = meter_switch(worker->waiting);
        while (worker->finished < ticket)
            pthread_cond_wait(&worker->changed, &worker->lock);
        meter_switch(before);
    }
    int status = worker->status;
    pthread_mutex_unlock(&worker->lock);
    return status;
}

int worker_wait_all(struct worker *worker)
{
    return worker_wait(worker, worker->submitted);
}

bool worker_done(struct worker *worker, int64_t ticket)
{
    pthread_mutex_lock(&worker->lock);
    bool done = worker->finished >= ticket;
    pthread_mutex_unlock(&worker->lock);
    return done;
}

void worker_stop(struct worker *worker)
{
    if (!worker->started)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    pthread_join(worker->thread, NULL);
    worker->started = false;
}
