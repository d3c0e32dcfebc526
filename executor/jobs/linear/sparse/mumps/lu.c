/* Sparse LU as a job. Pivoting depends on the values, so MUMPS's prediction is no bound: when a
 * setting outgrows the plan or fails its check, the next leaner one is tried, and last of all QR.
 */
#include "jobs/linear/sparse/mumps/session.h"

#include "base/json.h"
#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/kept/kept.h"
#include "jobs/linear/sparse/symmetry.h"

#include <math.h>
#include <stdlib.h>

#define EFFICIENCY 0.55
/* Assembly and pivoting run on one thread. */
#define SERIAL_ENTRY_SECONDS 1.5e-8
#define NODE_SCALING 0.7
/* Out of core, memory to spare is room for delayed pivots, up to this much more. The rest holds
 * factors, which the solves then need not read. */
#define SPARE_BYTES (6 * MIB)
#define SPARE_SHARE 0.15

struct lu_choices {
    int64_t setting, parallel_heap_bytes, heap_bytes, mirror_bytes, allowed_bytes, write_rate;
};
FIT_CHOICES(lu_choices)

struct lu_job {
    const struct job *job;
    const struct fit *fit;
    struct system system;
    struct lu_session session;
    struct solver solver;
    bool checkpointed;
};

static double factor_bytes(const struct analysis *analysis)
{
    return (double)analysis->factor_entries * (double)element_size(analysis->type);
}

/* Two for the condition, and a solve and a correction in each round.   */
static double solving_passes(const struct job *job)
{
    return (double)(2 + 2 * solve_rounds(job));
}

static int take_reading(struct lu_job *lu, struct arena *arena)
{
    arena_phase(arena, "load");
    return system_take(&lu->system, lu->job, true, arena);
}

static void take_solving(struct lu_job *lu, uint64_t heap_bytes, struct arena *arena)
{
    lu->session =
        (struct lu_session){lu->job->model, &lu->system, lu->fit->cpus, .heap_bytes = heap_bytes};
    lu_session_take(&lu->session, arena, solve_block(lu->job));
    system_take_solver(&lu->system, &lu->solver, lu->job, NULL, arena);
    lu->session.copy_buffer = lu->solver.reader.buffers;
}

static int take_factoring(struct lu_job *lu, struct arena *arena)
{
    arena_phase(arena, "factor");
    take_solving(lu, lu_choices(lu->fit)->heap_bytes, arena);
    if (lu_choices(lu->fit)->setting != LU_IN_CORE || job_keeps_factors(lu->job))
        arena_note(arena, IN_SCRATCH, "factors",
                   (uint64_t)fmin(1.25 * factor_bytes(job_analysis(lu->job)), 0x1p62), false);
    return arena->status;
}

static int take_parallel(struct lu_job *lu, struct ranks *ranks, struct arena *arena)
{
    arena_phase(arena, "parallel");
    int64_t nnz = system_take_share(&lu->system, lu->job, lu->fit->nodes, ranks, arena);
    take_solving(lu, lu_choices(lu->fit)->parallel_heap_bytes, arena);
    parallel_take(&lu->session.parallel, job_analysis(lu->job), nnz, arena);
    return arena->status;
}

static bool is_parallel(const struct fit *fit)
{
    return lu_choices(fit)->parallel_heap_bytes > 0;
}

/* On several nodes, the last two phases come only if parallel MUMPS gives up. */
static void layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    struct lu_job lu = {job, .fit = fit};
    analysis_layout(job, arena);
    if (is_parallel(fit))
        take_parallel(&lu, NULL, arena);
    take_reading(&lu, arena);
    take_factoring(&lu, arena);
}

double lu_factoring_seconds(const struct analysis *analysis, const struct budget *budget)
{
    double rate =
        EFFICIENCY * budget->rates.core_flops * (element_is_double(analysis->type) ? 1 : 2);
    double useful = fmax(1, fmin(budget->cpus, (double)analysis->front_cols / 400));
    return analysis->flops / (rate * pow(useful, 0.8)) +
           SERIAL_ENTRY_SECONDS * (double)analysis->factor_entries;
}

