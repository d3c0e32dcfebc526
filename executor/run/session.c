#include "run/session.h"

#include "base/status.h"
#include "plan/slurm/submission.h"
#include "report/report.h"
#include "run/commit.h"
#include "run/slurm_job.h"
#include "run/summary.h"
#include "run/watchdog.h"

#include <stdlib.h>
#include <string.h>

static const char *const JOB_NAMES[] = {
    [JOB_MULTILOGREG] = "multilogreg", [JOB_LU] = "lu", [JOB_QR] = "qr"};

static int load_spec(struct spec *spec, const char *path)
{
    struct spec_substitutions substitutions = {getenv("SLURM_ARRAY_TASK_ID"),
                                               getenv("SLURM_JOB_ID")};
    if (path)
        return spec_load(spec, path, &substitutions);
    const char *submitted = getenv(SUBMISSION_SPEC), *text = getenv(SUBMISSION_TEXT);
    if (!submitted)
        return fail(STATUS_INPUT, "no spec: name one, as in 'matfit run job.yaml', or submit the "
                                  "job with --matfit=job.yaml on a Slurm that has the plugin");
    return text ? spec_parse(spec, submitted, text, &substitutions)
                : spec_load(spec, submitted, &substitutions);
}

/* The accounting record tells of a bad spec too, so the report starts in any case. */
static int load_and_announce(struct session *session)
{
    const struct session_request *request = &session->request;
    struct report_setup setup = {
        .spec_path = request->spec_path ? request->spec_path : getenv(SUBMISSION_SPEC),
        .user_set = getenv(SUBMISSION_GIVEN),
        .restart = slurm_job_restarts(),
        .quiet = request->quiet};
    int status = site_load(&session->site, request->site_path);
    if (!status) {
        setup.site = &session->site;
        status = load_spec(&session->spec, request->spec_path);
    }
    if (!status)
        setup.job = JOB_NAMES[session->spec.job];
    report_start(&setup);
    return status;
}

static int claim_folders(struct session *session)
{
    struct output *output = &session->output;
    TRY(output_open(output, session->spec.output.dir));
    if (!output->lock.held)
        return fail(STATUS_INPUT,
                    "%s: %s is writing there; wait for it, or give this job its own output, "
                    "as %%a and %%j in the path do",
                    output->dir, output->lock.holder);
    report_folders(output->dir, NULL);
    TRY(planner_init(&session->planner, &session->job, &session->spec, &session->site,
                     &session->request.givens));
    TRY(scratch_make(&session->scratch, session->planner.storage.scratch));
    report_folders(output->dir, session->scratch.dir);
    return output_track_scratch(output, &session->scratch);
}

static int end_from_watchdog(void *session)
{
    return session_end(session, STATUS_STOPPED, NULL);
}

static int work(struct session *session)
{
    TRY(load_and_announce(session));
    allocation_read(&session->allocation);
    TRY(claim_folders(session));
    TRY(watchdog_start(end_from_watchdog, session, session->spec.resources.reserve_seconds));
    TRY(session_prepare(session));
    return session_execute(session);
}

static void release(struct session *session)
{
    json_decref(session->result);
    checkpoint_close(session->checkpoint);
    spec_free(&session->spec);
    site_free(&session->site);
    free(session);
}

int session_run(const struct session_request *request)
{
    struct session *session = calloc(1, sizeof *session);
    if (!session)
        return fail_errno(STATUS_SYSTEM, "cannot start");
    session->request = *request;
    session->result = json_object();
    int status = work(session);
    watchdog_stop();
    job_release(&session->job);
    inputs_close(&session->inputs);
    arena_release(&session->ingest_arena);
    devices_close_gpus(&session->devices, 0);
    if (!status)
        status = commit_stage(&session->output, &session->spec, session->result);
    status = session_end(session, status, session->result);
    if (!status && !request->quiet)
        summary_print(session->result, session->spec.output.dir);
    release(session);
    return status;
}
