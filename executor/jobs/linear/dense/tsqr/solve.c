/* TSQR's triangle as a factorization. The right-hand sides went through it with A. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/tsqr/from_gram.h"

/* Right-hand sides that are refined in one pass over the rows. */
enum { BLOCK = 32 };

int tsqr_apply_triangle(void *context, enum part part, enum transform op, struct view block)
{
    (void)part;
    const struct tsqr *tsqr = context;
    tsqr->run->cpu->ops->solve_triangle(tsqr->run->cpu, LANE_COMPUTE, UPPER, op, tsqr->triangle,
                                        block);
    return STATUS_OK;
}

int tsqr_copy_diagonal(void *context, struct view to)
{
    view_copy(to, view_cols(diagonal_of(((const struct tsqr *)context)->triangle), 0, to.cols));
    return STATUS_OK;
}

/* Of a column of the triangle, from `row` down. From row 0 it is the norm of that column of [A B].
 */
static double norm_from(const struct tsqr *tsqr, int64_t row, int64_t col)
{
    struct view part = view_rows(tsqr->column, 0, col + 1 - row);
    view_copy(part, view_block(tsqr->triangle, row, col, part.rows, 1));
    return column_norm(part, 0, UNWEIGHTED);
}

static int solve_carried(void *context, int64_t first, struct view x, struct carried *each)
{
    struct tsqr *tsqr = context;
    if (!tsqr->gram_factor) {
        struct view block = view_cols(tsqr->system.transfer, 0, x.cols);
        view_copy(block, view_block(tsqr->triangle, 0, x.rows + first, x.rows, x.cols));
        tsqr_apply_triangle(tsqr, PART_UPPER, PLAIN, block);
        view_copy(x, block);
    }
    for (int64_t col = 0; col < x.cols; col++) {
        each[col] = (struct carried){norm_from(tsqr, 0, x.rows + first + col),
                                     norm_from(tsqr, x.rows, x.rows + first + col), .gradient = -1};
        if (tsqr->gram_factor)
            gram_solve(tsqr, first + col, column_of(x, col), &each[col]);
        else if (!tsqr->resumed)
            each[col].gradient =
                fit_sketch_gradient(tsqr->sketch, first + col, view_cols(x, col, 1));
    }
    return STATUS_OK;
}

void tsqr_summarize(struct tsqr *tsqr)
{
    struct summary *summary = &tsqr->system.summary;
    int64_t side = min64(summary->rows, summary->cols);
    for (int64_t col = 0; col < side; col++)
        summary->units[col] = norm_from(tsqr, 0, col);
    summary_adopt_units(summary, sqrt((double)side));
}

int tsqr_solve(struct tsqr *tsqr, struct arena *arena)
{
    const struct job *job = tsqr->job;
    struct dense_system *system = &tsqr->system;
    arena_phase(arena, "solve");
    summary_take(&system->summary, job->type, job->rows, job->cols, false, arena);
    tsqr->column =
        arena_take_view(arena, IN_HOST, "column of R", double_of(job->type), tsqr->width, 1);
    system_take_solving(system, &job->inputs->matrix.info,
                        tsqr_is_needed(job) ? BLOCK : min64(rhs_count(job), BLOCK), 1, arena);
    if (!tsqr->run || arena->status)
        return arena->status;
    tsqr_summarize(tsqr);
    for (int64_t col = job->cols; col < tsqr->width && !system->scaling.level; col++)
        if (!size_is_in_range(norm_from(tsqr, 0, col), job->type))
            return STATUS_RESCALED;
    struct factorization factors =
        system_factorization(system,
                             (struct inverse){&model_of(job)->shape, tsqr_apply_triangle,
                                              tsqr_copy_diagonal, .context = tsqr},
                             tsqr->fit->cpus, tsqr->run);
    factors.solve_carried = solve_carried;
    system->solver.rhs_scaling = &tsqr->rhs_scaling;
    return solver_run_job(&system->solver, factors, tsqr->run);
}
