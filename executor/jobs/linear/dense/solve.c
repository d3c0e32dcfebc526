#include "jobs/linear/dense/solve.h"

#include "base/meter.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/solution.h"
#include "jobs/linear/verdict.h"

#include <complex.h>
#include <math.h>

#define POLISHED_ENTRIES (128 * KIB)
enum { MOST_STEPS = 30 };
/* In place of a block's first column. */
enum { PROBE = -1 };

static bool has_matrix(const struct job *job)
{
    return job->inputs->matrix.present;
}

/* All of such a matrix fits in one chunk, and the work goes unnoticed. */
static bool is_polished(const struct job *job, const struct shape *shape)
{
    uint64_t entries = bytes_mul(job->rows, job->cols);
    return has_matrix(job) && job->inputs->target.present && job->rows > job->cols &&
           shape->type == job->type && element_is_double(job->type) &&
           entries <= POLISHED_ENTRIES &&
           entries * job->inputs->target.info.cols <= 8 * POLISHED_ENTRIES;
}

void dense_solver_layout(struct dense_solver *solver, const struct job *job,
                         const struct shape *shape, struct reader reader, int cpus, int64_t rhs,
                         struct arena *arena)
{
    enum element type = element_of(element_is_complex(job->type), true);
    *solver = (struct dense_solver){job, reader, cpus, .steps = 0};
    solver->r = arena_take_view(arena, IN_HOST, "residuals", type, job->rows, rhs);
    solver->x = arena_take_view(arena, IN_HOST, "solutions", type, job->cols, rhs);
    solver->transfer =
        arena_take_view(arena, IN_PINNED, "right-hand sides", shape->type, shape->rows, rhs);
    solver->b_norms = arena_take(arena, IN_HOST, "norms", rhs * sizeof *solver->b_norms);
    solver->scales = arena_take(arena, IN_HOST, "scales", rhs * sizeof *solver->scales);
    if (has_matrix(job))
        original_layout(&solver->original, job, reader, rhs, arena);
    if (has_matrix(job) && job->rows > job->cols)
        solver->gradient = arena_take_view(arena, IN_HOST, "gradients", type, job->cols, rhs);
    if (is_polished(job, shape)) {
        solver->polishing.gradient = arena_take(arena, IN_HOST, "gradient in extended precision",
                                                job->cols * sizeof *solver->polishing.gradient);
        solver->polishing.previous = arena_take(arena, IN_HOST, "previous solution",
                                                job->cols * sizeof *solver->polishing.previous);
    }
    if (job->inputs->target.present)
        solver->result_buffer = arena_take(arena, IN_HOST, "output buffer", RESULT_BUFFER_BYTES);
}

static bool is_mixed(const struct dense_solver *solver)
{
    return element_is_double(solver->job->type) && !element_is_double(solver->transfer.type);
}

static int read_rhs(const struct dense_solver *solver, int64_t first, struct view to)
{
    if (first != PROBE)
        return reader_read(&solver->reader, solver->job->inputs->target.source, false, 0, first,
                           to);
    for (int64_t row = 0; row < to.rows; row++)
        view_set(to, row, 0, random_unit(2, row) - 0.5);
    return STATUS_OK;
}

/* x += unit A^+ (r / unit). Real factors take the real part of that quotient. */
static int add_solution(struct dense_solver *solver, struct view x, struct view r,
                        double complex unit)
{
    struct view block = view_cols(solver->transfer, 0, r.cols);
#pragma omp parallel for num_threads(solver->reader.threads) if (r.cols > 1)
    for (int64_t col = 0; col < r.cols; col++) {
        /* A power of two keeps a tiny residual within single precision's range. */
        double size = column_max(r, col);
        double scale = solver->scales[col] = size > DBL_MIN ? ldexp(1, ilogb(size)) : 1;
        for (int64_t row = 0; row < r.rows; row++)
            view_set(block, row, col, view_get(r, row, col) * (conj(unit) / scale));
    }
    solver->run->cpu->ops->set_threads(solver->run->cpu, solver->cpus);
    TRY(solver->inverse.apply(solver->inverse.context, PART_WHOLE,
                              solver->inverse.shape->adjoint ? ADJOINT : PLAIN, block));
#pragma omp parallel for num_threads(solver->reader.threads) if (r.cols > 1)
    for (int64_t col = 0; col < x.cols; col++)
        for (int64_t row = 0; row < x.rows; row++) {
            double complex sum =
                view_get(x, row, col) + view_get(block, row, col) * (unit * solver->scales[col]);
            view_set(x, row, col, element_is_double(solver->job->type) ? sum : (float complex)sum);
        }
    return STATUS_OK;
}

