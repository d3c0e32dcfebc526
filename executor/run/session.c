#include "run/session.h"

#include "base/address_space.h"
#include "base/status.h"
#include "base/submission.h"
#include "report/report.h"
#include "run/files/commit.h"
#include "run/files/striping.h"
#include "run/slurm/launch.h"
#include "run/slurm/slurm_job.h"
#include "run/slurm/team.h"
#include "run/slurm/watchdog.h"

#include <malloc.h>
#include <stdlib.h>

static int load_spec(struct spec *spec, struct spec_source source)
{
    if (!source.path) {
        source.path = getenv(SUBMISSION_SPEC);
        source.text = getenv(SUBMISSION_TEXT);
    }
    if (!source.path)
        return fail(STATUS_INPUT, "no spec: name one, as in 'matfit run job.yaml', or submit the "
                                  "job with --matfit=job.yaml on a Slurm that has the plugin");
    return spec_read(spec, &source);
}

/* The report starts even when the spec is bad, so that accounting records the failure. */
static int load_and_announce(struct session *session)
{
    const struct session_request *request = &session->request;
    struct report_setup setup = {.spec_path = request->spec.path ? request->spec.path
                                                                 : getenv(SUBMISSION_SPEC),
                                 .user_set = getenv(SUBMISSION_GIVEN),
                                 .restart = slurm_job_restarts(),
                                 .follower = team_is_follower(),
                                 .quiet = request->quiet,
                                 .prints = request->prints_report};
    int status = site_load(&session->site, request->site_path);
    if (!status) {
        setup.site = &session->site;
        status = load_spec(&session->spec, request->spec);
    }
    if (!status)
        setup.job = job_name_text(session->spec.job);
    report_start(&setup);
    return status;
}

static int claim_output(struct output *output, const char *dir)
{
    TRY(output_open(output, dir));
    if (!output->lock.held)
        return fail(STATUS_INPUT,
                    "%s: %s is writing there; wait for it, or give this job its own output, "
                    "as %%a and %%j in the path do",
                    output->dir, output->lock.holder);
    TRY(commit_spare_reports(output));
    striping_set(output->work);
    report_folders(output->dir, NULL);
    return STATUS_OK;
}

static int claim_folders(struct session *session)
{
    struct output *output = &session->output;
    TRY((team_is_follower() ? output_name : claim_output)(output, session->spec.output.dir));
    session->planner =
        planner_for(&session->job, &session->spec, &session->site, &session->request.givens);
    char dir[PATH_MAX];
    TRY(scratch_name(dir, session->planner.storage.scratch));
    if (!team_is_follower())
        TRY(output_track_scratch(output, dir));
    TRY(scratch_make_named(&session->scratch, dir));
    striping_set(dir);
    report_folders(output->dir, session->scratch.dir);
    return STATUS_OK;
}

static int end_from_watchdog(void *session, int status)
{
    return session_end(session, status, NULL);
}

/* MPI maps libraries and buffers of its own. */
static int join_team(struct allocation *allocation)
{
    uint64_t before = address_space_now().used;
    TRY(team_join());
    allocation->address_space.used += address_space_now().used - before;
    return STATUS_OK;
}

static int prepare_and_execute(struct session *session)
{
    TRY(session_prepare(session));
    return session_execute(session);
}

static int work(struct session *session)
{
    /* Before any thread: it measures this process, which must look as it does to `matfit plan`. */
    allocation_read(&session->allocation);
    session->allocation.nodes = 1;
    TRY(load_and_announce(session));
    TRY(join_team(&session->allocation));
    TRY(claim_folders(session));
    TRY(watchdog_start(end_from_watchdog, session, session->spec.resources.reserve_seconds));
    TRY(team_agree(&session->allocation, &session->planner.storage));
    int status = prepare_and_execute(session);
    if (status != STATUS_NEEDS_ROWS)
        return status;
    session->needs_rows = true;
    session_forget_attempt(session);
    job_release(&session->job);
    inputs_close(&session->inputs);
    arena_release(&session->ingest_arena);
    watchdog_wait_for_job(false);
    return prepare_and_execute(session);
}

static void release(struct session *session)
{
    json_decref(session->result);
    checkpoint_close(session->checkpoint);
    spec_free(&session->spec);
    site_free(&session->site);
    free(session);
}

/* A first plan, for the node count alone. Whatever goes wrong, the run itself will explain. */
static int nodes_to_use(const struct session_request *request)
{
    struct session *trial = launch_is_possible() ? calloc(1, sizeof *trial) : NULL;
    if (!trial)
        return 1;
    allocation_read(&trial->allocation);
    if (!site_load(&trial->site, request->site_path) && !load_spec(&trial->spec, request->spec) &&
        !inputs_probe(&trial->inputs, &trial->spec) &&
        !job_prepare(&trial->job, &trial->spec, &trial->inputs, NULL)) {
        trial->planner = planner_for(&trial->job, &trial->spec, &trial->site, &request->givens);
        plan_for_allocation(&trial->plan, &trial->planner, &trial->allocation);
    }
    failure_clear();
    int nodes = trial->plan.nodes;
    job_release(&trial->job);
    inputs_close(&trial->inputs);
    release(trial);
    malloc_trim(0);
    return nodes;
}

int session_run(const struct session_request *request)
{
    int nodes = nodes_to_use(request);
    if (nodes > 1)
        return launch_ranks(nodes, request->argc, request->argv, request->spec.text);
    struct session *session = calloc(1, sizeof *session);
    if (!session)
        return fail_errno(STATUS_SYSTEM, "cannot start");
    session->request = *request;
    session->result = json_object();
    int status = address_space_explain(work(session));
    if (!team_is_follower() && (!status || status == STATUS_STOPPED)) {
        int others = team_wait();
        status = others ? others : status;
    }
    watchdog_stop();
    job_release(&session->job);
    inputs_close(&session->inputs);
    arena_release(&session->ingest_arena);
    devices_close_gpus(&session->devices, 0);
    if (!status && !team_is_follower())
        status = commit_stage(&session->output, &session->spec, session->result);
    status = session_end(session, status, session->result);
    release(session);
    return status;
}
