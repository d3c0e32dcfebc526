/* The cost model: passes, times the time of one. */
#include "base/sizes.h"
#include "jobs/multilogreg/fit.h"
#include "jobs/multilogreg/optimizer/solver.h"

#include <math.h>
#include <stdio.h>

/* What each step costs, in flops of a large gemm on the same device. */
#define SPARSE_FLOP 7.0
#define DENSE_FLOP 1.3
#define EXPONENTIAL 100.0
#define ROW_OVERHEAD 1000.0
#define DRAWN_LABEL_FLOP 1.5
#define DRAWN_LABEL_EXPONENTIAL 30.0
/* A GPU's sparse kernels move each line of the model through shared memory, at about this many
 * times the speed of its main memory. */
#define SHARED_MEMORY_SPEEDUP 4.0
/* Starting and draining the kernels of one block. */
#define SPARSE_BLOCK_SECONDS 1e-4
#define DENSE_BLOCK_SECONDS 3e-5
#define ALL_REDUCE_SECONDS 2e-4
/* The passes of a fit that starts from the last one's answer, against those of the first. */
#define WARM_FIT 0.9
/* The Hessians that Newton's method is assumed to factor, and their cost in flops of a gemm. */
#define NEWTON_ITERATIONS 4
#define HESSIAN_FLOP 2.0

/* How many passes a problem needs is known only afterwards: these suit a well-posed one. */
double cost_expected_passes(const struct job *job)
{
    const struct spec_params *params = &job->spec->params;
    if (job->spec->coefficients.present)
        return 1;
    double digits = -log10(fmax(params->tol, element_epsilon(job->type)));
    double fits = 1 + WARM_FIT * (params->reg_count - 1);
    double held_out = params->validation > 0 ? params->reg_count : 0;
    if (params->solver != SOLVER_TRON)
        return 2 + held_out +
               1.05 * fmin((double)params->moi * params->reg_count, 12 * digits * fits);
    double inner = params->mii ? fmin((double)params->mii, 30) : 30;
    return 1 + held_out +
           fmin((double)params->moi * params->reg_count * (1 + inner), 100 * digits * fits);
}

static double pass_flops(const struct job *job, const struct shape *shape)
{
    double products = job->spec->coefficients.present           ? 1
                      : job->spec->params.solver == SOLVER_TRON ? 2.8
                                                                : 2;
    return 2 * products * (double)shape->nnz * (double)shape->stride;
}

static double cpu_pass_seconds(const struct job *job, const struct rates *rates,
                               const struct fit *fit)
{
    struct shape shape = blocking_share(job, fit);
    double threads = (double)blocking(fit)->threads;
    double size = (double)element_size(shape.type), rows = (double)shape.rows;
    double flops = pass_flops(job, &shape) * (shape.sparse ? SPARSE_FLOP : DENSE_FLOP) +
                   rows * (double)shape.stride * EXPONENTIAL;
    /* A model too large for the caches is fetched from memory, a line for each entry. */
    double line = fmax(64, (double)shape.stride * size);
    bool cached = !shape.sparse || (double)shape_weight_count(&shape) * size < 8 * MIB;
    double bytes = (double)shape.nnz * (size + (cached ? 0 : 2 * line));
    return (flops * size / 8 + rows * ROW_OVERHEAD) / (threads * rates->core_flops) +
           bytes / fmin(threads * rates->core_memory_bytes, rates->node_memory_bytes);
}

static double gpu_pass_seconds(const struct job *job, const struct rates *rates,
                               const struct fit *fit)
{
    struct shape shape = blocking_share(job, fit);
    double size = (double)element_size(shape.type), flops = pass_flops(job, &shape);
    double scores = (double)shape.rows * fmax((double)shape.stride * size, 256);
    double products =
        shape.sparse
            ? flops / 2 * size / (SHARED_MEMORY_SPEEDUP * rates->gpu_memory_bytes)
            : fmax(DENSE_FLOP * flops / (size == 8 ? rates->gpu_flops : rates->gpu_single_flops),
                   2 * (double)shape.nnz * size / rates->gpu_memory_bytes);
    double blocks = (double)divide_up(shape.rows, blocking_tile_rows(&shape, fit));
    return (products + 3 * scores / rates->gpu_memory_bytes +
            blocks * (shape.sparse ? SPARSE_BLOCK_SECONDS : DENSE_BLOCK_SECONDS)) /
           fit->gpus;
}

/* The solver's own work on vectors of the model's size, and adding up the gradients. */
static double model_seconds(const struct job *job, const struct rates *rates, const struct fit *fit)
{
    struct shape shape = blocking_share(job, fit);
    double sweeps = 4.0 * solver_vector_count(&shape, &job->spec->params) +
                    2.0 * (double)(fit->gpus ? fit->gpus : blocking(fit)->threads);
    double bytes = sizeof(double) * (double)shape_weight_count(&shape);
    return sweeps * bytes / fmin(fit->cpus * rates->core_memory_bytes, rates->node_memory_bytes) +
           (fit->nodes > 1 ? ALL_REDUCE_SECONDS + 2 * bytes / rates->network_bytes : 0);
}

/* Whether Newton's method will be needed is known only afterwards. This allows for a few of its
 * iterations on a sample, or for the one factor of X^T X. */
