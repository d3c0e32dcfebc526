/* How a run ends: its folders, its report, and for a stop the requeue or the line to resubmit. */
#include "base/folder.h"
#include "base/sizes.h"
#include "base/status.h"
#include "report/conclusion.h"
#include "report/report.h"
#include "run/resubmit.h"
#include "run/session.h"
#include "run/slurm/launch.h"
#include "run/slurm/slurm_job.h"
#include "run/slurm/team.h"
#include "run/summary.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_REQUEUES = 50, MAX_REQUEUES_FOR_MEMORY = 4 };

static int requeue_bound(void)
{
    const char *setting = getenv("MATFIT_MAX_REQUEUES");
    return setting && *setting ? (int)strtol(setting, NULL, 10) : MAX_REQUEUES;
}

/* NULL when the job may requeue itself, "" when nobody would expect it to. */
static const char *requeue_obstacle(const struct session *session, bool preempted,
                                    struct checkpoint_history history)
{
    enum requeue_choice choice = session->spec.resources.requeue;
    if (!session->allocation.in_slurm || (checkpoint_stop_cause() != STOP_TIME_LIMIT && !preempted))
        return "";
    if (choice == REQUEUE_NEVER)
        return "resources.requeue forbids it";
    /* Slurm would have, had the job not ended within its grace time. */
    if (preempted && slurm_job_preemption().requeues)
        return NULL;
    if (choice == REQUEUE_AUTO && !launch_is_whole_script())
        return "that would rerun the whole script; end it with 'exec matfit run', or set "
               "resources.requeue";
    if (!preempted && history.saved_at <= history.resumed_at)
        return "this run reached no new checkpoint, so it needs a longer --time";
    if (slurm_job_restarts() >= requeue_bound())
        return "it has used all the requeues that MATFIT_MAX_REQUEUES allows";
    return NULL;
}

/* A run that ends during ingest has not opened an earlier run's checkpoint. */
static bool has_checkpoint(const struct session *session, struct checkpoint_history history)
{
    return session->checkpoint ? history.saved_at >= 0
                               : folder_has(session->output.checkpoint, "state");
}

/* As in "stopped by a signal at a checkpoint". */
struct stop_text {
    char text[96];
    bool saved;
};

static struct stop_text describe_stop(enum stop_cause cause, bool saved)
{
    static const char *const causes[] = {[STOP_NONE] = "",
                                         [STOP_TERMINATED] = " by a signal",
                                         [STOP_INTERRUPTED] = " by Ctrl-C",
                                         [STOP_TIME_LIMIT] = " ahead of the time limit",
                                         [STOP_PREEMPTED] = " by a preemption"};
    struct stop_text stop = {.saved = saved};
    snprintf(stop.text, sizeof stop.text, "stopped%s %s", causes[cause],
             saved ? "at a checkpoint" : "before its first checkpoint");
    return stop;
}

static void end_unrequeued(const struct session *session, struct stop_text stop,
                           const char *obstacle, json_t *result)
{
    struct command_text line = resubmit_line(session, 0);
    failure_clear();
    failure_record(0, "%s%s%s\n%s with: %s", stop.text, *obstacle ? "; not requeued: " : "",
                   obstacle, stop.saved ? "Resume" : "Start again", line.text);
    report_finish(RUN_STOPPED, STATUS_STOPPED, result);
}

static void announce_requeue(struct stop_text stop, const char *how, json_t *result)
{
    failure_clear();
    failure_record(0, "%s; %s to %s", stop.text, how,
                   stop.saved ? "resume from it" : "start again");
    report_finish(RUN_REQUEUED, STATUS_STOPPED, result);
    fprintf(stderr, "matfit: %s\n", failure_message());
    failure_clear();
}

static void tidy_folders(struct session *session, int status, struct checkpoint_history history)
{
    scratch_remove(&session->scratch);
    bool nothing_saved = !has_checkpoint(session, history);
    if (session->output.lock.held && (status == STATUS_NUMERIC || nothing_saved))
        folder_remove(session->output.checkpoint);
}

