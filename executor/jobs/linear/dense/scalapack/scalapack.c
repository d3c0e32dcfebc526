/* The dense method for a square matrix that fits in the memory of several CPU nodes. */
#include "backend/blas_memory.h"
#include "base/meter.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/method.h"
#include "jobs/linear/dense/scalapack/factors.h"
#include "jobs/linear/dense/scalapack/spread.h"

#include <math.h>
#include <unistd.h>

struct scalapack_choices {
    int64_t rhs; /* solved together */
};
FIT_CHOICES(scalapack_choices)

enum { MOST_RHS = 512, MOST_PACKED_COLUMNS = 16384 };
/* Of gemm's rate: it factors each panel while the other ranks wait. */
#define EFFICIENCY 0.7

struct attempt {
    struct dense_system system;
    struct spread_factors factors;
    struct strips strips;
};

static bool is_installed(void)
{
    static int found = -1;
    char path[PATH_MAX];
    if (found < 0)
        found = !path_installed(path, SCALAPACK_MODULE) && !access(path, F_OK);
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

static void lay_scale(struct attempt *attempt, const struct job *job, const struct fit *fit,
                      struct arena *arena)
{
    arena_phase(arena, "scale");
    system_take_scaling(&attempt->system, job, reader_threads(job, fit->cpus), arena);
}

static void lay_load(struct attempt *attempt, const struct job *job, const struct fit *fit,
                     struct arena *arena)
{
    arena_phase(arena, "load");
    attempt->strips = spread_lay_load(&attempt->factors, job, fit, arena);
}

static void lay_factor(struct attempt *attempt, const struct fit *fit, struct arena *arena)
{
    int64_t rhs = scalapack_choices(fit)->rhs;
    arena_phase(arena, "factor");
    spread_lay_factor(&attempt->factors, rhs, arena);
    struct view local = attempt->factors.matrix.local;
    int64_t depth =
        attempt->factors.shape.method->is_unitary ? local.rows : attempt->factors.matrix.block_cols;
    blas_note_memory(
        arena, (struct blas_calls){local.type, local.rows, rhs, local.rows, fit->cpus, false});
    /* Unlike our own, its products span all the columns, and OpenBLAS packs each. */
    arena_note(arena, IN_HOST, "OpenBLAS's packed columns",
               min64(local.cols, MOST_PACKED_COLUMNS) *
                   min64(depth * element_size(local.type), 3 * KIB),
               true);
}

static void lay_solve(struct attempt *attempt, const struct job *job, const struct fit *fit,
                      struct arena *arena)
{
    arena_phase(arena, "solve");
    system_take_solving(&attempt->system, &job->inputs->matrix.info, scalapack_choices(fit)->rhs, 1,
                        arena);
}

static void layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    struct attempt attempt = {0};
    lay_scale(&attempt, job, fit, arena);
    lay_load(&attempt, job, fit, arena);
    lay_factor(&attempt, fit, arena);
    lay_solve(&attempt, job, fit, arena);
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

static int factor_and_solve(struct attempt *attempt, const struct job *job, const struct fit *fit,
                            int level, struct run *run)
{
    struct dense_system *system = &attempt->system;
    lay_scale(attempt, job, fit, run->arena);
    TRY(system_scale(system, level, run));

    meter_phase("load");
    lay_load(attempt, job, fit, run->arena);
    TRY(run->arena->status);
    TRY(spread_open(&attempt->factors, run->ranks));
    TRY(spread_load(&attempt->factors, attempt->strips, system));

    meter_phase("factor");
    lay_factor(attempt, fit, run->arena);
    TRY(run->arena->status);
    run->cpu->ops->set_threads(run->cpu, fit->cpus);
    TRY(spread_factor(&attempt->factors));

    lay_solve(attempt, job, fit, run->arena);
    return system_solve(
        system, system_factorization(system, spread_inverse(&attempt->factors), fit->cpus, run),
        run);
}

static int run_job(const struct job *job, const struct fit *fit, int *level, struct run *run)
{
    struct attempt attempt = {0};
    if (checkpoint_state(run->checkpoint))
        checkpoint_discard(run->checkpoint, "the matrix now fits in the nodes' memory, and "
                                            "ScaLAPACK cannot resume a checkpoint");
    int status = factor_and_solve(&attempt, job, fit, *level, run);
    *level = attempt.system.scaling.level;
    /* Not after a failure: that would wait for the other ranks. */
    if (!status || status == STATUS_RESCALED || status == STATUS_UNSTABLE)
        spread_close(&attempt.factors);
    return status;
}

const struct dense_method scalapack_method = {applies, fit_job, layout, run_job, refit};