static int polish_block(struct dense_solver *solver, struct view x, struct view b)
{
    struct polishing *polishing = &solver->polishing;
    polishing->a = solver->original.chunk;
    polishing->by_rows = solver->original.by_rows;
    polishing->inverse = solver->inverse;
    polishing->vector = view_cols(solver->transfer, 0, 1);
    TRY(reader_read(&solver->reader, solver->job->inputs->matrix.source, polishing->by_rows, 0, 0,
                    polishing->a));
    for (int64_t col = 0; col < x.cols; col++)
        TRY(polish(polishing, view_cols(x, col, 1), view_cols(b, col, 1)));
    return STATUS_OK;
}

static int correct(struct dense_solver *solver, struct view x, struct view r)
{
    meter_phase("solve");
    if (solver->gcr) {
        solver->run->cpu->ops->set_threads(solver->run->cpu, solver->cpus);
        for (int64_t col = 0; col < x.cols; col++)
            TRY(gcr_solve(solver->gcr, view_cols(x, col, 1), view_cols(r, col, 1), 0));
        return STATUS_OK;
    }
    TRY(add_solution(solver, x, r, 1));
    if (solver->polishing.gradient)
        return polish_block(solver, x, r);
    bool splits = element_is_complex(r.type) && !element_is_complex(solver->transfer.type);
    return splits ? add_solution(solver, x, r, I) : STATUS_OK;
}

/* Leaves the residuals in `r`, and the worst backward error in `error`. For least squares, where
 * the residual need not be small, it is that of the normal equations. */
static int measure(struct dense_solver *solver, int64_t first, struct view x, struct view r,
                   double *error)
{
    struct original *original = &solver->original;
    struct view gradient = view_cols(solver->gradient, 0, r.cols);
    meter_phase("verify");
    TRY(read_rhs(solver, first, r));
    TRY(original_multiply(original, solver->run, -1, PLAIN, x, r));
    if (solver->gradient.data) {
        view_zero(gradient);
        TRY(original_multiply(original, solver->run, 1, ADJOINT, r, gradient));
    }
    double row_norm = largest(original->rows.plain, r.rows);
    double col_norm = largest(original->cols.plain, x.rows);
    for (int64_t col = 0; col < r.cols; col++) {
        double size =
            solver->gradient.data ? column_max(gradient, col) / col_norm : column_max(r, col);
        solver->scales[col] =
            backward_error_of(size, row_norm, column_max(x, col), solver->b_norms[col]);
    }
    *error = largest(solver->scales, r.cols);
    return STATUS_OK;
}

/* The backward error after scaling A to norm 1. The plain one cannot see past single precision
 * when the columns or the rows are in different units. */
static double scaled_error(const struct original *original, struct view x, struct view r)
{
    const double *col_sizes = original->cols.scaled ? original->cols.scaled : original->cols.plain;
    const double *row_sizes = original->cols.scaled ? original->rows.plain : original->rows.scaled;
    double errors[] = {0, 0};
    for (int64_t col = 0; col < x.cols; col++) {
        double residual = 0, solution = 0;
        for (int64_t row = 0; row < x.rows; row++) {
            residual =
                fmax(residual, cabs(view_get(r, row, col)) / (row_sizes ? row_sizes[row] : 1));
            solution = fmax(solution, cabs(view_get(x, row, col)) * col_sizes[row]);
        }
        errors[1] = backward_error_of(residual, 1, solution, 0);
        errors[0] = largest(errors, 2);
    }
    return errors[0];
}