static int end_stopped(struct session *session, struct checkpoint_history history, json_t *result)
{
    if (history.saved_at >= 0)
        input_version_complete(session->output.checkpoint, &session->spec);
    struct slurm_job job;
    bool known = slurm_job_ask(&job, 0);
    bool preempted = known ? job.is_preempted : checkpoint_stop_cause() == STOP_PREEMPTED;
    struct stop_text stop = describe_stop(preempted ? STOP_PREEMPTED : checkpoint_stop_cause(),
                                          has_checkpoint(session, history));
    if (known && job.restarts > slurm_job_restarts()) {
        announce_requeue(stop, "Slurm has requeued the job", result);
        return STATUS_STOPPED;
    }
    char refusal[REFUSAL_BYTES];
    const char *obstacle = requeue_obstacle(session, preempted, history);
    if (!obstacle) {
        /* Slurm kills the caller of a requeue, so everything else comes first. */
        announce_requeue(stop, "requeuing", result);
        obstacle = slurm_job_requeue(0, refusal) ? NULL : refusal;
    }
    if (obstacle)
        end_unrequeued(session, stop, obstacle, result);
    return STATUS_STOPPED;
}

/* Requeues with more memory, when the analysis needs more than was estimated. Returns whether Slurm
 * agreed. */
static bool requeue_for_memory(const struct session *session, json_t *result)
{
    enum requeue_choice choice = session->spec.resources.requeue;
    if (!session->next_mem_bytes || !session->allocation.in_slurm || choice == REQUEUE_NEVER ||
        (choice == REQUEUE_AUTO && !launch_is_whole_script()) ||
        slurm_job_restarts() >= min64(requeue_bound(), MAX_REQUEUES_FOR_MEMORY))
        return false;
    uint64_t bytes = min64(session->next_mem_bytes, slurm_job_largest_node_bytes());
    if (bytes < session->plan.min_mem_bytes)
        return false;
    struct failure_text refusal = failure_take();
    failure_record(0, "the matrix fills in more than was estimated; requeuing with --mem=%s",
                   size_text(bytes).text);
    report_finish(RUN_REQUEUED, STATUS_STOPPED, result);
    fprintf(stderr, "matfit: %s\n", failure_message());
    bool agreed = slurm_job_requeue(bytes, (char[REFUSAL_BYTES]){0});
    failure_clear();
    if (!agreed)
        failure_record(0, "%s", refusal.text);
    return agreed;
}

static json_t *progress_json(int64_t progress)
{
    return progress < 0 ? json_null() : json_integer(progress);
}

static json_t *with_history(json_t *result, struct checkpoint_history history)
{
    json_t *whole = result ? json_copy(result) : json_object();
    if (history.saved_at >= 0)
        json_object_set_new(whole, "checkpoints",
                            json_pack("{s:o,s:o,s:i,s:f}", "resumed_at",
                                      progress_json(history.resumed_at), "saved_at",
                                      progress_json(history.saved_at), "saves", history.saves,
                                      "seconds", history.seconds));
    return whole;
}

int session_end(struct session *session, int status, json_t *result)
{
    if (team_is_follower()) {
        scratch_remove(&session->scratch);
        team_leave(status, report_node());
    }
    if (team_ranks())
        report_nodes(team_gather(report_node()));
    struct checkpoint_history history = checkpoint_history(session->checkpoint);
    json_t *whole = with_history(result, history);
    tidy_folders(session, status, history);
    if (status == STATUS_STOPPED)
        status = end_stopped(session, history, whole);
    else if (status == STATUS_NO_FIT && requeue_for_memory(session, whole))
        status = STATUS_STOPPED;
    else if (status)
        report_finish(RUN_FAILED, status, whole);
    else
        status = report_finish(RUN_DONE, status, whole);
    json_decref(whole);
    /* After the report is written, so that a kill before then loses no work. */
    if (!status) {
        folder_remove(session->output.checkpoint);
        unlink(session->output.committed);
    }
    output_close(&session->output);
    /* Where no allocation was spent, the refusal of a spec or a matrix says all there is to say. */
    if (session->allocation.in_slurm ||
        (status != STATUS_INPUT && status != STATUS_NO_FIT && status != STATUS_NUMERIC))
        report_conclude();
    report_end();
    if (!status && !session->request.quiet && !session->request.prints_report) {
        summary_print(result, session->spec.output.dir);
        conclusion_print(stdout);
    } else if (!status) {
        conclusion_print(stderr);
    }
    team_dismiss(status);
    return status;
}
