#include "jobs/linear/solver/steps.h"

#include "base/fault.h"
#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/worker.h"
#include "jobs/linear/solver/verdict.h"
#include "matrix/formats/result_file.h"
#include "store/checkpoint_control.h"

/* Refinement takes a quarter of a block's columns at a time, but at least this many. */
enum { LEAST_REFINED = 32 };

/* Most dense jobs never refine, so its vectors stay a small part of their matrix. */
enum { COLUMNS_PER_REFINED = 64 };
enum { LEAST_WRITTEN_BEHIND = 64 };
/* In epsilons. Refinement then gains only a few digits a step. */
#define POOR_RCOND 1e5
/* In place of a block's first column. */
enum { RANDOM_RHS = -1 };

static bool splits(const struct job *job, enum element type)
{
    return element_is_complex(job->type) && !element_is_complex(type);
}

int64_t solver_width(const struct job *job, enum element type, int64_t block)
{
    return splits(job, type) ? round_up(block, 2) : block;
}

static struct doubled take_doubled(struct arena *arena, const char *name, enum element type,
                                   int64_t rows, int64_t cols, bool has_low)
{
    struct view both = arena_take_view(arena, IN_HOST, name, type, rows, cols << has_low);
    return (struct doubled){view_cols(both, 0, cols),
                            view_cols(both, both.data && has_low ? cols : 0, cols)};
}

static void take_refinement(struct solver *solver, enum element factors_type, int64_t band,
                            struct arena *arena)
{
    const struct job *job = solver->job;
    const struct linear_operator *matrix = solver->matrix;
    enum element type = solver->b.type;
    int64_t side = min64(job->rows, job->cols),
            block = solver_probe_column(solver) ? rhs_count(job) : solver->b.cols;
    int64_t width = min64(block, max64(LEAST_REFINED, block / 4));
    if (!(matrix && (matrix->is_sparse || matrix->band_rows)))
        width = min64(width, divide_up(side, COLUMNS_PER_REFINED));
    solver->progress = arena_take(arena, IN_HOST, "progress", width * sizeof *solver->progress);
    solver->r =
        take_doubled(arena, "residuals", type, is_wide(solver) ? job->cols : band, width, matrix);
    solver->z = take_doubled(arena, "refined solutions", type, side, matrix ? width : 0, true);
    if (!matrix)
        return;
    solver->gradient = take_doubled(arena, "corrections", type, side, width, solver->by_normal);
    solver->sizes = arena_take_view(arena, IN_HOST, "sizes of the terms", REAL64, side, width);
    if (!solver->by_normal && !matrix->is_sparse && block > FEW_RHS && !is_small(solver))
        solver->z_sizes =
            arena_take_view(arena, IN_HOST, "sizes of the solutions", REAL64, side, width);
    if (is_tall(solver))
        solver->row_sizes =
            arena_take_view(arena, IN_HOST, "sizes of the rows", REAL64, band, width);
    solver->multipliers = take_doubled(arena, "multipliers of heavy rows", type,
                                       scaling_cap_limit(job->rows, job->cols), width, true);
    if (job->spec->factors)
        return;
    /* Scaling again ends a solve, so the vectors are free for it. */
    if (job->rows != job->cols)
        solver->scaler = scaler_take(solver->matrix, factors_type, false, &solver->r.high, arena);
    else
        solver->scaler = (struct scaler){
            solver->matrix, factors_type, .short_sums = solver->x.data,
            .logarithms = {solver->r.high.data, solver->r.low.data, solver->z.high.data,
                           solver->z.low.data, solver->gradient.high.data, solver->sizes.data}};
}

