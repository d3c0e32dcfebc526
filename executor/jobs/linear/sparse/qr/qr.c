/* Sparse QR as a job: read, factor, judge the rank, solve, and keep. */
#include "jobs/linear/sparse/qr/qr.h"

#include "backend/blas_memory.h"
#include "base/meter.h"
#include "base/status.h"
#include "jobs/linear/kept/kept.h"
#include "jobs/linear/solver/verdict.h"
#include "jobs/linear/sparse/qr/dependent.h"
#include "jobs/linear/sparse/qr/stretch.h"
#include "jobs/linear/sparse/qr/traversal.h"

#include <complex.h>
#include <string.h>

struct qr_job {
    struct qr_factors factors;
    const struct job *job;
    const struct sparse_model *model;
    struct system system;
    struct traversal traversal;
    struct csr unstretched;
    struct view rhs;
    void *read_buffer;
    struct solver solver;
    struct dependence *dependence;
};

bool qr_stores_reflectors(const struct job *job)
{
    return job_keeps_factors(job) || job->rows < job->cols || solve_rounds(job) > 1;
}

static void note_blas(struct arena *arena, const struct analysis *analysis, const struct fit *fit)
{
    struct front_room room = analysis->qr.room;
    int threads = qr_threads(analysis, fit->cpus);
    blas_note_memory(arena, (struct blas_calls){analysis->type, room.rows,
                                                max64(update_cols(room.cols + MAX_BLOCK, threads),
                                                      room_width(room)),
                                                room.rows, threads, true});
}

static int take_reading(struct qr_job *qr, struct arena *arena)
{
    analysis_layout(qr->job, arena);
    arena_phase(arena, "load");
    arena_note(arena, IN_HOST, "dependent columns", dependence_bytes(qr->job), true);
    return system_take(&qr->system, qr->job, true, arena);
}

static int take_factoring(struct qr_job *qr, const struct fit *fit, struct arena *arena)
{
    const struct job *job = qr->job;
    const struct analysis *analysis = &qr->model->analysis;
    const struct qr_sizes *sizes = &analysis->qr;

    arena_phase(arena, "factor");
    note_blas(arena, analysis, fit);

    qr->factors.system = &qr->system;
    qr_keep_factors(&qr->factors, arena, analysis, qr_stores_reflectors(job),
                    qr_choices(fit)->factors_on_disk, solve_block(job));
    qr_keep_mirrors(&qr->factors, arena, qr_choices(fit)->mirror_bytes);
    traversal_take(&qr->traversal, &qr->factors, fit, job_keeps_factors(job), arena);
    qr->unstretched = qr->traversal.shared.matrix =
        csr_take(arena, "scaled matrix", job->type, sizes->rows, sizes->cols, sizes->nnz, 0, false);
    if (job->spec->params.has_rcond)
        qr->factors.pivots = arena_take(arena, IN_HOST, "pivots", sizes->cols * sizeof(double));
    if (sizes->dense_rows)
        qr->unstretched =
            csr_take(arena, "matrix before stretching", job->type, max64(job->rows, job->cols),
                     min64(job->rows, job->cols), analysis->nnz, 0, false);
    qr->rhs = arena_take_view(arena, IN_HOST, "right-hand sides", double_of(job->type), job->rows,
                              qr->traversal.shared.carried.cols);
    qr->read_buffer =
        arena_take(arena, IN_HOST, "read buffer", qr->rhs.cols ? SOURCE_BUFFER_BYTES : 0);
    return arena->status;
}

static int take_solving(struct qr_job *qr, struct arena *arena)
{
    arena_phase(arena, "solve");
    qr_take_solving(&qr->factors, arena);
    system_take_solver(&qr->system, &qr->solver, qr->job, NULL, arena);
    return arena->status;
}

static void layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    struct qr_job qr = {.job = job, job->model};
    take_reading(&qr, arena);
    take_factoring(&qr, fit, arena);
    take_solving(&qr, arena);
}

static void form_matrix(struct qr_job *qr)
{
    const struct csr *given = &qr->system.matrix;
    struct csr *tall = &qr->unstretched, *matrix = &qr->traversal.shared.matrix;
    bool wide = given->rows < given->cols;
    if (wide) {
        csr_adjoint(tall, given);
    } else {
        memcpy(tall->starts, given->starts, (given->rows + 1) * sizeof *given->starts);
        memcpy(tall->columns, given->columns, given->nnz * sizeof *given->columns);
        view_copy(csr_values(tall), csr_values(given));
    }
    const double *row_scales = wide ? qr->system.scaling.col_scales : qr->system.scaling.row_scales;
    const double *col_scales = qr_col_scales(&qr->factors);
    for (int64_t row = 0; row < tall->rows; row++)
        for (int64_t entry = tall->starts[row]; entry < tall->starts[row + 1]; entry++)
            view_set(csr_values(tall), entry, 0,
                     view_get(csr_values(tall), entry, 0) * row_scales[row] *
                         col_scales[tall->columns[entry]]);
    if (qr->model->analysis.qr.dense_rows)
        stretch(matrix, tall, &qr->factors.tables, qr->model->analysis.qr.dense_rows);
    for (int64_t entry = 0; entry < matrix->nnz; entry++)
        matrix->columns[entry] = qr->factors.tables.places[matrix->columns[entry]];
}

/* The last of A's own columns up to that place, which a link of a stretched row stands for. */
static int64_t column_at(const struct qr_job *qr, int64_t place)
{
    const int32_t *places = qr->factors.tables.places;
    int64_t weakest = 0;
    for (int64_t col = 1; col < qr_own_cols(&qr->factors); col++)
        if (places[col] <= place && (places[weakest] > place || places[col] > places[weakest]))
            weakest = col;
    return weakest;
}

