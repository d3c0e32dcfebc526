/* Checkpoints, as a job sees them. They live in the output folder, tied to the spec and the inputs,
 * and must not depend on the memory cap, the thread count or the device.
 *
 * At each boundary:
 *     if (checkpoint_due(checkpoint, cost)) {
 *         ... bring its own files in checkpoint_dir() up to date and sync them ...
 *         TRY(checkpoint_save(checkpoint, state, parts, count));
 *     }
 * On several nodes, checkpoint_due and checkpoint_save are collective, and rank 0's state and parts
 * are saved once every rank has come that far; checkpoint_stopping is never true.
 * Every function accepts a NULL checkpoint, which is never due and has nothing saved. */
#ifndef MATFIT_STORE_CHECKPOINT_H
#define MATFIT_STORE_CHECKPOINT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct checkpoint;

struct checkpoint_part {
    void *data; /* host memory */
    uint64_t bytes;
};

/* True when the run must stop (a signal, the time limit), or when enough time has passed that
 * saving, at about `cost_seconds`, stays under 3% of the run. It learns the spacing of the
 * boundaries from these calls, to stop ahead of the time limit. */
bool checkpoint_due(struct checkpoint *checkpoint, double cost_seconds);

/* For long stretches between boundaries: true once the run must stop. The job then drops the work
 * in hand and saves its last boundary, or with nothing to save returns STATUS_MUST_STOP. */
bool checkpoint_stopping(struct checkpoint *checkpoint);
/* STATUS_STOPPED, as a failure. */
int checkpoint_stop(struct checkpoint *checkpoint);

/* Atomically replaces the checkpoint. `state` is consumed; its integer "progress" must grow as the
 * job advances. Returns STATUS_STOPPED, after saving, when the run must stop. */
int checkpoint_save(struct checkpoint *checkpoint, json_t *state,
                    const struct checkpoint_part *parts, int count);

/* The state to resume from, borrowed, or NULL to start afresh. Its parts have been verified. */
const json_t *checkpoint_state(struct checkpoint *checkpoint);
int checkpoint_load(struct checkpoint *checkpoint, const struct checkpoint_part *parts, int count);
/* Only the start of the first part, as much as `head` holds. */
int checkpoint_load_head(struct checkpoint *checkpoint, struct checkpoint_part head);

/* Forgets the saved state. With a reason, it warns that the job starts over. */
void checkpoint_discard(struct checkpoint *checkpoint, const char *reason);

/* An existing folder for the job's own checkpoint files; emptied when the state is stale and
 * removed on success. On the same file system as the run's stage_dir. */
const char *checkpoint_dir(struct checkpoint *checkpoint);

#endif
