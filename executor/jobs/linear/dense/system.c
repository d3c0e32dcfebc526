#include "jobs/linear/dense/system.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/method.h"
#include "jobs/linear/dense/symmetry.h"

#include <complex.h>

/* With many right-hand sides a product is a gemm, which needs some depth. */
enum { GEMM_DEPTH = 64 };

static void take_operator(struct dense_system *system, const struct matrix_info *info,
                          int64_t lines, struct arena *arena)
{
    enum element type = model_of(system->solver.job)->shape.type;
    source_operator_take(
        &system->matrix, info, system->reader, &system->scaling,
        (struct operator_choices){type, lines, system->band_rows, false, system->spare}, arena);
}

void system_take_scaling(struct dense_system *system, const struct job *job, int threads,
                         struct arena *arena)
{
    enum element type = model_of(job)->shape.type;
    system->solver = (struct solver){job, &system->scaling, .summary = &system->summary};
    system->reader = reader_of(reader_layout(threads, job->spec->factors ? REAL64 : type, arena),
                               job->inputs->matrix.source, &system->scaling);
    scaling_take(&system->scaling, job->rows, job->cols, system->band_rows, true, arena);
    if (!system->band_rows && !system->has_own_summary)
        summary_take(&system->summary, type, job->rows, job->cols, true, arena);
    if (job->spec->factors)
        return;
    take_operator(system, &job->inputs->matrix.info, 1, arena);
    system->scaler = scaler_take(&system->matrix.base, type, true, NULL, arena);
}

int system_scale(struct dense_system *system, int level, const struct run *run)
{
    TRY(run->arena->status);
    if (level)
        meter_phase("scale");
    source_operator_start(&system->matrix, run);
    system->summary.watches_symmetry = model_of(system->solver.job)->shape.method->is_hermitian;
    system->summary.asymmetry_allowed = dense_asymmetry_allowed(system->solver.job);
    return system->summary.watches_symmetry ? scaler_run_definite(&system->scaler, level)
                                            : scaler_run(&system->scaler, level);
}

void system_take_solving(struct dense_system *system, const struct matrix_info *matrix,
                         int64_t block, int64_t lines, struct arena *arena)
{
    const struct job *job = system->solver.job;
    const struct dense_shape *shape = &model_of(job)->shape;
    int64_t width = solver_width(job, shape->type, block);
    system->transfer = arena_take_view(arena, IN_PINNED, "right-hand sides", shape->type,
                                       system->band_rows ? shape->cols : shape->rows, width);
    if (matrix)
        take_operator(system, matrix, max64(lines, min64(width, GEMM_DEPTH)), arena);
    system->solver.matrix = matrix ? &system->matrix.base : NULL;
    solver_layout(&system->solver,
                  (struct solver_choices){shape->type, block, false, system->reader}, arena);
}

static void copy_columns(const struct dense_system *system, struct view to, struct view from)
{
#pragma omp parallel for num_threads(system->reader.threads) if (to.cols > 1)
    for (int64_t col = 0; col < to.cols; col++)
        view_copy(view_cols(to, col, 1), view_cols(from, col, 1));
}

static struct view top_of(const struct dense_system *system, struct view like)
{
    return view_block(system->transfer, 0, 0, like.rows, like.cols);
}

static int apply_to(const struct dense_system *system, enum part part, enum transform op,
                    struct view block)
{
    struct device *cpu = system->solver.run->cpu;
    cpu->ops->set_threads(cpu, system->cpus);
    if (system->team && block.cols > 1 && block.cols <= TEAM_RHS)
        cpu->ops->set_team(cpu, system->team);
    int status = system->inverse.apply(system->inverse.context, part, op, block);
    cpu->ops->set_threads(cpu, system->cpus);
    return status;
}

static int apply(const struct dense_system *system, enum part part, enum transform op,
                 int64_t count)
{
    return apply_to(system, part, op, view_cols(system->transfer, 0, count));
}

