#include "base/fault.h"
#include "base/folder.h"
#include "base/json.h"
#include "base/meter.h"
#include "base/paths.h"
#include "base/status.h"
#include "store/checkpoint_file.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* Saving takes at most a fortieth of the time, which leaves room under 3% for a poor estimate. */
#define WORK_PER_SAVE 40.0
#define SHORTEST_INTERVAL 60.0

struct checkpoint {
    char path[PATH_MAX], files[PATH_MAX];
    struct checkpoint_identity identity;
    struct ranks *ranks;
    json_t *index;         /* of the checkpoint resumed */
    double fixed_interval; /* negative: spaced by cost */
    double last_save, last_boundary, save_began;
    double longest_step, expected_cost, measured_cost;
    _Atomic int64_t resumed_at, saved_at;
    _Atomic int saves;
    _Atomic double seconds;
};

static atomic_int stop_cause;
static _Atomic double stop_deadline = INFINITY, last_suspension;
static void (*confirm_deadline)(void);

void checkpoint_request_stop(enum stop_cause cause)
{
    int none = STOP_NONE;
    atomic_compare_exchange_strong(&stop_cause, &none, cause);
}

enum stop_cause checkpoint_stop_cause(void)
{
    return (enum stop_cause)stop_cause;
}

void checkpoint_set_deadline(double deadline)
{
    stop_deadline = deadline;
}

void checkpoint_confirm_deadline_by(void (*confirm)(void))
{
    confirm_deadline = confirm;
}

void checkpoint_note_suspension(void)
{
    last_suspension = meter_now();
}

static int64_t progress_of(const json_t *state)
{
    return state ? json_integer_at(state, "progress") : -1;
}

static bool leads(const struct checkpoint *checkpoint)
{
    return !ranks_rank(checkpoint->ranks);
}

static int load_or_empty(struct checkpoint *checkpoint)
{
    const char *objection = NULL;
    if (!access(checkpoint->path, F_OK))
        TRY(checkpoint_file_read_index(checkpoint->path, checkpoint->identity, &checkpoint->index,
                                       &objection));
    if (objection)
        checkpoint_discard(checkpoint, objection);
    if (!checkpoint->index)
        TRY(folder_remove(checkpoint->files));
    return folder_make(checkpoint->files);
}

/* Rank 0 decides whether to resume, and the others then read the same file. */
static int follow_leader(struct checkpoint *checkpoint)
{
    struct {
        struct checkpoint_identity identity;
        uint64_t resumes;
    } decision = {checkpoint->identity, checkpoint->index != NULL};
    TRY(ranks_broadcast(checkpoint->ranks, &decision, sizeof decision, 0));
    const char *objection = NULL;
    if (!leads(checkpoint) && decision.resumes)
        TRY(checkpoint_file_read_index(checkpoint->path, decision.identity, &checkpoint->index,
                                       &objection));
    if (objection)
        return fail(STATUS_SYSTEM, "%s: %s", checkpoint->path, objection);
    return ranks_barrier(checkpoint->ranks);
}

int checkpoint_open(struct checkpoint **opened, const char *folder,
                    struct checkpoint_identity identity, struct ranks *ranks)
{
    struct checkpoint *checkpoint = *opened = calloc(1, sizeof *checkpoint);
    if (!checkpoint)
        return fail_errno(STATUS_SYSTEM, "%s: cannot open", folder);
    const char *interval = getenv("MATFIT_CHECKPOINT_SECONDS");
    checkpoint->fixed_interval = interval && *interval ? strtod(interval, NULL) : -1;
    checkpoint->identity = identity;
    checkpoint->ranks = ranks;
    checkpoint->resumed_at = checkpoint->saved_at = -1;
    checkpoint->last_save = meter_now();
    TRY(path_join(checkpoint->path, folder, "state"));
    TRY(path_join(checkpoint->files, folder, "files"));
    if (leads(checkpoint))
        TRY(load_or_empty(checkpoint));
    TRY(follow_leader(checkpoint));
    checkpoint->resumed_at = checkpoint->saved_at = progress_of(checkpoint_state(checkpoint));
    return STATUS_OK;
}

void checkpoint_close(struct checkpoint *checkpoint)
{
    if (checkpoint)
        json_decref(checkpoint->index);
    free(checkpoint);
}

struct checkpoint_history checkpoint_history(struct checkpoint *checkpoint)
{
    if (!checkpoint)
        return (struct checkpoint_history){.resumed_at = -1, .saved_at = -1};
    return (struct checkpoint_history){checkpoint->resumed_at, checkpoint->saved_at,
                                       checkpoint->saves, checkpoint->seconds};
}

static double save_cost(const struct checkpoint *checkpoint)
{
    return fmax(checkpoint->expected_cost, checkpoint->measured_cost);
}

