/* Dense LU and QR as a kind of job. */
#include "base/json.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/stages.h"
#include "jobs/linear/dense/symmetry.h"
#include "jobs/linear/kept/kept.h"
#include "jobs/linear/kind.h"
#include "jobs/linear/shapes.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

static const struct dense_method *const METHODS[] = {&slabs_method, &tsqr_method, &scalapack_method,
                                                     &columns_method, NULL};

static int adopt_kept(struct job *job, struct dense_model *model)
{
    struct factors_info info;
    TRY(kept_adopt(job, &info, &model->kept));
    const char *name = json_string_value(json_object_get(model->kept, "factorization"));
    const struct panel_method *method = panel_method_named(name ? name : job_name_text(info.job));
    json_int_t width = json_integer_at(model->kept, "width");
    if (!method || width < 1 || width > MAX_PANEL_WIDTH)
        return fail(STATUS_INPUT, "%s: its manifest describes no dense factors",
                    job->spec->factors);
    model->shape = shape_cut(method, info.type, info.rows, info.cols, width);
    return STATUS_OK;
}

/* cuBLAS and cuSOLVER load their kernels at first use. */
static const double KERNEL_LOAD_SECONDS = 0.15;

static int prepare(struct job *job, const struct analysis_room *room)
{
    const struct spec *spec = job->spec;
    if (spec->params.has_rcond && wide_applies(job)) {
        job->kind = &wide_job;
        return job->kind->prepare(job, room);
    }
    if (spec->params.has_rcond && job->cols + rhs_count(job) > TSQR_MOST_WIDTH)
        return fail(STATUS_INPUT,
                    "%s is %jd x %jd, and params.rcond takes a dense matrix whose triangle, with "
                    "the targets, has up to %d columns",
                    job_matrix_name(job), (intmax_t)job->rows, (intmax_t)job->cols,
                    TSQR_MOST_WIDTH);
    struct dense_model *model = job->model = calloc(1, sizeof *model);
    if (!model)
        return fail_errno(STATUS_SYSTEM, "cannot plan the job");
    TRY(spec->factors ? adopt_kept(job, model) : job_check_shapes(job));
    if (!spec->factors) {
        /* A sampled row count is rough, and for LU the columns tell it. */
        if (spec->job == JOB_LU)
            job->rows = job->cols;
        /* Kept factors have one precision, and only a square residual pins the solution down. */
        model->mixed =
            spec->precision == PRECISION_MIXED && !job_keeps_factors(job) && job->rows == job->cols;
        enum element type =
            model->mixed ? element_of(element_is_complex(job->type), false) : job->type;
        model->shape = dense_shape_for(job,
                                       dense_is_declared_hermitian(job)
                                           ? &panel_cholesky
                                           : panel_method_named(job_name_text(spec->job)),
                                       type);
    }
    if (model->shape.rows > MOST_ROWS && !tsqr_method.applies(job, NULL))
        return fail(STATUS_INPUT, "%s is %jd x %jd, past the limit of %jd rows or columns",
                    job_matrix_name(job), (intmax_t)job->rows, (intmax_t)job->cols,
                    (intmax_t)MOST_ROWS);
    job->max_gpus = spec->factors ? 1 : MAX_DEVICES;
    job->max_nodes = spec->factors ? 1 : (int)min64(job->rows, INT_MAX);
    return STATUS_OK;
}

static void layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    stages_layout(METHODS[fit->variant], job, fit, arena);
}

/* How far a fit is past the budget. The card's share comes first, so that the least host memory
 * is that of a method which fits the card. */
static double excess(const struct job *job, const struct fit *fit, const struct budget *budget)
{
    struct budget needs = job_needs(job, fit);
    return fmax(0, (double)needs.host_bytes - (double)budget->host_bytes) +
           fmax(0, (double)needs.device_bytes - (double)budget->device_bytes) * 1e6;
}

static void fit_job(const struct job *job, const struct budget *budget, struct fit *fit)
{
    double least = INFINITY;
    for (size_t index = 0; METHODS[index]; index++) {
        if (!METHODS[index]->applies(job, budget) ||
            (METHODS[index] != &tsqr_method && tsqr_is_needed(job)))
            continue;
        struct fit trial = {budget->cpus, budget->gpus, (int)max64(budget->nodes, 1),
                            .variant = (int)index};
        METHODS[index]->fit(job, budget, &trial);
        double over = excess(job, &trial, budget);
        /* Where it fits, ScaLAPACK is taken: it knows the network better than the cost model. */
        bool preferred = METHODS[index] == &scalapack_method && over == 0;
        /* TSQR wins a near tie, so that a job which resumes in more memory keeps its method. */
        double seconds = METHODS[index] == &tsqr_method ? 0.8 * trial.seconds - 0.5 : trial.seconds;
        if (preferred || over < least || (over == least && seconds < fit->seconds)) {
            *fit = trial;
            least = over;
        }
    }
    fit->seconds += budget->gpus ? KERNEL_LOAD_SECONDS : 0;
}

static int run_job(const struct job *job, const struct fit *fit, struct run *run)
{
    const struct dense_model *model = model_of(job);
    if (job->spec->precision == PRECISION_MIXED && !model->mixed && !job->spec->factors)
        job_warning("factoring in double: precision: mixed does not serve %s",
                    job_keeps_factors(job) ? "kept factors" : "a matrix that is not square");
    return job->spec->factors ? kept_run(&dense_kept, job, fit, model->kept, run)
                              : stages_run(METHODS[fit->variant], job, fit, run);
}

static void release(struct job *job)
{
    if (job->model)
        json_decref(model_of(job)->kept);
}

const struct job_kind dense_job = {.prepare = prepare,
                                   .fit = fit_job,
                                   .layout = layout,
                                   .run = run_job,
                                   .release = release,
                                   .cuda_overhead = linear_cuda_overhead,
                                   .result_bytes = linear_result_bytes};