static int solve(void *context, enum transform op, struct view from, struct view to)
{
    const struct dense_system *system = context;
    struct view block = view_cols(system->transfer, 0, from.cols);
    bool in_place = from.cols > FEW_RHS && to.type == block.type && to.rows == from.rows;
    copy_columns(system, in_place ? to : top_of(system, from), from);
    TRY(apply_to(system, PART_WHOLE,
                 system->inverse.shape->adjoint == (op == PLAIN) ? ADJOINT : PLAIN,
                 in_place ? to : block));
    if (!in_place)
        copy_columns(system, to, top_of(system, to));
    return STATUS_OK;
}

static int solve_normal(void *context, struct view x)
{
    const struct dense_system *system = context;
    copy_columns(system, top_of(system, x), x);
    TRY(apply(system, PART_UPPER, ADJOINT, x.cols));
    TRY(apply(system, PART_UPPER, PLAIN, x.cols));
    copy_columns(system, x, top_of(system, x));
    return STATUS_OK;
}

/* Below the solutions lies the rest of Q^H b, and Q times that alone is the residual. */
static int find_residuals(void *context, int64_t count, struct view *residuals)
{
    const struct dense_system *system = context;
    *residuals = view_cols(system->transfer, 0, count);
    view_zero(view_rows(*residuals, 0, system->inverse.shape->cols));
    return apply(system, PART_LOWER, ADJOINT, count);
}

/* Between its two factors a solve rounds each entry, and the upper factor magnifies that. */
static int rounding_noise(void *context, struct view b, struct view noise)
{
    const struct dense_system *system = context;
    const struct dense_shape *shape = system->inverse.shape;
    struct view between = top_of(system, noise);
    view_zero(noise);
    if (shape->adjoint)
        return STATUS_OK;
    copy_columns(system, top_of(system, b), b);
    TRY(apply(system, PART_LOWER, PLAIN, b.cols));
    for (int64_t col = 0; col < b.cols; col++) {

        column_randomize(noise, col, 5);
        for (int64_t row = 0; row < noise.rows; row++)
            view_set(between, row, col,
                     element_epsilon(shape->type) * view_get(noise, row, col) *
                         cabs(view_get(between, row, col)));
    }
    TRY(apply(system, PART_UPPER, PLAIN, b.cols));
    copy_columns(system, noise, between);
    return STATUS_OK;
}

static int weakest_pivot(void *context, int64_t *column)
{
    const struct dense_system *system = context;
    struct view pivots =
        view_of(system->transfer.data, system->transfer.type, 1, system->inverse.shape->cols);
    TRY(system->inverse.diagonal(system->inverse.context, pivots));
    double least = INFINITY;
    for (int64_t col = 0; col < pivots.cols && least > 0; col++) {
        double size = cabs(view_get(pivots, 0, col)) * system->summary.per_unit[col];
        if (!(size >= least)) {
            least = size;
            *column = col;
        }
    }
    return STATUS_OK;
}

struct factorization system_factorization(struct dense_system *system, struct inverse inverse,
                                          int cpus, struct run *run)
{
    const struct dense_shape *shape = inverse.shape;
    system->inverse = inverse;
    system->cpus = cpus;
    if (system->solver.matrix)
        source_operator_start(&system->matrix, run);
    return (struct factorization){shape->method->name,
                                  shape->method->is_unitary,
                                  shape->type,
                                  system,
                                  solve,
                                  .solve_normal = solve_normal,
                                  find_residuals,
                                  rounding_noise,
                                  weakest_pivot};
}

int system_solve(struct dense_system *system, struct factorization factors, struct run *run)
{
    if (system->inverse.shape->rows == system->inverse.shape->cols)
        TRY(system->inverse.determinant(system->inverse.context, &factors.determinant));
    return solver_run_job(&system->solver, factors, run);
}
