/* Runs the hook programs, one after another, each with the report on its standard input.
 *
 * They are started by a small process forked at the outset. A child of the executor itself would
 * seem, until its exec, to hold all the executor's memory again, and a Slurm that polls would kill
 * the job for it. */
#ifndef MATFIT_REPORT_HOOKS_H
#define MATFIT_REPORT_HOOKS_H

#include <stdbool.h>
#include <sys/types.h>

enum { HOOKS_CAPACITY = 16 };

struct hooks {
    char *const *commands[HOOKS_CAPACITY]; /* each an argv, borrowed */
    int count;
    double timeout_seconds;

    pid_t launcher; /* 0 when there is none */
    int channel, report_fd;
    bool busy;
    bool warned[HOOKS_CAPACITY];
};

/* The caller has set the first three fields and zeroed the rest. A failure is a warning. */
void hooks_start(struct hooks *hooks);

/* Whether the last round is over; with `wait`, blocks until it is. Warns once of each failure. */
bool hooks_idle(struct hooks *hooks, bool wait);

/* Starts a round, unless one is under way. */
void hooks_run(struct hooks *hooks, const char *report);

void hooks_stop(struct hooks *hooks);

#endif
