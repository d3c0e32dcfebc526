#include "run/slurm/watchdog.h"

#include "base/meter.h"
#include "base/status.h"
#include "base/wakeup.h"
#include "report/conclusion.h"
#include "run/slurm/team.h"
#include "run/slurm/time_limit.h"
#include "store/checkpoint_control.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

/* Slurm's KillWait is 30 s unless the site changes it. */
#define GRACE_SECONDS 20.0

static struct {
    int (*end_run)(void *context, int status);
    void *context;
    pthread_t thread;
    struct wakeup wake;
    bool started;
    atomic_bool waits_for_job, ending;
    atomic_int interrupts;
    double last_moment; /* after a signal */
} dog;

static void on_signal(int number)
{
    int saved_errno = errno;
    dog.interrupts += number == SIGINT;
    checkpoint_request_stop(number == SIGINT    ? STOP_INTERRUPTED
                            : number == SIGUSR1 ? STOP_TIME_LIMIT
                                                : STOP_TERMINATED);
    wakeup_post(&dog.wake);
    errno = saved_errno;
}

void watchdog_catch_signals(void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) /* nohup */
        sigaction(SIGHUP, &action, NULL);
    /* A closed log and `ulimit -f` become errors of the write that meets them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void on_continue(int number)
{
    (void)number;
    checkpoint_note_suspension();
}

static bool must_end(void)
{
    double limit = time_limit_follow(), now = meter_now();
    if (now >= fmin(limit, dog.last_moment)) {
        checkpoint_request_stop(STOP_TIME_LIMIT);
        return true;
    }
    enum stop_cause cause = checkpoint_stop_cause();
    if (cause == STOP_TERMINATED || cause == STOP_INTERRUPTED)
        dog.last_moment = fmin(dog.last_moment, now + GRACE_SECONDS);
    return cause != STOP_NONE && (!dog.waits_for_job || dog.interrupts > 1);
}

static void *watch(void *unused)
{
    (void)unused;
    while (!dog.ending) {
        int status = team_trouble();
        if (!status && !team_is_follower() && must_end())
            status = STATUS_STOPPED;
        if (status && !atomic_exchange(&dog.ending, true)) {
            status = dog.end_run(dog.context, status);
            fprintf(stderr, "matfit: %s\n", failure_message());
            conclusion_print(stderr);
            _exit(status);
        }
        wakeup_wait(&dog.wake, 1);
    }
    return NULL;
}

int watchdog_start(int (*end_run)(void *context, int status), void *context,
                   double reserved_seconds)
{
    dog.end_run = end_run;
    dog.context = context;
    dog.last_moment = INFINITY;
    if (!team_is_follower())
        time_limit_start(reserved_seconds);
    TRY(wakeup_open(&dog.wake));
    errno = pthread_create(&dog.thread, NULL, watch, NULL);
    if (errno)
        return fail_errno(STATUS_SYSTEM, "cannot start a thread");
    dog.started = true;
    watchdog_catch_signals(on_signal);
    sigaction(SIGCONT, &(struct sigaction){.sa_handler = on_continue, .sa_flags = SA_RESTART},
              NULL);
    return STATUS_OK;
}

void watchdog_wait_for_job(bool waits)
{
    dog.waits_for_job = waits;
}

void watchdog_stop(void)
{
    if (!dog.started)
        return;
    dog.ending = true;
    wakeup_post(&dog.wake);
    pthread_join(dog.thread, NULL);
    dog.started = false;
}