void solver_layout(struct solver *solver, struct solver_choices choices, struct arena *arena)
{
    const struct job *job = solver->job;
    enum element type = double_of(choices.type);
    int64_t width = solver_width(job, type, choices.block);
    int64_t band =
        solver->matrix && solver->matrix->band_rows ? solver->matrix->band_rows : job->rows;
    solver->by_normal = choices.by_normal || job->rows != job->cols;
    solver->reader = choices.reader;
    solver->b = arena_take_view(arena, IN_HOST, "right-hand sides in double", type, band, width);
    int place = width > FEW_RHS ? IN_PINNED : IN_HOST;
    solver->x = arena_take_view(arena, place, "solutions", type, job->cols, width);
    if (width >= LEAST_WRITTEN_BEHIND && width < rhs_count(job) && !splits(job, type))
        solver->x_behind =
            arena_take_view(arena, place, "solutions being written", type, job->cols, width);
    solver->rhs_scales = arena_take(arena, IN_HOST, "their scales", 2 * width * sizeof(double));
    solver->columns = arena_take(arena, IN_HOST, "their errors", width * sizeof *solver->columns);
    solver->carried = arena_take(arena, IN_HOST, "their norms", width * sizeof *solver->carried);
    if (splits(job, type)) {
        solver->complex_b = arena_take_view(arena, IN_HOST, "complex right-hand sides", COMPLEX128,
                                            job->rows, width / 2);
        solver->complex_x =
            arena_take_view(arena, IN_HOST, "complex solutions", COMPLEX128, job->cols, width / 2);
    }
    take_refinement(solver, choices.type, band, arena);
    if (job->inputs->target.present)
        solver->result_buffer = arena_take(arena, IN_HOST, "output buffer", RESULT_BUFFER_BYTES);
    regression_take(&solver->regression, job,
                    (struct lent_buffers){solver->reader.buffers, solver->result_buffer}, arena);
}

/* A power of two keeps a tiny residual within single precision's range. */
static void bring_into_range(const struct solver *solver, struct view block)
{
    double *scales = solver->rhs_scales + solver->b.cols;
    for (int64_t col = 0; !element_is_double(solver->factors.type) && col < block.cols; col++) {
        scales[col] = scale_for(column_max(block, col, UNWEIGHTED));
        column_scale(block, col, (struct weights){NULL, scales[col]});
    }
}

static void bring_back(const struct solver *solver, struct view block)
{
    const double *scales = solver->rhs_scales + solver->b.cols;
    for (int64_t col = 0; !element_is_double(solver->factors.type) && col < block.cols; col++)
        column_scale(block, col, (struct weights){NULL, 1 / scales[col]});
}

/* Nodes of different makes round differently, and must still decide alike. */
static int agree_on(const struct solver *solver, struct view block)
{
    return ranks_broadcast(solver->run->ranks, block.data,
                           block.rows * block.cols * element_size(block.type), 0);
}

int solver_apply(struct solver *solver, enum transform op, struct view from, struct view to)
{
    meter_phase("solve");
    bring_into_range(solver, from);
    TRY(solver->factors.solve(solver->factors.context, op, from, to));
    bring_back(solver, from);
    bring_back(solver, to);
    return agree_on(solver, to);
}

int solver_apply_normal(struct solver *solver, struct view x)
{
    meter_phase("solve");
    bring_into_range(solver, x);
    TRY(solver->factors.solve_normal(solver->factors.context, x));
    bring_back(solver, x);
    return agree_on(solver, x);
}

int solver_review(struct summary *summary, const struct scaling *scaling, enum element type,
                  struct ranks *ranks)
{
    TRY(summary_gather(summary, ranks));
    if (summary->finished && !summary_is_hermitian(summary))
        return STATUS_UNSTABLE;
    return !scaling->level && summary->finished && summary_needs_scaling(summary, type)
               ? STATUS_RESCALED
               : STATUS_OK;
}

static void find_weights(struct solver *solver)
{
    const struct scaling *scaling = solver->scaling;
    const double *units = solver->summary && !is_wide(solver) ? solver->summary->units : NULL;
    double most = column_max(view_of(scaling->col_scales, REAL64, scaling->cols, 1), 0, UNWEIGHTED);
    solver->scaled = (struct weights){units, 1};
    solver->plain = (struct weights){scaling->level ? scaling->col_scales : NULL, 1 / most};
    solver->plain_per_scaled = 0;
    for (int64_t col = 0; col < scaling->cols; col++)
        solver->plain_per_scaled = fmax(solver->plain_per_scaled,
                                        scaling->col_scales[col] / most / (units ? units[col] : 1));
}

