/* How a run ends: its folders, its report, and for a stop the requeue or the line to resubmit. */
#include "base/folder.h"
#include "base/paths.h"
#include "base/status.h"
#include "report/report.h"
#include "run/launch.h"
#include "run/resubmit.h"
#include "run/session.h"
#include "run/slurm_job.h"
#include "run/summary.h"
#include "run/team.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_REQUEUES = 50 };

static int requeue_bound(void)
{
    const char *setting = getenv("MATFIT_MAX_REQUEUES");
    return setting && *setting ? (int)strtol(setting, NULL, 10) : MAX_REQUEUES;
}

/* NULL when the job may requeue itself, "" when nobody would expect it to. */
static const char *requeue_obstacle(const struct session *session,
                                    struct checkpoint_history history)
{
    enum stop_cause cause = checkpoint_stop_cause();
    enum requeue_choice choice = session->spec.resources.requeue;
    bool preempted = cause == STOP_TERMINATED && slurm_job_is_preempted();
    if (!session->allocation.in_slurm || (cause != STOP_TIME_LIMIT && !preempted))
        return "";
    if (choice == REQUEUE_NEVER)
        return "resources.requeue forbids it";
    if (choice == REQUEUE_AUTO && !launch_is_whole_script())
        return "that would rerun the whole script; end it with 'exec matfit run', or set "
               "resources.requeue";
    if (history.saved_at <= history.resumed_at)
        return "this run reached no new checkpoint, so it needs a longer --time";
    if (slurm_job_restarts() >= requeue_bound())
        return "it has used all the requeues that MATFIT_MAX_REQUEUES allows";
    return NULL;
}

/* A run that ends during ingest has not opened an earlier run's checkpoint. */
static bool has_checkpoint(const struct session *session, struct checkpoint_history history)
{
    char state[PATH_MAX];
    if (session->checkpoint)
        return history.saved_at >= 0;
    return !path_join(state, session->output.checkpoint, "state") && !access(state, F_OK);
}

static void explain_stop(const struct session *session, struct checkpoint_history history,
                         const char *obstacle)
{
    static const char *const causes[] = {[STOP_NONE] = "",
                                         [STOP_TERMINATED] = " by a signal",
                                         [STOP_INTERRUPTED] = " by Ctrl-C",
                                         [STOP_TIME_LIMIT] = " ahead of the time limit"};
    const char *cause = causes[checkpoint_stop_cause()];
    struct command_text line = obstacle ? resubmit_line(session, 0) : (struct command_text){""};
    bool saved = has_checkpoint(session, history);
    failure_clear();
    if (!obstacle)
        failure_record(0, "stopped%s at a checkpoint; requeuing to resume from it", cause);
    else
        failure_record(0, "stopped%s %s%s%s\n%s with: %s", cause,
                       saved ? "at a checkpoint" : "before its first checkpoint",
                       *obstacle ? "; not requeued: " : "", obstacle,
                       saved ? "Resume" : "Start again", line.text);
}

static void tidy_folders(struct session *session, int status, struct checkpoint_history history)
{
    scratch_remove(&session->scratch);
    bool nothing_saved = !has_checkpoint(session, history);
    if (session->output.lock.held && (status == STATUS_NUMERIC || nothing_saved))
        folder_remove(session->output.checkpoint);
}

/* Slurm kills the caller of a requeue, so everything else comes first. */
static void requeue(struct session *session, struct checkpoint_history history, json_t *result)
{
    report_finish(RUN_REQUEUED, STATUS_STOPPED, result);
    fprintf(stderr, "matfit: %s\n", failure_message());
    char why[256];
    if (slurm_job_requeue(why, sizeof why)) {
        failure_clear();
        return;
    }
    explain_stop(session, history, why);
    report_finish(RUN_STOPPED, STATUS_STOPPED, result);
}

static int end_stopped(struct session *session, struct checkpoint_history history, json_t *result)
{
    if (history.saved_at >= 0)
        input_version_complete(session->output.checkpoint, &session->spec);
    const char *obstacle = requeue_obstacle(session, history);
    explain_stop(session, history, obstacle);
    if (obstacle)
        report_finish(RUN_STOPPED, STATUS_STOPPED, result);
    else
        requeue(session, history, result);
    return STATUS_STOPPED;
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
    report_end();
    if (!status && !session->request.quiet && !session->request.prints_report)
        summary_print(result, session->spec.output.dir);
    team_dismiss(status);
    return status;
}
