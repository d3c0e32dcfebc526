/* Checkpoints, as the runner sees them: opening the store, and saying when the run must stop. */
#ifndef MATFIT_STORE_CHECKPOINT_CONTROL_H
#define MATFIT_STORE_CHECKPOINT_CONTROL_H

#include "base/ranks.h"
#include "store/checkpoint.h"

/* A checkpoint resumes only a run with the same identity. */
struct checkpoint_identity {
    uint64_t spec, inputs;
};

struct checkpoint_history {
    int64_t resumed_at, saved_at; /* the job's progress; -1 for none */
    int saves;
    double seconds; /* spent saving */
};

enum stop_cause { STOP_NONE, STOP_TERMINATED, STOP_INTERRUPTED, STOP_TIME_LIMIT, STOP_PREEMPTED };

/* Makes `folder`. What it holds is resumed if it is sound and has this identity, and otherwise
 * removed with a warning that says why. Collective; rank 0's identity counts. */
int checkpoint_open(struct checkpoint **checkpoint, const char *folder,
                    struct checkpoint_identity identity, struct ranks *ranks);
void checkpoint_close(struct checkpoint *checkpoint);

/* From any thread. */
struct checkpoint_history checkpoint_history(struct checkpoint *checkpoint);

/* Stopping is process-wide. The first cause stays. Safe in a signal handler. */
void checkpoint_request_stop(enum stop_cause cause);
enum stop_cause checkpoint_stop_cause(void);

/* The time, on meter_now()'s clock, by which the last checkpoint must be on disk. */
void checkpoint_set_deadline(double deadline);

/* `confirm` is called before a stop for the deadline, and may set a later one. */
void checkpoint_confirm_deadline_by(void (*confirm)(void));

/* The process was suspended, so the step or save in hand says nothing of the next. Safe in a signal
 * handler. */
void checkpoint_note_suspension(void);

#endif