/* Unless symmetry is vouched for, there is room to go on by LU, in the leaner setting. */
static int64_t heap_for(const struct job *job, enum lu_setting setting)
{
    const struct analysis *analysis = job_analysis(job);
    int64_t block = solve_block(job);
    uint64_t own = lu_heap_bytes(analysis, analysis->structure, setting, block);
    uint64_t by_lu = min64(lu_heap_bytes(analysis, STRUCTURE_GENERAL, LU_IN_CORE, block),
                           lu_heap_bytes(analysis, STRUCTURE_GENERAL, LU_OUT_OF_CORE, block));
    return max64(own, symmetry_is_declared(job) ? 0 : by_lu);
}

static void fit_one_node(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct sparse_model *model = job->model;
    const struct analysis *analysis = &model->analysis;
    const struct rates *rates = &budget->rates;
    int64_t in_core = heap_for(job, LU_IN_CORE), least = heap_for(job, LU_OUT_OF_CORE);
    *fit = (struct fit){budget->cpus, budget->gpus, budget->nodes, .chunks = 1, analysis->flops};
    *lu_choices(fit) = (struct lu_choices){.heap_bytes = in_core,
                                           .allowed_bytes = (int64_t)budget->host_bytes,
                                           .write_rate = (int64_t)rates->scratch_write_bytes};
    double bytes = factor_bytes(analysis);
    double read = bytes * solving_passes(job);
    double spare = analysis->structure == STRUCTURE_POSITIVE_DEFINITE ? 0.04 : 0.15;
    /* Plans ask for the room that MUMPS adds for delayed pivots. A run that got a little less gives
     * most of that up, before it goes out of core. */
    if (model->is_running && least < in_core && !job_fits(job, fit, budget))
        job_grow_choice(job, fit, budget, &lu_choices(fit)->heap_bytes,
                        max64(least, in_core - (int64_t)(spare * bytes)), in_core);
    if (least < in_core && !job_fits(job, fit, budget)) {
        lu_choices(fit)->setting = LU_OUT_OF_CORE;
        double own =
            (double)lu_heap_bytes(analysis, analysis->structure, LU_OUT_OF_CORE, solve_block(job));
        double working = SPARE_BYTES + (1 + SPARE_SHARE) * own;
        job_grow_choice(job, fit, budget, &lu_choices(fit)->heap_bytes, least,
                        max64(least, (int64_t)fmin(working + bytes, (double)in_core)));
        double mirrored = fmax(0, fmin((double)lu_choices(fit)->heap_bytes - working, bytes));
        lu_choices(fit)->mirror_bytes = (int64_t)mirrored;
        fit->chunks = max64(2, (int64_t)ceil(bytes / (double)least));
        fit->spilled_bytes = in_core - least;
        fit->disk_seconds = bytes / rates->scratch_write_bytes +
                            (bytes - mirrored) * solving_passes(job) / rates->scratch_read_bytes;
    }
    fit->output_bytes = job_keeps_factors(job) ? (uint64_t)bytes : 0;
    fit->disk_seconds += 2 * (double)fit->output_bytes / rates->scratch_write_bytes;
    fit->seconds = analysis_seconds(model) + lu_factoring_seconds(analysis, budget) +
                   read / rates->core_memory_bytes + fit->disk_seconds;
    snprintf(fit->method, sizeof fit->method, "multifrontal %s on MUMPS, %s",
             lu_structure_name(analysis->structure), lu_setting_name(lu_choices(fit)->setting));
}

/* MUMPS's cap leaves out its analysis, which gathers the whole pattern on rank 0. The heap that one
 * node needs out of core covers that, and is also the way back. */
