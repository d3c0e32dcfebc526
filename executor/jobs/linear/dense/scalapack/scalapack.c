/* The dense method for a square matrix that fits in the memory of several CPU nodes. */
#include "base/module.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/method.h"
#include "jobs/linear/dense/scalapack/factors.h"
#include "jobs/linear/dense/scalapack/spread.h"

struct scalapack_choices {
    int64_t rhs; /* solved together */
};
FIT_CHOICES(scalapack_choices)

enum { MOST_RHS = 512 };
/* Of gemm's rate: it factors each panel while the other ranks wait. */
#define EFFICIENCY 0.7

static bool is_installed(void)
{
    static int found = -1;
    if (found < 0)
        found = module_is_installed(SCALAPACK_MODULE);
    return found;
}

/* Kept factors are panels, and ScaLAPACK indexes a rank's entries in 32 bits. */
static bool applies(const struct job *job, const struct budget *budget)
{
    const struct dense_model *model = model_of(job);
    if (budget->nodes < 2 || budget->gpus || job->rows != job->cols || job->spec->factors ||
        job_keeps_factors(job) || model->mixed)
        return false;
    struct grid grid = grid_squarest(budget->nodes, 0);
    int64_t block = spread_block_size(budget->cpus);
    return bytes_mul(most_dealt(job->rows, block, grid.rows),
                     most_dealt(job->cols, block, grid.cols)) < INT32_MAX &&
           is_installed();
}

static void refit(const struct job *job, const struct budget *budget, struct fit *fit)
{
    scalapack_choices(fit)->rhs = 1;
    if (budget)
        job_grow_choice(job, fit, budget, &scalapack_choices(fit)->rhs, 1,
                        min64(rhs_count(job), MOST_RHS));
}

static void fit_job(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct dense_shape *shape = &model_of(job)->shape;
    int64_t rhs = rhs_count(job);
    refit(job, budget, fit);
    struct grid grid = grid_squarest(fit->nodes, 0);
    double entries = (double)job->rows * (double)job->cols;
    double solve_flops = (element_is_complex(job->type) ? 16 : 4) * entries * (double)rhs;
    double passes =
        1 + dense_refining_passes(job) * (double)divide_up(rhs, scalapack_choices(fit)->rhs);
    double traffic =
        entries * (double)element_size(job->type) * (0.5 / grid.rows + 0.5 / grid.cols);
    fit->chunks = 1;
    fit->flops = shape_flops(shape, shape->cols);
    fit->seconds = ((fit->flops + solve_flops) / (EFFICIENCY * dense_gemm_rate(budget, job->type)) +
                    passes * dense_pass_seconds(job, budget, fit->cpus)) /
                       fit->nodes +
                   traffic / budget->rates.network_bytes;
    snprintf(fit->method, sizeof fit->method, "ScaLAPACK %s in memory, on a %d x %d grid of nodes",
             shape->method->title, grid.rows, grid.cols);
}

static int lay_and_run(struct dense_system *system, struct spread_factors *factors,
                       const struct fit *fit, struct run *run, struct arena *arena)
{
    int64_t rhs = scalapack_choices(fit)->rhs;
    TRY(spread_load(factors, system, fit, run, arena));
    TRY(spread_factor(factors, rhs, fit->cpus, run, arena));
    arena_phase(arena, "solve");
    system_take_solving(system, &system->solver.job->inputs->matrix.info, rhs, 1, arena);
    if (!run)
        return STATUS_OK;
    return system_solve(system,
                        system_factorization(system, spread_inverse(factors), fit->cpus, run), run);
}

static int attempt(const struct job *job, const struct fit *fit, int *level, struct run *run,
                   struct arena *arena)
{
    struct dense_system system = {0};
    struct spread_factors factors = {0};
    if (run && checkpoint_state(run->checkpoint))
        checkpoint_discard(run->checkpoint, "the matrix now fits in the nodes' memory, and "
                                            "ScaLAPACK cannot resume a checkpoint");
    arena_phase(arena, "scale");
    system_take_scaling(&system, job, reader_threads(job, fit->cpus), arena);
    if (run)
        TRY(system_scale(&system, *level, run));
    int status = lay_and_run(&system, &factors, fit, run, arena);
    *level = system.scaling.level;
    /* Not after a failure: that would wait for the other ranks. */
    if (run && (!status || status == STATUS_RESCALED || status == STATUS_UNSTABLE))
        factors.library->close_grid(&factors.grid);
    return status;
}

const struct dense_method scalapack_method = {applies, fit_job, attempt, refit};
