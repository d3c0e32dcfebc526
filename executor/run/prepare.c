/* From the spec to the final plan: probe, plan, ingest, analyse, and plan again. */
#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/submission.h"
#include "report/report.h"
#include "run/files/identity.h"
#include "run/files/space.h"
#include "run/resubmit.h"
#include "run/session.h"
#include "run/slurm/team.h"

#include <stdlib.h>
#include <string.h>

/* A requeued job asks for this part of its minimum more. */
enum { SPARE_PART = 5 };

int session_plan(struct session *session)
{
    TRY(team_agree(&session->allocation, &session->planner.storage));
    int status = plan_for_allocation(&session->plan, &session->planner, &session->allocation);
    if (!status || (status == STATUS_NO_FIT && session->plan.planner.job))
        report_plan(&session->plan);
    return status;
}

int session_check_inputs(struct session *session)
{
    struct checkpoint_identity now;
    int status = identity_read(&now, &session->spec);
    if (status == STATUS_SYSTEM || (!status && now.inputs == session->identity.inputs))
        return status;
    failure_clear();
    return fail(STATUS_INPUT, "an input changed while the job was reading it, so the result is "
                              "discarded; run the job again once the inputs are final");
}

/* A CUDA context costs host memory, so GPUs are opened only when a plan uses them. */
static int plan_with_gpus(struct session *session)
{
    TRY(session_plan(session));
    while (session->plan.gpus > session->devices.gpus) {
        TRY(devices_open_gpus(&session->devices, &session->allocation, session->plan.gpus,
                              session->planner.givens.device == DEVICE_GPU));
        TRY(session_plan(session));
    }
    return STATUS_OK;
}

static void fit_nothing(const struct job *job, const struct budget *budget, struct fit *fit)
{
    (void)job;
    *fit = (struct fit){.cpus = budget->cpus, .nodes = budget->nodes, .chunks = 1};
}

static void lay_out_nothing(const struct job *job, const struct fit *fit, struct arena *arena)
{
    (void)job, (void)fit, (void)arena;
}

/* The plan of a job that only ingests: it gives the threads, and the room for analysis. */
static int plan_ingest_alone(struct session *session)
{
    static const struct job_kind nothing = {.fit = fit_nothing, .layout = lay_out_nothing};
    job_release(&session->job);
    session->job = (struct job){
        .spec = &session->spec, .inputs = &session->inputs, .kind = &nothing, .max_nodes = INT_MAX};
    struct planner planner = session->planner;
    planner.givens.device = DEVICE_CPU;
    planner.givens.gpus = 0;
    return plan_for_allocation(&session->plan, &planner, &session->allocation);
}

/* What the cap leaves for buffers, whatever share of it the plan took. */
static uint64_t room_bytes(const struct plan *plan)
{
    uint64_t cap = capped(plan->node_type.mem_bytes, plan->planner.givens.mem);
    cap = min64(cap, address_space_left(plan->address_space, address_space_of_solver(1)));
    return max64((int64_t)cap - ((int64_t)plan->mem_bytes - (int64_t)plan->arena_limit), 0);
}

static bool is_estimated(const struct inputs *inputs)
{
    return inputs->matrix.info.estimated || inputs->target.info.estimated;
}

static bool needs_analysis(const struct session *session)
{
    const struct job_kind *kind = job_kind_of(&session->spec);
    return kind->needs_analysis && kind->needs_analysis(&session->spec, &session->inputs);
}

static int plan_before_ingest(struct session *session)
{
    TRY(inputs_probe(&session->inputs, &session->spec));
    session->inputs.needs_rows = session->needs_rows;
    /* A required GPU is opened first, so that the driver can say why there is none. */
    bool may_open = session->allocation.gpus || !session->allocation.in_slurm;
    if (session->planner.givens.device == DEVICE_GPU && may_open)
        TRY(devices_open_gpus(&session->devices, &session->allocation, 1, true));
    if (needs_analysis(session))
        return plan_ingest_alone(session);
    TRY(job_prepare(&session->job, &session->spec, &session->inputs, NULL));
    int status = session_plan(session);
    if (!is_estimated(&session->inputs))
        return status ? status
                      : space_check(&session->plan, &session->output, session->scratch.dir);
    /* The true shape may fit where the estimate does not. */
    if (status != STATUS_NO_FIT || plan_ingest_alone(session))
        return status;
    failure_clear();
    return STATUS_OK;
}

