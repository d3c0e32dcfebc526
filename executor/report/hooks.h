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

/* What a program said, cut to fit. */
struct answer {
    int exit_code; /* -1 when it could not run or did not finish; `errors` then says why */
    char errors[256], text[16384];
};

struct hooks {
    char *const *commands[HOOKS_CAPACITY]; /* each an argv, borrowed */
    int count;
    double timeout_seconds;
    bool first_is_record; /* its complaints are put in our words */

    pid_t launcher; /* 0 when there is none */
    int channel, questions, report_fd;
    bool busy;
    bool warned[HOOKS_CAPACITY];
};

/* The caller has set the first four fields and zeroed the rest. A failure is a warning. */
void hooks_start(struct hooks *hooks);

/* Whether the last round is over; with `wait`, blocks until it is. Warns once of each failure. */
bool hooks_idle(struct hooks *hooks, bool wait);

/* Starts a round, unless one is under way. */
void hooks_run(struct hooks *hooks, const char *report);

/* Runs a program between two rounds, or from this process when there is no launcher. From any one
 * thread at a time. It never sets the failure message. */
void hooks_ask(struct hooks *hooks, struct answer *answer, const char *const *argv, double seconds);

void hooks_stop(struct hooks *hooks);

#endif