/* A heavy row makes its columns large, or makes them look alike. */
static bool shows_heavy_rows(const struct solver *solver)
{
    return solver->scaling->level || summary_spread(solver->summary) > BALANCED_SPREAD ||
           solver->condition.rcond < 1e-3;
}

/* Later right-hand sides may need caps, or better ones, though this job's do not. */
static int cap_for_later(struct solver *solver)
{
    bool is_poor = solver->condition.rcond < POOR_RCOND * epsilon_of(solver);
    if (is_poor || solver->drift > 0)
        TRY(verdict_try_matching(solver));
    return shows_heavy_rows(solver)
               ? verdict_try_caps(solver, is_poor ? SCALING_TRY_MATCHED : SCALING_TRY_FEW)
               : STATUS_OK;
}

int solver_start(struct solver *solver, struct factorization factors, struct run *run)
{
    TRY(run->arena->status);
    solver->factors = factors;
    solver->run = run;
    meter_phase("verify");
    if (solver->summary && solver->matrix)
        TRY(summary_complete(solver->summary, solver->matrix));
    if (solver->summary && !solver->job->spec->factors)
        TRY(solver_review(solver->summary, solver->scaling, factors.type, run->ranks));
    find_weights(solver);
    if (!solver->condition.rcond)
        TRY(condition_estimate(solver));
    if (solver->scaling->cap_tag && solver->matrix)
        TRY(multipliers_probe(solver));
    return job_keeps_factors(solver->job) ? cap_for_later(solver) : STATUS_OK;
}

static int agree_on_columns(const struct solver *solver, int64_t count)
{
    return ranks_broadcast(solver->run->ranks, solver->columns, count * sizeof *solver->columns, 0);
}

static int solve_scaled(struct solver *solver, int64_t first, int64_t count)
{
    struct view x = view_cols(solver->x, 0, count);
    const struct factorization *factors = &solver->factors;
    meter_phase("solve");
    if (factors->solve_carried)
        TRY(factors->solve_carried(factors->context, first, x, solver->carried));
    else if (!solver->is_solved)
        TRY(solver_apply(solver, PLAIN, view_cols(solver->b, 0, count), x));
    meter_phase("verify");

    TRY(check_solutions(solver, count));
    TRY(agree_on_columns(solver, count));
    for (int64_t col = 0; solver->matrix && col < count; col += solver->z.high.cols)
        TRY(refinement_run(solver, col, min64(solver->z.high.cols, count - col), first + col));
    for (int64_t col = 0; col < count; col++)
        TRY(verdict_judge(solver, &solver->columns[col]));
    return STATUS_OK;
}

/* Adds a column, in the user's units, to the worst so far. */
static int note_column(struct solver *solver, int64_t col)
{
    const struct accuracy *own = &solver->columns[col].accuracy;
    struct accuracy *worst = &solver->worst;
    bool is_double = element_is_double(solver->job->type);
    /* A pair of real columns is one solution. */
    double size = fmax(solver->columns[col].size,
                       solver->columns[solver->complex_b.data ? col ^ 1 : col].size);
    bool is_zero = solver->columns[col].is_zero;
    double underflow = is_zero ? 0 : (is_double ? DBL_TRUE_MIN : FLT_TRUE_MIN) / size;
    if (size > (is_double ? DBL_MAX : FLT_MAX) || (underflow >= 1 && own->forward_error < 1))
        return fail(STATUS_INPUT, "the solution is too %s for %s; %s", size > 1 ? "large" : "small",
                    element_name(solver->job->type),
                    is_double ? "change the units of inputs.B" : "set precision: double");
    double error = own->forward_error + solver->columns[col].weighing_error + underflow +
                   (is_zero ? 0 : epsilon_of(solver) / 2);
    /* It is a share of x, which without a digit may be far larger than the exact solution. */
    worst->forward_error = fmax(worst->forward_error, error > 0.1 ? fmax(error, 1) : error);
    worst->backward_error = fmax(worst->backward_error, own->backward_error);
    worst->equation_error = fmax(worst->equation_error, own->equation_error);
    worst->residual_norm =
        fmax(worst->residual_norm, own->residual_norm * solver->columns[col].residual_unit);
    worst->steps = (int)max64(worst->steps, own->steps);
    worst->checked = own->checked < worst->checked ? own->checked : worst->checked;
    return STATUS_OK;
}