static double hessian_seconds(const struct job *job, const struct rates *rates)
{
    const struct spec_params *params = &job->spec->params;
    struct shape shape = shape_of(job);
    double order = (double)hessian_order(&shape, params);
    if (order == 0 || params->moi <= ITERATIONS_BEFORE_NEWTON)
        return 0;
    double rows =
        (double)shape.rows / (double)hessian_sample_within(&shape, params, CHEAP_HESSIAN_FLOPS);
    double flops = rows * hessian_row_flops(&shape, params) + order * order * order;
    double factors = hessian_is_whole(&shape, params) ? NEWTON_ITERATIONS : 1;
    return params->reg_count * factors * HESSIAN_FLOP * flops / rates->core_flops;
}

struct reading_cost {
    double cpu_seconds, disk_seconds;
};

static struct reading_cost reading_cost(const struct job *job, const struct rates *rates, int nodes,
                                        bool labels)
{
    const struct matrix_info *matrix = &job->inputs->matrix.info;
    const struct matrix_info *info = labels ? &job->inputs->target.info : matrix;
    double rate = matrix->parse_bytes ? rates->scratch_read_bytes : rates->input_read_bytes;
    struct reading_cost cost = {info->read_cpu_seconds, (double)info->read_bytes / rate};
    if (labels && info->generated) {
        double flops = (2 * (double)matrix->nnz + DRAWN_LABEL_EXPONENTIAL * (double)matrix->rows) *
                       (double)round_up(info->classes, 16);
        cost.cpu_seconds = matrix->read_cpu_seconds + DRAWN_LABEL_FLOP * flops / rates->core_flops;
    }
    return (struct reading_cost){cost.cpu_seconds / nodes, cost.disk_seconds / nodes};
}

static void describe_method(const struct job *job, struct fit *fit, double streamed)
{
    struct shape shape = blocking_share(job, fit);
    int length = snprintf(fit->method, sizeof fit->method, "%s on %s rows, %jd at a time",
                          job->spec->coefficients.present           ? "prediction"
                          : job->spec->params.solver == SOLVER_TRON ? "trust-region Newton-CG"
                                                                    : "preconditioned L-BFGS",
                          shape.sparse ? "sparse" : "dense", (intmax_t)blocking(fit)->block_rows);
    if (job->spec->coefficients.present)
        return;
    if (streamed > 0)
        snprintf(fit->method + length, sizeof fit->method - length,
                 "; %.0f%% of X is %s again in each pass", ceil(100 * streamed),
                 job->inputs->matrix.info.generated ? "generated" : "read");
    else
        snprintf(fit->method + length, sizeof fit->method - length, "; X stays %s",
                 blocking(fit)->host_bytes ? "in memory" : "on the GPU");
}

void cost_estimate(const struct job *job, const struct rates *rates, struct fit *fit)
{
    struct shape shape = blocking_share(job, fit);
    double threads = (double)blocking(fit)->threads, passes = cost_expected_passes(job);
    double whole = (double)blocking_whole_bytes(&shape, fit, 1);
    double copied = fmax(0, 1 - (double)blocking(fit)->device_bytes * fit->gpus / whole);
    double streamed = fmax(0, copied - (double)blocking(fit)->host_bytes / whole);
    double labels_streamed = blocking(fit)->holds_labels ? 0 : streamed;
    struct reading_cost rows = reading_cost(job, rates, fit->nodes, false);
    struct reading_cost labels = reading_cost(job, rates, fit->nodes, true);

    double making = (streamed * rows.cpu_seconds + labels_streamed * labels.cpu_seconds) / threads;
    double disk = streamed * rows.disk_seconds + labels_streamed * labels.disk_seconds;
    double busy = fit->gpus ? fmax(fmax(gpu_pass_seconds(job, rates, fit), making),
                                   copied * whole / (rates->link_bytes * fit->gpus))
                            : cpu_pass_seconds(job, rates, fit) + making;
    fit->seconds = passes * fmax(busy, disk);
    fit->disk_seconds = passes * fmax(0, disk - busy);
    fit->flops = fit->nodes * passes * pass_flops(job, &shape);

    if (!job->spec->coefficients.present) {
        double survey =
            (rows.cpu_seconds + labels.cpu_seconds + 4 * whole / rates->core_memory_bytes) /
            threads;
        fit->disk_seconds += fmax(0, rows.disk_seconds + labels.disk_seconds - survey);
        fit->seconds += fmax(survey, rows.disk_seconds + labels.disk_seconds) +
                        passes * model_seconds(job, rates, fit) + hessian_seconds(job, rates);
        double slots = threads * whole * (double)blocking(fit)->block_rows / (double)shape.rows;
        if (fit->gpus)
            fit->seconds += (slots + (double)blocking(fit)->host_bytes) / rates->pin_bytes;
        if (!job->inputs->matrix.info.generated)
            fit->spilled_bytes = (uint64_t)(streamed * whole);
    }
    bool in_one_place = streamed == 0 && (!fit->gpus || copied == 0);
    fit->chunks = in_one_place ? 1 : divide_up(shape.rows, blocking(fit)->block_rows);
    describe_method(job, fit, streamed);
}
