/* LU and QR of a sparse matrix: checks the shapes, finds an analysis, and picks the method. */
#include "base/module.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/kind.h"
#include "jobs/linear/shapes.h"
#include "jobs/linear/sparse/inspect.h"
#include "jobs/linear/sparse/keep.h"

#include <stdlib.h>

/* A dense flop runs about this much faster, and no memory is lost once fill is that heavy. */
#define DENSE_ADVANTAGE 2.0
#define DENSE_SHARE 0.25
/* Where only the dense path fits, it is taken for up to this many times the flops. */
#define MOST_DENSE_WASTE 300.0

/* COLAMD and METIS count in 32 bits. */
static int check_limits(const struct job *job)
{
    enum { MOST_LINES = 1 << 27, MOST_ENTRIES = 1 << 29 };
    int64_t nnz = job->inputs->matrix.info.nnz;
    if (max64(job->rows, job->cols) > MOST_LINES || nnz > MOST_ENTRIES)
        return fail(
            STATUS_INPUT,
            "%s is %jd x %jd with %jd entries; a sparse factorization takes at most %d rows "
            "or columns and %d entries",
            job_matrix_name(job), (intmax_t)job->rows, (intmax_t)job->cols, (intmax_t)nnz,
            MOST_LINES, MOST_ENTRIES);
    return STATUS_OK;
}

static double dense_waste(const struct job *job, const struct analysis *analysis)
{
    double longer = (double)max64(job->rows, job->cols), side = (double)min64(job->rows, job->cols);
    double flops = job->spec->job == JOB_LU ? 2 * side / 3 : 2 * (longer - side / 3);
    flops *= side * side * (element_is_complex(job->type) ? 4 : 1);
    return flops / analysis_unsymmetric(*analysis).flops;
}

static void release(struct job *job)
{
    struct sparse_model *model = job->model;
    if (model) {
        job_release(&model->dense);
        free(model->tables);
        json_decref(model->kept);
    }
}

static int hand_over(struct job *job, const struct analysis_room *room)
{
    job_release(job);
    job->kind = &dense_job;
    return job->kind->prepare(job, room);
}

static int find_analysis(struct job *job, const struct analysis_room *room)
{
    struct sparse_model *model = job->model;
    if (analysis_load(model, job, room))
        return STATUS_OK;
    if (!room)
        return analysis_try(model, job);
    if (analysis_load_alike(model, job, true))
        return STATUS_OK;
    int status = analysis_compute(model, job, job->spec->job, room);
    if (status != STATUS_NO_FIT)
        return status;
    failure_clear();
    /* No plan can hold this, so the planner refuses the job and names a likely minimum. */
    if (analysis_survey(model, job, room->scratch_dir, room->host_bytes / 4 * 3))
        analysis_guess(model, job, 0);
    failure_clear();
    model->analysis.heap_peak_bytes =
        max64(model->analysis.heap_peak_bytes, room->host_bytes / 4 * 5);
    return STATUS_OK;
}

/* Rank 0 alone reads the matrix for it. An estimate has no tables. */
static int agree_on_analysis(struct job *job, const struct analysis_room *room)
{
    struct sparse_model *model = job->model;
    struct ranks *ranks = room ? room->ranks : NULL;
    if (!ranks_rank(ranks))
        TRY(find_analysis(job, room));
    TRY(ranks_broadcast(ranks, &model->origin, sizeof model->origin, 0));
    TRY(ranks_broadcast(ranks, &model->analysis, sizeof model->analysis, 0));
    if (model->origin == ANALYSIS_ESTIMATED)
        return STATUS_OK;
    if (ranks_rank(ranks) && !(model->tables = malloc(model->analysis.tables_bytes)))
        return fail_errno(STATUS_SYSTEM, "cannot hold the sparse analysis");
    return ranks_broadcast(ranks, model->tables, model->analysis.tables_bytes, 0);
}