static void scale_column(struct solver *solver, int64_t first, int64_t col)
{
    double *scale = &solver->rhs_scales[col];
    bool unscales_rows = solver->scaling->level && !is_tall(solver);
    double norm = unscales_rows ? column_norm(solver->b, col, UNWEIGHTED) : 0;
    *scale = solver->rhs_scaling ? solver->rhs_scaling->col_scales[first + col] : 1;
    if (!solver->rhs_scaling && first != RANDOM_RHS)
        scaling_apply_to_rhs(solver->scaling, view_cols(solver->b, col, 1), scale);
    /* A residual that is only rounding is spread over the rows much as b is. */
    solver->columns[col] = (struct column){
        .residual_unit =
            unscales_rows ? ratio(norm, column_norm(solver->b, col, UNWEIGHTED)) : 1 / *scale};
}

static void scale_columns(struct solver *solver, int64_t first, int64_t count)
{
#pragma omp parallel for num_threads(solver->reader.threads) if (count > 1)
    for (int64_t col = 0; col < count; col++)
        scale_column(solver, first, col);
}

static int read_rhs(const struct solver *solver, int64_t first, struct view to)
{
    struct block_reader rhs = reader_of(
        solver->reader, solver->rhs ? solver->rhs : solver->job->inputs->target.source, NULL);
    return reader_read(&rhs, false, 0, first, to);
}

int64_t solver_probe_column(const struct solver *solver)
{
    const struct job *job = solver->job;
    bool has_room =
        job->inputs->target.present && solver->b.cols >= rhs_count(job) + CONDITION_PROBES;
    return has_room && !job->spec->factors && !solver->by_normal && !solver->complex_b.data
               ? rhs_count(job)
               : 0;
}

static void randomize_probes(struct view b, int64_t first, int64_t end)
{
    for (int64_t col = first; col < end; col++)
        column_randomize(b, col, 1 + 16 * (col - first));
}

int solver_foresee(const struct solver *solver, struct block_reader reader, struct view b)
{
    int64_t count = rhs_count(solver->job);
    reader = reader_of(reader, solver->job->inputs->target.source, NULL);
    TRY(reader_read(&reader, false, 0, 0, view_cols(b, 0, count)));
    for (int64_t col = 0; col < count; col++)
        scaling_apply_to_rhs(solver->scaling, view_cols(b, col, 1), &(double){0});
    randomize_probes(b, count, b.cols);
    return STATUS_OK;
}

int solver_apply_to_probes(struct solver *solver)
{
    int64_t count = solver_probe_column(solver), end = count + (count ? CONDITION_PROBES : 1);
    solver->is_solved = count > 0;
    if (count)
        TRY(read_rhs(solver, 0, view_cols(solver->b, 0, count)));
    scale_columns(solver, 0, count);
    randomize_probes(solver->b, count, end);
    return solver_apply(solver, PLAIN, view_cols(solver->b, 0, end), view_cols(solver->x, 0, end));
}

int solver_solve(struct solver *solver, int64_t first, int64_t count)
{
    if (!first || first == RANDOM_RHS)
        solver->worst = (struct accuracy){.checked = CHECKED_MATRIX};
    if (!solver->is_solved)
        scale_columns(solver, first, count);
    TRY(solve_scaled(solver, first, count));
#pragma omp parallel for num_threads(solver->reader.threads) if (count > 1)
    for (int64_t col = 0; col < count; col++) {
        solver->columns[col].is_zero = column_max(solver->x, col, UNWEIGHTED) == 0;
        if (first != RANDOM_RHS)
            scaling_undo(solver->scaling, view_cols(solver->x, col, 1), solver->rhs_scales + col);
        /* By parts, since a complex magnitude may overflow. */
        solver->columns[col].size = column_max(
            view_of(column_of(solver->x, col), REAL64, solver->x.rows * parts_of(solver->x), 1), 0,
            UNWEIGHTED);
    }
    for (int64_t col = 0; col < count; col++)
        TRY(note_column(solver, col));
    return STATUS_OK;
}