static void fit_lu(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct analysis *analysis = job_analysis(job);
    fit_one_node(job, budget, fit);
    if (budget->nodes < 2)
        return;
    struct fit spread = *fit;
    lu_choices(&spread)->setting = LU_IN_CORE;
    lu_choices(&spread)->mirror_bytes = 0;
    int64_t least = heap_for(job, LU_OUT_OF_CORE);
    int64_t each = max64(parallel_heap_bytes(analysis, budget->nodes, solve_block(job)), least);
    int64_t matrix = bytes_mul(analysis->nnz, sizeof(int32_t) + element_size(double_of(job->type)));
    lu_choices(&spread)->parallel_heap_bytes = each;
    lu_choices(&spread)->heap_bytes = max64(each - matrix, least);
    if (!job_fits(job, &spread, budget))
        return;
    double bytes = factor_bytes(analysis) / budget->nodes;
    spread.chunks = 1;
    spread.spilled_bytes = 0;
    spread.disk_seconds = 0;
    spread.network_bytes = 2 * bytes;
    spread.seconds = analysis_seconds(job->model) +
                     lu_factoring_seconds(analysis, budget) / pow(budget->nodes, NODE_SCALING) +
                     spread.network_bytes / budget->rates.network_bytes +
                     solving_passes(job) * bytes / budget->rates.core_memory_bytes;
    snprintf(spread.method, sizeof spread.method, "multifrontal %s on parallel MUMPS, in memory",
             lu_structure_name(analysis->structure));
    *fit = spread;
}

static int save_checkpoint(struct lu_job *lu, struct run *run)
{
    if (lu->checkpointed)
        return checkpoint_stopping(run->checkpoint) ? checkpoint_stop(run->checkpoint) : STATUS_OK;
    json_t *state = json_pack("{s:i,s:I}", "progress", 1, LU_STATE_KEY,
                              (json_int_t)lu->session.model->analysis.tables_hash);
    system_note_scales(&lu->system, state);
    int status = lu_save(&lu->session, checkpoint_dir(run->checkpoint), state);
    if (status) {
        json_decref(state);
        return status;
    }
    lu->checkpointed = true;
    return checkpoint_save(run->checkpoint, state, NULL, 0);
}

static int restore(struct lu_job *lu, const json_t *state, struct run *run)
{
    struct lu_session *session = &lu->session;
    const struct analysis *analysis = &session->model->analysis;
    const char *folder = checkpoint_dir(run->checkpoint);
    /* Version 1 ordered in another way, but MUMPS has kept that, and the matching is the same. */
    if (lu_saved_structure(state) != STRUCTURE_AUTO &&
        (uint64_t)json_integer_at(state, LU_STATE_KEY) != analysis->tables_hash)
        return fail(STATUS_INPUT, "it was made with another ordering");
    TRY(system_check_scales(&lu->system, state));
    if (lu_saved_heap_bytes(state) > session->heap_bytes)
        return fail(STATUS_NO_FIT, "MUMPS saved its factors with more memory than it has now");
    TRY(lu_verify_saved(session, folder, state));
    return lu_restore(session, folder, state);
}

static bool resume(struct lu_job *lu, struct run *run)
{
    const json_t *state = checkpoint_state(run->checkpoint);
    lu->checkpointed = state && !restore(lu, state, run);
    if (state && !lu->checkpointed) {
        checkpoint_discard(run->checkpoint, failure_message());
        failure_clear();
    }
    return lu->checkpointed;
}

static int factor_alone(struct lu_job *lu, enum lu_setting setting, struct run *run)
{
    struct lu_session *session = &lu->session;
    meter_phase("load");
    TRY(take_reading(lu, run->arena));
    const json_t *state = checkpoint_state(run->checkpoint);
    TRY(system_load(&lu->system, lu->job,
                    (int)max64(scaling_noted_level(state), SCALING_EQUILIBRATED), state));
    TRY(take_factoring(lu, run->arena));
    meter_phase("factor");
    if (resume(lu, run))
        return STATUS_OK;
    session->structure = lu->system.structure;
    session->mirror_bytes = lu_choices(lu->fit)->mirror_bytes;
    TRY(lu_factor_within(session, setting, run));
    double seconds =
        2 * factor_bytes(&session->model->analysis) / (double)lu_choices(lu->fit)->write_rate;
    if (!session->outcome.null_pivots && checkpoint_due(run->checkpoint, seconds))
        TRY(save_checkpoint(lu, run));
    return STATUS_OK;
}