static int factor(struct qr_job *qr, const struct fit *fit, int level, struct run *run)
{
    const struct analysis *analysis = &qr->model->analysis;
    struct traversal *traversal = &qr->traversal;
    qr->factors.tables = qr_tables_in(qr->model->tables, &analysis->qr);
    qr->factors.analysis = analysis;
    qr->factors.cpu = run->cpu;
    if (analysis->qr.dependent_column)
        return verdict_singular(
            qr->job,
            (struct condition){.weakest = column_at(qr, analysis->qr.dependent_column - 1)},
            run->result);
    meter_phase("load");
    TRY(take_reading(qr, run->arena));
    TRY(system_load(&qr->system, qr->job, level, checkpoint_state(run->checkpoint)));
    if (qr->dependence->norms) {
        dependence_apply(qr->dependence, qr->job, &qr->system.matrix);
        TRY(scaler_run(&qr->system.scaler, level));
    }
    TRY(take_factoring(qr, fit, run->arena));
    traversal->run = run;
    traversal->workspace.gpu.device = fit->gpus ? run->devices[0] : NULL;

    form_matrix(qr);

    meter_phase("factor");
    TRY(qr_checkpoint_resume(traversal));
    if (qr->rhs.cols && !traversal->next_front) {
        TRY(source_read_block(qr->job->inputs->target.source, 0, 0, qr->rhs, false,
                              qr->read_buffer));
        scaling_apply_to_rhs(&qr->system.scaling, qr->rhs, (double[MAX_BLOCK]){0});
        qr_move_by_rows(&qr->factors, PLAIN, qr->rhs);
    }
    TRY(traversal_run(traversal));
    qr->factors.weakest = column_at(qr, traversal->workspace.weakest.place);
    if (qr->dependence->is_known)
        return STATUS_OK;
    dependence_find(qr->dependence, qr->job, qr->factors.pivots, qr->factors.tables.places,
                    qr_col_scales(&qr->factors), run->result);
    return STATUS_RESCALED;
}

/* The factors' context is the job, which starts with them. */
static int save(void *context, const char *folder, json_t *layout)
{
    struct qr_job *qr = context;
    TRY(keep_system(qr->model, &qr->system, folder, layout));
    return qr_checkpoint_publish(&qr->traversal, folder, json_object_get(layout, "files"));
}

/* Each row of R stays in the row of M that its front lists for it. */
static struct determinant determinant_of(struct qr_job *qr, int32_t *rows)
{
    const struct qr_sizes *sizes = &qr->model->analysis.qr;
    const struct qr_tables *tables = &qr->factors.tables;
    const struct front_workspace *workspace = &qr->traversal.workspace;
    if (qr->job->rows != qr->job->cols || sizes->dense_rows)
        return (struct determinant){0};
    for (const struct front *front = tables->fronts; front < tables->fronts + sizes->fronts;
         front++)
        for (int64_t at = 0; at < front->pivots; at++)
            rows[tables->columns[front->columns_at + at]] =
                tables->rows[front->rows_at + at] & INDEX_BITS;
    bool flips =
        permutation_is_odd(rows, sizes->cols) != permutation_is_odd(tables->places, sizes->cols);
    return (struct determinant){workspace->log_abs_det,
                                .sign = cexp(I * (workspace->det_angle + (flips ? M_PI : 0)))};
}

static int solve(struct qr_job *qr, struct run *run)
{
    TRY(take_solving(qr, run->arena));
    struct factorization factors = qr_factorization(&qr->factors);
    factors.save = save;
    factors.determinant = determinant_of(qr, qr->solver.x.data);
    qr->solver.regression.dropped = qr->dependence->dropped;
    qr->solver.regression.rank -= qr->dependence->count;
    int status = solver_run_job(&qr->solver, factors, run);
    if (status == STATUS_MUST_STOP)
        return qr_checkpoint_save(&qr->traversal);
    return status ? status : kept_save(&qr->solver);
}

static int factor_and_solve(const struct job *job, const struct fit *fit,
                            struct dependence *dependence, struct run *run)
{
    int level =
        (int)max64(scaling_noted_level(checkpoint_state(run->checkpoint)), SCALING_EQUILIBRATED);
    /* Our own threads share out the work, each with a BLAS call of its own. */
    run->cpu->ops->set_threads(run->cpu, 1);
    for (;;) {
        struct qr_job qr = {.job = job, job->model, .dependence = dependence};
        int status = factor(&qr, fit, level, run);
        if (status && fit->gpus)
            run->devices[0]->ops->finish(run->devices[0]);
        traversal_close(&qr.traversal);
        if (!status)
            status = solve(&qr, run);
        qr_close(&qr.factors);
        if (status != STATUS_RESCALED)
            return status;
        level = qr.system.scaling.level;
        checkpoint_discard(run->checkpoint, NULL);
        arena_release(run->arena);
    }
}

static int run_qr(const struct job *job, const struct fit *fit, struct run *run)
{
    struct dependence dependence;
    TRY(dependence_open(&dependence, job));
    if (!dependence.is_known && checkpoint_state(run->checkpoint))
        checkpoint_discard(run->checkpoint, "a checkpoint does not list the dependent columns");
    int status = factor_and_solve(job, fit, &dependence, run);
    dependence_close(&dependence);
    return status;
}

const struct sparse_method sparse_qr = {qr_fit, layout, run_qr};