/* Between complex columns and pairs of real ones. */
static void pair_up(struct view whole, struct view pairs, bool splitting)
{
    for (int64_t col = 0; col < 2 * whole.cols; col++) {
        double *part = column_of(whole, col / 2) + col % 2, *real = column_of(pairs, col);
        for (int64_t row = 0; row < whole.rows; row++)
            if (splitting)
                real[row] = part[2 * row];
            else
                part[2 * row] = real[row];
    }
}

struct writing {
    struct result_file *file;
    struct view block;
    struct worker worker;
};

static int write_block(void *context, int64_t first, int64_t unused)
{
    (void)unused;
    const struct writing *writing = context;
    return result_file_write(writing->file, 0, first, writing->block, false);
}

static int write_solutions(struct solver *solver, struct writing *writing, int64_t first,
                           struct view block)
{
    if (!solver->x_behind.data)
        return result_file_write(writing->file, 0, first, block, false);
    TRY(first ? worker_wait_all(&writing->worker) : worker_start(&writing->worker));
    struct view solved = solver->x;
    solver->x = solver->x_behind;
    solver->x_behind = solved;
    writing->block = block;
    worker_submit(&writing->worker, (struct worker_task){write_block, writing, first, 0});
    return STATUS_OK;
}

static int solve_blocks(struct solver *solver, struct writing *writing)
{
    bool split = solver->complex_b.data;
    struct view b = split ? solver->complex_b : solver->b;
    int64_t total = rhs_count(solver->job);
    for (int64_t first = 0; first < total; first += b.cols) {
        int64_t count = min64(b.cols, total - first);
        if (first && fault_due(FAULT_LATE_STOP))
            checkpoint_request_stop(STOP_TERMINATED);
        if (first && checkpoint_stopping(solver->run->checkpoint))
            return STATUS_MUST_STOP;
        meter_progress((double)first / (double)total, first / b.cols + 1, divide_up(total, b.cols));
        meter_phase("solve");
        if (!solver->rhs_scaling && !solver->is_solved)
            TRY(read_rhs(solver, first, view_cols(b, 0, count)));
        if (split)
            pair_up(view_cols(b, 0, count), solver->b, true);
        TRY(solver_solve(solver, first, count << split));
        struct view x = view_cols(split ? solver->complex_x : solver->x, 0, count);
        if (split)
            pair_up(x, solver->x, false);
        estimates_note(solver, first, count);
        if (writing->file)
            TRY(write_solutions(solver, writing, first, x));
    }
    return writing->worker.started ? worker_wait_all(&writing->worker) : STATUS_OK;
}

static int write_solution(struct solver *solver)
{
    const struct job *job = solver->job;
    struct writing writing = {0};
    struct result_shape shape = {job->type, job->cols, rhs_count(job),
                                 .is_vector = job->inputs->target.info.is_vector};
    int status = ranks_rank(solver->run->ranks)
                     ? STATUS_OK
                     : result_file_open(&writing.file, solver->run->stage_dir, "solution",
                                        job->spec->output.format, shape, solver->result_buffer);
    status = status ? status : solve_blocks(solver, &writing);
    worker_stop(&writing.worker);
    return result_file_close(writing.file, status);
}

int solver_run_job(struct solver *solver, struct factorization factors, struct run *run)
{
    TRY(solver_start(solver, factors, run));
    if (solver->job->inputs->target.present) {
        TRY(write_solution(solver));
    } else {
        column_randomize(solver->b, 0, 3);
        TRY(solver_solve(solver, RANDOM_RHS, 1));
    }
    verdict_report(solver);
    return estimates_finish(solver);
}