static int prepare(struct job *job, const struct analysis_room *room)
{
    const struct spec *spec = job->spec;
    struct sparse_model *model = job->model = calloc(1, sizeof *model);
    if (!model)
        return fail_errno(STATUS_SYSTEM, "cannot prepare the job");
    if (spec->factors) {
        model->method = &sparse_reuse;
        return keep_read_model(job);
    }
    model->is_running = room;
    TRY(job_check_shapes(job));
    /* A sampled row count is rough, and for LU the columns tell it. */
    if (spec->job == JOB_LU)
        job->rows = job->cols;
    bool may_be_dense = spec->params.method == METHOD_AUTO;
    double entries = (double)job->rows * (double)job->cols;
    if (may_be_dense && (double)job->inputs->matrix.info.nnz > DENSE_SHARE * entries)
        return hand_over(job, room);
    TRY(check_limits(job));
    TRY(agree_on_analysis(job, room));
    job->rows = model->analysis.rows;
    job->cols = model->analysis.cols;
    job->estimated = model->origin == ANALYSIS_ESTIMATED;
    if (may_be_dense && dense_waste(job, &model->analysis) < DENSE_ADVANTAGE)
        return hand_over(job, room);
    model->method = spec->job == JOB_LU ? &sparse_lu : &sparse_qr;
    if (spec->job == JOB_LU && !job_keeps_factors(job) && module_is_installed(MUMPS_MODULE))
        job->max_nodes = MAX_NODES;
    job->max_gpus = spec->job == JOB_QR;
    if (!may_be_dense || dense_waste(job, &model->analysis) > MOST_DENSE_WASTE)
        return STATUS_OK;
    model->dense = *job;
    model->dense.kind = &dense_job;
    model->dense.model = NULL;
    return dense_job.prepare(&model->dense, room);
}

static const struct sparse_model *model_of(const struct job *job)
{
    return job->model;
}

/* The sparse methods have no variants. A dense fit's are negative here, and this turns them. */
static struct fit other_variant(struct fit fit)
{
    fit.variant = ~fit.variant;
    return fit;
}

static void layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    const struct sparse_model *model = model_of(job);
    struct fit dense = other_variant(*fit);
    if (fit->variant >= 0) {
        model->method->layout(job, fit, arena);
        return;
    }
    arena_note(arena, IN_HOST, "sparse ordering", model->analysis.tables_bytes, true);
    dense_job.layout(&model->dense, &dense, arena);
}

/* Dense factors go out of core in much less memory than the largest front. */
static void fit_sparse(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct sparse_model *model = model_of(job);
    model->method->fit(job, budget, fit);
    if (!model->dense.kind || job_fits(job, fit, budget))
        return;
    struct budget rest = *budget;
    struct fit dense;
    rest.host_bytes = max64(0, budget->host_bytes - model->analysis.tables_bytes - 4 * KIB);
    dense_job.fit(&model->dense, &rest, &dense);
    dense = other_variant(dense);
    if (job_needs(job, &dense).host_bytes < job_needs(job, fit).host_bytes)
        *fit = dense;
}

/* Under another cap, an earlier run may have taken the other path. */
static void drop_other_checkpoint(const struct fit *fit, struct run *run)
{
    const json_t *state = checkpoint_state(run->checkpoint);
    bool is_sparse = json_object_get(state, QR_STATE_KEY) || json_object_get(state, LU_STATE_KEY);
    if (state && is_sparse == (fit->variant < 0))
        checkpoint_discard(run->checkpoint, is_sparse ? "the sparse factors no longer fit"
                                                      : "the sparse factors now fit");
}

static int run_sparse(const struct job *job, const struct fit *fit, struct run *run)
{
    const struct sparse_model *model = model_of(job);
    struct fit dense = other_variant(*fit);
    if (model->dense.kind)
        drop_other_checkpoint(fit, run);
    if (fit->variant < 0)
        return dense_job.run(&model->dense, &dense, run);
    return model->method->run(job, fit, run);
}

static void describe(const struct job *job, const struct fit *fit, json_t *details)
{
    (void)fit;
    analysis_describe(job->model, details);
}

static int save_analysis(const struct job *job, bool *saved)
{
    char path[PATH_MAX];
    if (model_of(job)->origin != ANALYSIS_COMPUTED)
        return STATUS_OK;
    TRY(analysis_save(job->model, job, path));
    *saved = true;
    return STATUS_OK;
}

const struct job_kind sparse_job = {prepare,
                                    fit_sparse,
                                    layout,
                                    run_sparse,
                                    describe,
                                    release,
                                    .cuda_overhead = linear_cuda_overhead,
                                    .result_bytes = linear_result_bytes,
                                    .save_analysis = save_analysis};

static int inspect(struct job *job, const struct analysis_room *room, bool save, json_t *facts)
{
    char path[PATH_MAX];
    TRY(job_check_shapes(job));
    TRY(check_limits(job));
    TRY(analysis_compute(job->model, job, job->spec->job, room));
    analysis_describe(job->model, facts);
    if (!save)
        return STATUS_OK;
    TRY(analysis_save(job->model, job, path));
    json_object_set_new(facts, "analysis_saved_in", json_string(path));
    return STATUS_OK;
}

int sparse_inspect(const struct spec *spec, const struct inputs *inputs,
                   const struct analysis_room *room, bool save, json_t *facts)
{
    struct sparse_model model = {0};
    struct job job = job_of(spec, inputs);
    job.model = &model;
    int status = inspect(&job, room, save, facts);
    free(model.tables);
    return status;
}