/* Refinement also ends once the first residual's norm is under `enough`. */
static int solve_block(struct dense_solver *solver, int64_t first, int64_t count, double enough,
                       double *error)
{
    struct view x = view_cols(solver->x, 0, count), r = view_cols(solver->r, 0, count);
    double goal = acceptable_error(solver->job) / (is_mixed(solver) ? 8 : 1);
    view_zero(x);
    TRY(read_rhs(solver, first, r));
    for (int64_t col = 0; col < count; col++)
        solver->b_norms[col] = column_max(r, col);
    double errors[] = {INFINITY, 0};
    for (int step = 0; step <= MOST_STEPS; step++) {
        double before = largest(errors, 2);
        TRY(correct(solver, x, r));
        if (!has_matrix(solver->job))
            break;
        TRY(measure(solver, first, x, r, &errors[0]));
        if (enough && column_norm(r, 0) <= enough)
            return STATUS_OK;
        errors[1] = is_mixed(solver) ? scaled_error(&solver->original, x, r) : 0;
        solver->steps = (int)max64(solver->steps, step);
        double now = largest(errors, 2);
        if (!(now > goal && now < before / 2) || solver->gradient.data)
            break;
    }
    *error = errors[0];
    bool stalled = !(largest(errors, 2) <= acceptable_error(solver->job));
    return is_mixed(solver) && stalled ? NEEDS_DOUBLE : STATUS_OK;
}

/* Single-precision factors cannot tell an ill-conditioned matrix from a singular one, but
 * refinement can: on a singular matrix the residual of nearly every right-hand side stays large. */
static int rule_out_singular(struct dense_solver *solver)
{
    struct view x = view_cols(solver->x, 0, 1), r = view_cols(solver->r, 0, 1);
    double error;
    TRY(read_rhs(solver, PROBE, r));
    double goal = 1e-4 * column_norm(r, 0) / sqrt((double)r.rows);
    if (!solver->gcr)
        return solve_block(solver, PROBE, 1, goal, &error);
    view_zero(x);
    TRY(gcr_solve(solver->gcr, x, r, goal / 2 / column_norm(r, 0)));
    return column_norm(r, 0) <= goal ? STATUS_OK : NEEDS_DOUBLE;
}

static int judge_condition(struct dense_solver *solver, const struct condition *known)
{
    const struct job *job = solver->job;
    const struct original *original = &solver->original;
    struct view vector = view_cols(solver->transfer, 0, 1);
    struct condition condition;
    solver->run->cpu->ops->set_threads(solver->run->cpu, solver->cpus);
    if (known)
        condition = *known;
    else if (job->spec->job == JOB_LU)
        TRY(estimate_lu(solver->inverse, vector, original->rows, original->cols, &condition));
    else
        TRY(estimate_qr(solver->inverse, vector,
                        solver->inverse.shape->adjoint ? original->rows : original->cols,
                        &condition));
    if (is_mixed(solver) && condition.rcond < FLT_EPSILON)
        TRY(rule_out_singular(solver));
    return condition_judge(job, job->type, condition.rcond, condition.weakest, solver->run->result);
}

static int solve_blocks(struct dense_solver *solver, const struct condition *known,
                        struct result_file *file)
{
    const struct input *target = &solver->job->inputs->target;
    int64_t rhs = target->present ? target->info.cols : 1;
    for (int64_t first = 0; first < rhs; first += solver->x.cols) {
        int64_t count = min64(solver->x.cols, rhs - first);
        double errors[] = {solver->backward_error, 0};
        TRY(solve_block(solver, target->present ? first : PROBE, count, 0, &errors[1]));
        solver->backward_error = largest(errors, 2);
        for (int64_t col = 0; col < count; col++)
            solver->residual_norm = fmax(solver->residual_norm, column_norm(solver->r, col));
        if (file)
            TRY(result_file_write(file, 0, first, view_cols(solver->x, 0, count), false));
        if (!first)
            TRY(judge_condition(solver, known));
    }
    return STATUS_OK;
}

int dense_solver_run(struct dense_solver *solver, struct inverse inverse,
                     const struct condition *known, struct run *run)
{
    const struct job *job = solver->job;
    struct result_file *file;
    solver->run = run;
    solver->inverse = inverse;
    TRY(solution_open(&file, job, run, solver->result_buffer));
    TRY(result_file_close(file, solve_blocks(solver, known, file)));
    if (!has_matrix(job))
        return STATUS_OK;
    json_object_set_new(run->result, "refinement_steps",
                        json_integer(solver->gcr ? solver->gcr->steps : solver->steps));
    return solution_judge(job, solver->backward_error, solver->residual_norm, run->result);
}