static int factor_together(struct lu_job *lu, struct run *run)
{
    meter_phase("load");
    TRY(take_parallel(lu, run->ranks, run->arena));
    TRY(system_load(&lu->system, lu->job, SCALING_EQUILIBRATED, NULL));
    meter_phase("factor");
    lu->session.structure = lu->system.structure;
    TRY(parallel_factor(&lu->session));
    if (!lu_lacks_pivoting(&lu->session))
        return STATUS_OK;
    lu->session.structure = STRUCTURE_SYMMETRIC;
    return parallel_factor(&lu->session);
}

static int solve(struct lu_job *lu, struct run *run)
{
    struct lu_session *session = &lu->session;
    json_object_set_new(run->result, "method",
                        json_sprintf("%s %s", lu_structure_name(session->structure),
                                     session->parallel.module ? "on several nodes"
                                                              : lu_setting_name(session->setting)));
    json_object_set_new(run->result, "delayed_pivots",
                        json_integer(session->outcome.delayed_pivots));
    int status = solver_run_job(&lu->solver, lu_factorization(session), run);
    if (status == STATUS_MUST_STOP)
        return save_checkpoint(lu, run);
    return status ? status : kept_save(&lu->solver);
}

/* A complex matrix may be declared for being Hermitian, of which MUMPS makes no use. */
static void check_declaration(const struct lu_job *lu)
{
    enum structure declared = lu->job->spec->params.structure, found = lu->session.structure;
    if (found < declared && is_symmetric(declared) && !element_is_complex(lu->job->type))
        job_warning("A is not %s, as params.structure says; factored by %s instead",
                    is_symmetric(found) ? "positive definite" : "symmetric",
                    lu_structure_name(found));
}

static int solve_alone(struct lu_job *lu, enum lu_setting setting, struct run *run)
{
    struct lu_session *session = &lu->session;
    TRY(factor_alone(lu, setting, run));
    check_declaration(lu);
    for (;;) {
        int status = solve(lu, run);
        if (status == STATUS_RESCALED) {
            lu->system.summary.finished = false;
        } else if (status == STATUS_UNSTABLE && is_symmetric(session->structure)) {
            warning("%s failed (its pivots grew or vanished); solving by LU instead",
                    lu_structure_name(session->structure));
            session->structure = STRUCTURE_GENERAL;
        } else {
            return status;
        }
        lu_session_close(session);
        session->mirror_bytes = 0;
        checkpoint_discard(run->checkpoint, NULL);
        lu->checkpointed = false;
        lu->solver.condition = (struct condition){0};
        bool fits = lu_heap_bytes(&session->model->analysis, session->structure, LU_IN_CORE,
                                  session->rhs.cols) <= session->heap_bytes;
        TRY(lu_factor_within(session, fits ? LU_IN_CORE : LU_OUT_OF_CORE, run));
    }
}

static bool fit_qr(const struct job *job, struct budget *budget, uint64_t bytes, struct fit *fit)
{
    budget->host_bytes = bytes;
    sparse_qr.fit(job, budget, fit);
    return job_fits(job, fit, budget);
}