/* Whether to stop now, when the next chance comes in `step_seconds`. */
static bool must_stop(const struct checkpoint *checkpoint, double step_seconds)
{
    double needed = 1.5 * (step_seconds + save_cost(checkpoint));
    if (meter_now() + needed > stop_deadline && !stop_cause && confirm_deadline)
        confirm_deadline();
    if (meter_now() + needed > stop_deadline)
        checkpoint_request_stop(STOP_TIME_LIMIT);
    return stop_cause != STOP_NONE;
}

/* Gives every rank the stop that any has seen, and makes `wish` true if any rank's is. */
static int agree(const struct checkpoint *checkpoint, bool *wish, bool *stops)
{
    double votes[] = {*wish, stop_cause};
    TRY(ranks_max(checkpoint->ranks, votes, 2));
    *wish = votes[0] > 0;
    *stops = votes[1] > 0;
    checkpoint_request_stop((enum stop_cause)votes[1]);
    return STATUS_OK;
}

bool checkpoint_due(struct checkpoint *checkpoint, double cost_seconds)
{
    if (!checkpoint)
        return false;
    if (fault_due(FAULT_SLOW_STEP))
        usleep(100000);
    double now = checkpoint->save_began = meter_now();
    /* Long steps fade, as the steps of a factorization shrink. */
    if (checkpoint->last_boundary > last_suspension)
        checkpoint->longest_step =
            fmax(now - checkpoint->last_boundary, 0.9 * checkpoint->longest_step);
    checkpoint->last_boundary = now;
    checkpoint->expected_cost = cost_seconds;
    if (fault_due(FAULT_STOP))
        checkpoint_request_stop(STOP_TERMINATED);
    double interval = checkpoint->fixed_interval >= 0
                          ? checkpoint->fixed_interval
                          : fmax(SHORTEST_INTERVAL, WORK_PER_SAVE * save_cost(checkpoint));
    bool due =
        must_stop(checkpoint, checkpoint->longest_step) || now - checkpoint->last_save >= interval;
    bool stops;
    /* If that fails, so will the save, which can say so. */
    if (agree(checkpoint, &due, &stops))
        return true;
    if (!due)
        checkpoint->save_began = 0;
    return due;
}

bool checkpoint_stopping(struct checkpoint *checkpoint)
{
    return checkpoint && !checkpoint->ranks && must_stop(checkpoint, 0);
}

int checkpoint_stop(struct checkpoint *checkpoint)
{
    (void)checkpoint;
    return fail(STATUS_STOPPED, "stopped");
}

int checkpoint_save(struct checkpoint *checkpoint, json_t *state,
                    const struct checkpoint_part *parts, int count)
{
    if (!checkpoint) {
        json_decref(state);
        return STATUS_OK;
    }
    double began = checkpoint->save_began ? checkpoint->save_began : meter_now();
    enum activity before = meter_switch(ACTIVITY_DISK_WAIT);
    folder_sync(checkpoint->files);
    int status = ranks_barrier(checkpoint->ranks);
    if (!status && leads(checkpoint))
        status = checkpoint_file_write(checkpoint->path, checkpoint->identity, state, parts, count);
    meter_switch(before);
    int64_t progress = progress_of(state);
    json_decref(state);
    TRY(status);
    bool stops;
    TRY(agree(checkpoint, &(bool){false}, &stops));

    checkpoint->last_save = checkpoint->last_boundary = meter_now();
    checkpoint->save_began = 0;
    if (began > last_suspension)
        checkpoint->measured_cost = checkpoint->last_save - began;
    checkpoint->seconds = checkpoint->seconds + checkpoint->last_save - began;
    checkpoint->saved_at = progress;
    checkpoint->saves++;
    return stops ? checkpoint_stop(checkpoint) : STATUS_OK;
}

const json_t *checkpoint_state(struct checkpoint *checkpoint)
{
    return checkpoint ? json_object_get(checkpoint->index, "state") : NULL;
}

int checkpoint_load(struct checkpoint *checkpoint, const struct checkpoint_part *parts, int count)
{
    if (!checkpoint_state(checkpoint))
        return fail(STATUS_SYSTEM, "there is no checkpoint to load");
    return checkpoint_file_read_parts(checkpoint->path, checkpoint->index, parts, count);
}

int checkpoint_load_head(struct checkpoint *checkpoint, struct checkpoint_part head)
{
    return checkpoint_file_read_head(checkpoint->path, checkpoint->index, head);
}

void checkpoint_discard(struct checkpoint *checkpoint, const char *reason)
{
    if (!checkpoint)
        return;
    if (leads(checkpoint)) {
        if (reason)
            warning("starting over: %s", reason);
        unlink(checkpoint->path);
    }
    json_decref(checkpoint->index);
    checkpoint->index = NULL;
    checkpoint->resumed_at = checkpoint->saved_at = -1;
}

const char *checkpoint_dir(struct checkpoint *checkpoint)
{
    return checkpoint ? checkpoint->files : NULL;
}
