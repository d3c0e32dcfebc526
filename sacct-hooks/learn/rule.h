/* From a script's earlier runs to its next request, for memory or for time. */
#ifndef MATFIT_LEARN_RULE_H
#define MATFIT_LEARN_RULE_H

#include <stddef.h>

enum { LEAST_RUNS = 3 };

enum sample_outcome {
    SAMPLE_DONE,
    SAMPLE_UNSEEN, /* it completed, but may have used much more than is known */
    SAMPLE_KILLED, /* for lack of this resource */
    SAMPLE_FAILED,
    SAMPLE_OTHER, /* it used at least that much, and no more is known */
};

/* One run. Amounts are bytes or seconds, or NAN. */
struct past_run {
    enum sample_outcome outcome;
    double used, limit, start, end;
    /* Of memory that Slurm polled: how often it did, and the seconds between. 0 when measured. */
    double polls, poll_seconds;
    double sharers; /* of memory for each CPU, the CPUs of a node; otherwise 0 */
};

enum choice_reason {
    CHOICE_THIN,      /* too few runs: the ceiling */
    CHOICE_SETBACK,   /* nothing has completed since a kill or a failure: the ceiling */
    CHOICE_OUTLASTED, /* a run goes on that is longer than all those that ended: the ceiling */
    CHOICE_LEARNT,
};

struct choice {
    enum choice_reason reason;
    double value;
    int runs, measured; /* that completed; and of those, not by polls */
    double least, most; /* that they used */
    double killed_at;   /* the highest limit that a run died of, if none has needed so much since */
    size_t setback;     /* the sample, for CHOICE_SETBACK */
};

/* `ceiling` may be INFINITY. */
struct choice rule_for_memory(const struct past_run *samples, size_t count, double ceiling);
struct choice rule_for_time(const struct past_run *samples, size_t count, double ceiling);

#endif