static int ingest(struct session *session, bool keeps_rows)
{
    struct ranks *ranks = team_ranks();
    meter_phase("ingest");
    inputs_split(&session->inputs,
                 (struct split){ranks_size(ranks), ranks, keeps_rows, session->plan.fit.sums_rows});
    session->ingest_kept_bytes = 0;
    arena_init_real(&session->ingest_arena, NULL, 0);
    /* A summed table has no scratch in its plan, so its dropped rows are listed in the output. */
    const char *folder = session->plan.fit.sums_rows ? session->output.work : session->scratch.dir;
    int status = inputs_open(&session->inputs, &session->spec, session->plan.cpus, folder,
                             &session->ingest_arena);
    arena_phase(&session->ingest_arena, "analyse");
    for (int i = 0; i < session->ingest_arena.line_count; i++)
        if (session->ingest_arena.lines[i].space == SPACE_HOST)
            session->ingest_kept_bytes += session->ingest_arena.lines[i].bytes;
    TRY(session_check_inputs(session));
    return status;
}

static int plan_after_ingest(struct session *session)
{
    uint64_t kept = session->ingest_kept_bytes;
    struct analysis_room room = {session->scratch.dir, bytes_less(room_bytes(&session->plan), kept),
                                 session->plan.cpus, team_ranks()};
    job_release(&session->job);
    TRY(job_prepare(&session->job, &session->spec, &session->inputs, &room));
    TRY(plan_with_gpus(session));
    return space_check(&session->plan, &session->output, session->scratch.dir);
}

/* Saves the true shapes beside the inputs, so that the next submission is sized from them. */
static int refuse_after_ingest(struct session *session, bool shapes_were_estimated)
{
    struct failure_text cause = failure_take();
    bool saved = shapes_were_estimated && !inputs_save_sidecars(&session->inputs);
    if (shapes_were_estimated && !saved)
        warning("%s; declare rows, cols and nnz in the spec instead", failure_message());
    failure_clear();
    const struct job *job = &session->job;
    bool analysed = false;
    if (job->kind && job->kind->save_analysis && job->kind->save_analysis(job, &analysed))
        warning("%s; the next run must analyse the matrix again", failure_message());
    failure_clear();
    /* When the plugin can size the next run exactly, the line to resubmit gives it no --mem. */
    const char *given = getenv(SUBMISSION_GIVEN);
    bool is_derived = given && !strstr(given, "mem");
    bool plugin_knows = is_derived && (needs_analysis(session) ? analysed : saved);
    uint64_t minimum = session->plan.min_mem_bytes;
    if (is_derived && needs_analysis(session) && !session->planner.givens.mem &&
        minimum > session->plan.limit_bytes)
        session->next_mem_bytes = round_up(minimum + minimum / SPARE_PART, MIB);
    return fail(STATUS_NO_FIT, "%s\n%sRun it again with: %s", cause.text,
                analysed ? "The analysis is now saved beside the matrix.\n"
                : saved  ? "The first plan was an estimate; the true shapes are now saved beside "
                           "the inputs.\n"
                         : "",
                resubmit_line(session, plugin_knows ? 0 : minimum).text);
}

int session_prepare(struct session *session)
{
    /* Before anything is read, so that no change goes unseen. The probe explains a bad input. */
    int identified = identity_read(&session->identity, &session->spec);
    failure_clear();
    TRY(plan_before_ingest(session));
    if (identified)
        TRY(identity_read(&session->identity, &session->spec));
    TRY(input_version_read(&session->input_marks, &session->spec, false));
    bool was_estimated = is_estimated(&session->inputs);
    TRY(ingest(session, session->plan.fit.shares_rows));
    int status = plan_after_ingest(session);
    /* The true shape may call for a method that needs more than a node's own rows. */
    if (!status && session->inputs.matrix.info.share_rows && !session->plan.fit.shares_rows) {
        arena_release(&session->ingest_arena);
        TRY(ingest(session, false));
        status = plan_after_ingest(session);
    }
    if (session->inputs.gram && (status || !session->plan.fit.sums_rows))
        return STATUS_NEEDS_ROWS;
    bool first_plan_was_wrong = status == STATUS_NO_FIT &&
                                (was_estimated || needs_analysis(session)) &&
                                !strstr(failure_message(), "ulimit");
    return first_plan_was_wrong && !team_is_follower() ? refuse_after_ingest(session, was_estimated)
                                                       : status;
}
