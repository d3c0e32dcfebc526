#include "run/slurm/team.h"

#include "base/json.h"
#include "base/meter.h"
#include "base/ranks_control.h"
#include "base/sizes.h"
#include "base/status.h"
#include "report/conclusion.h"
#include "run/slurm/launch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The leader's notes. MPI can be closed only when no rank has a call under way. */
#define HALT "halt"
#define CLOSE "close"
#define EXIT "exit"

#define HALT_SECONDS 10.0
enum { POLL_MICROSECONDS = 5000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    struct ranks ranks;
    bool joined;
    int trouble;
    /* The leader's. */
    json_t *figures; /* by rank; null until that rank has ended */
    atomic_int ended;
    atomic_bool halted, all_ended_well;
    /* A follower's. */
    bool dismissed, closes;
} team;

bool team_is_follower(void)
{
    return launch_rank() > 0;
}

int team_join(void)
{
    if (launch_rank() < 0)
        return STATUS_OK;
    TRY(ranks_open(&team.ranks));
    if (team.ranks.rank != launch_rank() || team.ranks.size < 2)
        return fail(STATUS_SYSTEM, "MPI did not join the tasks that srun started; both need PMIx");
    team.figures = json_array();
    for (int rank = 0; rank < team.ranks.size; rank++)
        json_array_append_new(team.figures, json_null());
    team.joined = true;
    if (team_is_follower())
        job_warnings_muted = true;
    return STATUS_OK;
}

struct ranks *team_ranks(void)
{
    return team.joined ? &team.ranks : NULL;
}

int team_agree(struct allocation *allocation, struct storage *storage)
{
    if (!team.joined)
        return STATUS_OK;
    double worst[] = {-(double)allocation->mem_bytes,
                      -allocation->cpus,
                      -allocation->gpus,
                      -(double)allocation->gpu_free_bytes,
                      (double)allocation->excess_bytes,
                      (double)allocation->address_space.used,
                      -(double)storage->scratch_disk.free_bytes,
                      storage->scratch_disk.in_memory,
                      storage->scratch_disk.shared,
                      storage->input_disk.shared,
                      !storage->input_disk.in_memory},
           *next = worst;
    TRY(ranks_max(&team.ranks, worst, COUNT_OF(worst)));
    allocation->mem_bytes = (uint64_t)(-*next++);
    allocation->cpus = (int)-*next++;
    allocation->gpus = (int)-*next++;
    allocation->gpu_free_bytes = (uint64_t)(-*next++);
    allocation->excess_bytes = (uint64_t)*next++;
    allocation->address_space.used = (uint64_t)*next++;
    storage->scratch_disk.free_bytes = (uint64_t)(-*next++);
    storage->scratch_disk.in_memory = *next++ > 0;
    storage->scratch_disk.shared = *next++ > 0;
    storage->input_disk.shared = *next++ > 0;
    storage->input_disk.in_memory = *next == 0;
    allocation->nodes = team.ranks.size;
    return ranks_broadcast(&team.ranks, allocation->gpu_type, NAME_BYTES, 0);
}

static void hear_follower(const char *note, int rank)
{
    json_t *farewell = json_loads(note, 0, NULL), *figures = NULL;
    int status = STATUS_SYSTEM;
    const char *node = "a node", *message = "its message was lost";
    json_unpack(farewell, "{si ss ss sO}", "status", &status, "node", &node, "message", &message,
                "account", &figures);
    if (status && status != STATUS_STOPPED && !team.trouble && !team.halted)
        team.trouble = fail(status, "on %s: %s", node, message);
    json_array_set_new(team.figures, rank, figures ? figures : json_object());
    json_decref(farewell);
    team.ended++;
}

static void hear_leader(const char *note)
{
    team.trouble = STATUS_CANCELLED;
    team.dismissed = strcmp(note, HALT);
    team.closes = !strcmp(note, CLOSE);
}

int team_trouble(void)
{
    pthread_mutex_lock(&lock);
    char *note;
    for (int from; team.joined && (note = team.ranks.transport->take_note(&from)); free(note))
        if (from)
            hear_follower(note, from);
        else
            hear_leader(note);
    int trouble = team.trouble;
    pthread_mutex_unlock(&lock);
    return trouble;
}

static bool some_still_work(void)
{
    return team.ended < team.ranks.size - 1;
}

int team_wait(void)
{
    if (!team.joined)
        return STATUS_OK;
    enum activity before = meter_switch(ACTIVITY_COMMUNICATION);
    while (!team_trouble() && some_still_work())
        usleep(POLL_MICROSECONDS);
    meter_switch(before);
    team.all_ended_well = !team_trouble();
    return team.trouble;
}

json_t *team_gather(json_t *own_figures)
{
    team.halted = true;
    for (int rank = 1; team.joined && rank < team.ranks.size; rank++)
        if (json_is_null(json_array_get(team.figures, rank)))
            team.ranks.transport->post_note(HALT, rank);
    for (double end = meter_now() + HALT_SECONDS; some_still_work() && meter_now() < end;) {
        usleep(POLL_MICROSECONDS);
        team_trouble();
    }
    json_array_set_new(team.figures, 0, own_figures);
    return team.figures;
}

void team_dismiss(int status)
{
    if (launch_rank() < 0)
        return;
    if (status && *failure_message())
        fprintf(stderr, "matfit: %s\n", failure_message());
    conclusion_print(stderr);
    launch_tell_status(status);
    for (int rank = 1; team.joined && rank < team.ranks.size; rank++)
        team.ranks.transport->post_note(team.all_ended_well ? CLOSE : EXIT, rank);
    if (team.all_ended_well)
        team.ranks.transport->close();
    /* The launcher has the status. Any other would only make srun complain too. */
    _exit(STATUS_OK);
}

noreturn void team_leave(int status, json_t *figures)
{
    const char *node = getenv("SLURMD_NODENAME");
    json_t *farewell = json_pack("{si ss so so*}", "status", status, "node", node ? node : "a node",
                                 "message", json_text(failure_message()), "account", figures);
    char *note = json_dumps(farewell, JSON_COMPACT);
    if (!team.joined || !note || team.ranks.transport->post_note(note, 0)) {
        fprintf(stderr, "matfit: %s\n", failure_message());
        _exit(STATUS_SYSTEM);
    }
    while (!team.dismissed) {
        usleep(POLL_MICROSECONDS);
        team_trouble();
    }
    if (team.closes)
        team.ranks.transport->close();
    _exit(STATUS_OK);
}