/* Inside the plan if it can be, and else inside the allocation. */
static int run_as_qr(struct job *job, const struct fit *lu_fit, uint64_t planned, struct run *run)
{
    uint64_t allowed = max64(lu_choices(lu_fit)->allowed_bytes, planned);
    struct analysis_room room = {run->scratch_dir, planned, lu_fit->cpus, NULL};
    struct budget budget = {lu_fit->cpus, .nodes = 1,
                            .rates.scratch_write_bytes = (double)lu_choices(lu_fit)->write_rate};
    struct fit fit;
    int status = analysis_compute(job->model, job, JOB_QR, &room);
    if (status == STATUS_NO_FIT || (!status && !fit_qr(job, &budget, planned, &fit))) {
        failure_clear();
        room.host_bytes = allowed;
        TRY(analysis_compute(job->model, job, JOB_QR, &room));
        fit_qr(job, &budget, 0, &fit);
        uint64_t least = job_needs(job, &fit).host_bytes;
        struct size_text more = size_text(max64(least - planned, 1));
        if (least > allowed)
            return fail(STATUS_NO_FIT,
                        "LU cannot solve this matrix in its memory, and QR needs %s more; "
                        "set job: qr to plan for that",
                        more.text);
        warning("QR takes up to %s more than was planned for LU; job: qr would plan for it",
                more.text);
        run->arena->host_limit = allowed;
        status = STATUS_OK;
    }
    TRY(status);
    json_object_set_new(run->result, "method", json_string("QR"));
    return sparse_qr.run(job, &fit, run);
}

static int recover_by_qr(const struct job *job, const struct fit *fit, struct run *run)
{
    struct sparse_model model = {.method = &sparse_qr};
    struct job as_qr = *job;
    as_qr.model = &model;
    arena_release(run->arena);
    uint64_t held = job_analysis(job)->tables_bytes;
    int status = run_as_qr(&as_qr, fit, job_needs(job, fit).host_bytes - held, run);
    free(model.tables);
    return status;
}

static bool calls_for_qr(int status, const struct run *run)
{
    return status == STATUS_UNSTABLE || (status == STATUS_NO_FIT && !run->arena->status);
}

/* Returns STATUS_OK with `alone` set when parallel MUMPS gives up. */
static int solve_together(struct lu_job *lu, struct run *run, bool *alone)
{
    TRY(factor_together(lu, run));
    int error = lu->session.outcome.error;
    *alone = error;
    if (error && error != MUMPS_SINGULAR)
        job_warning(
            "parallel MUMPS failed (its error %d); factoring again on one node, out of core",
            error);
    if (!error)
        check_declaration(lu);
    int status = error ? STATUS_OK : solve(lu, run);
    /* Not after a failure: that would wait for the other ranks. */
    if (!status || calls_for_qr(status, run))
        parallel_end(&lu->session.parallel);
    if (status != STATUS_UNSTABLE || !is_symmetric(lu->session.structure))
        return status;
    /* One node has the steps between this and QR. */
    job_warning("%s on several nodes failed (its pivots grew or vanished); factoring again on one "
                "node, out of core",
                lu_structure_name(lu->session.structure));
    *alone = true;
    return STATUS_OK;
}

static int run_lu(const struct job *job, const struct fit *fit, struct run *run)
{
    struct lu_job lu = {job, .fit = fit};
    struct run own = *run;
    bool alone = !is_parallel(fit);
    /* A checkpoint would need every rank. */
    own.checkpoint = run->ranks ? NULL : run->checkpoint;
    if (run->ranks && checkpoint_state(run->checkpoint))
        checkpoint_discard(run->checkpoint, "sparse LU resumes only on one node");
    if (json_object_get(checkpoint_state(own.checkpoint), QR_STATE_KEY))
        return recover_by_qr(job, fit, run);
    analysis_layout(job, run->arena);
    int status = alone ? STATUS_OK : solve_together(&lu, &own, &alone);
    if (ranks_rank(run->ranks))
        return calls_for_qr(status, run) ? STATUS_OK : status;
    own.ranks = NULL;
    if (alone)
        status =
            solve_alone(&lu, is_parallel(fit) ? LU_OUT_OF_CORE : lu_choices(fit)->setting, &own);
    lu_session_close(&lu.session);
    if (!calls_for_qr(status, run))
        return status;
    warning("%s %s failed (%s); solving by QR instead", lu_structure_name(lu.session.structure),
            lu_setting_name(lu.session.setting),
            status == STATUS_UNSTABLE ? "its pivots grew or vanished" : failure_message());
    failure_clear();
    checkpoint_discard(own.checkpoint, NULL);
    return recover_by_qr(job, fit, &own);
}

const struct sparse_method sparse_lu = {fit_lu, layout, run_lu};
