/* Running the job inside its plan. */
#include "backend/blas_kernel.h"
#include "base/folder.h"
#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "matrix/formats/convert.h"
#include "run/session.h"
#include "run/slurm/team.h"
#include "run/slurm/watchdog.h"

#include <stdatomic.h>

enum { GPU_ATTEMPTS = 3 };

void session_forget_attempt(struct session *session)
{
    failure_clear();
    json_object_clear(session->result);
    checkpoint_close(atomic_exchange(&session->checkpoint, NULL));
}

static int open_checkpoint(struct session *session)
{
    struct checkpoint *checkpoint;
    if (!team_is_follower())
        TRY(input_version_check(session->output.checkpoint, &session->spec, session->input_marks,
                                inputs_other_files(&session->inputs)));
    int status =
        checkpoint_open(&checkpoint, session->output.checkpoint, session->identity, team_ranks());
    session->checkpoint = checkpoint;
    bool resumes = !status && checkpoint_state(checkpoint) && !session->plan.fit.sums_rows;
    if (resumes && !session->request.quiet && !team_is_follower())
        fprintf(stderr, "matfit: resuming from the checkpoint in %s\n", session->output.dir);
    return status;
}

/* Outside the plan: it takes less memory than the ingest that found the rows. */
static int list_dropped_rows(struct session *session)
{
    static const enum input_format formats[] = {FORMAT_NPY, FORMAT_MTX, FORMAT_CSV};
    if (!session->inputs.dropped_rows)
        return STATUS_OK;
    struct arena arena;
    arena_init_real(&arena, NULL, 0);
    int status = source_convert(session->inputs.dropped_rows, session->output.stage, "dropped_rows",
                                formats[session->spec.output.format], &arena);
    arena_release(&arena);
    return status;
}

static int run_job(struct session *session)
{
    const struct plan *plan = &session->plan;
    json_object_set_new(session->result, "read", inputs_describe(&session->inputs));
    if (plan->nodes != ranks_size(team_ranks()))
        return fail(STATUS_INPUT,
                    "with its true shape this job can use only %d of its %d nodes; "
                    "set resources.nodes",
                    plan->nodes, ranks_size(team_ranks()));
    if (!team_is_follower())
        TRY(output_empty_stage(&session->output));
    TRY(open_checkpoint(session));
    struct run run = {.arena = &session->arena,
                      .scratch_dir = session->scratch.dir,
                      .stage_dir = session->output.stage,
                      .checkpoint = session->checkpoint,
                      .ranks = team_ranks(),
                      .result = session->result};
    devices_close_gpus(&session->devices, plan->gpus);
    TRY(devices_equip(&session->devices, plan->cpus, plan->arena_limit - session->ingest_kept_bytes,
                      &run));
    watchdog_wait_for_job(true);
    enum activity before = meter_switch(ACTIVITY_COMPUTE);
    int status = session->job.kind->run(&session->job, &plan->fit, &run);
    meter_switch(before);
    if (status == STATUS_MUST_STOP)
        status = checkpoint_stop(run.checkpoint);
    arena_release(&session->arena);
    return status || team_is_follower() ? status : list_dropped_rows(session);
}

/* Another process may take a card's memory between the plan and an allocation. */
static bool card_has_shrunk(struct session *session)
{
    uint64_t planned_for = session->allocation.gpu_free_bytes;
    return !team_ranks() && session->plan.gpus && session->arena.status &&
           !devices_measure(&session->devices, &session->allocation) &&
           session->allocation.gpu_free_bytes < planned_for &&
           session->allocation.gpu_free_bytes < session->plan.arena.peak[SPACE_DEVICE];
}

/* Text was parsed into scratch, and a later change to it cannot reach the job. */
static bool reads_in_place(const struct session *session)
{
    const struct inputs *inputs = &session->inputs;
    const struct spec *spec = &session->spec;
    return spec->factors || (spec->matrix.path && !inputs->matrix.info.parse_bytes) ||
           (spec->target.path && !inputs->target.info.parse_bytes) ||
           (spec->weights.path && !inputs->weights.info.parse_bytes) ||
           (spec->coefficients.path && !inputs->coefficients.info.parse_bytes);
}

/* A changed input explains any failure better than the job can, and spoils its checkpoint. */
static int judge_inputs(struct session *session, int status)
{
    if (team_is_follower())
        return status;
    if (!reads_in_place(session)) {
        if (!status && session_check_inputs(session) == STATUS_INPUT)
            warning("an input changed after the job had read it; the result is for the old one");
        if (!status)
            failure_clear();
        return status;
    }
    int changed = session_check_inputs(session);
    if (changed == STATUS_INPUT)
        folder_remove(session->output.checkpoint);
    return changed == STATUS_INPUT || !status ? changed : status;
}

/* Threads that call an OpenBLAS without locks get each other's buffers, and wrong products. */
static int check_blas(struct session *session)
{
    struct device *cpu;
    TRY(backend_open_cpu(session->plan.cpus, &cpu));
    if (!cpu->is_serial || session->plan.cpus == 1)
        return STATUS_OK;
    warning("this OpenBLAS was built without threads, so %s on one core; " SERIAL_BLAS_FIX,
            cpu->is_thread_safe ? "parts of the job run" : "the job runs");
    if (cpu->is_thread_safe)
        return STATUS_OK;
    session->allocation.cpus = session->planner.givens.cpus = 1;
    return session_plan(session);
}

static void warn_of_address_space(const struct plan *plan)
{
    struct address_space space = plan->address_space;
    if (plan->in_slurm && !team_is_follower() &&
        !address_space_left(space, bytes_add(plan->node_type.mem_bytes,
                                             address_space_of_solver(plan->node_type.cpus))))
        warning("%s is %s, too little for all of this job's memory and cores; --propagate=NONE "
                "leaves the login node's limits behind",
                space.name, size_text(space.limit).text);
}

int session_execute(struct session *session)
{
    warn_of_address_space(&session->plan);
    TRY(check_blas(session));
    int status = run_job(session);
    for (int attempt = 1; status && attempt < GPU_ATTEMPTS && card_has_shrunk(session); attempt++) {
        warning("the GPU now has only %s free; going on with less",
                size_text(session->allocation.gpu_free_bytes).text);
        session_forget_attempt(session);
        status = session_plan(session);
        if (!status)
            status = run_job(session);
    }
    return judge_inputs(session, status);
}
