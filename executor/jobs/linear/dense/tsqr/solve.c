/* The tsqr method's back substitution, and the second pass that checks it against the input. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/condition.h"
#include "jobs/linear/dense/solution.h"
#include "jobs/linear/dense/tsqr/tsqr.h"
#include "jobs/linear/verdict.h"

#include <math.h>

/* What one thread has seen. */
struct tally {
    struct view chunk;
    struct view gradient; /* A^H r */
    double *row_sums;
    struct sums columns; /* of [A r] */
    double *maxima;      /* of each column of B, then of A's row sums */
};

struct checking {
    struct tsqr *tsqr;
    struct view solution; /* in the job's type */
    struct view x, vector, chunks, gradients;
    double *row_sums, *totals, *maxima;
    void *result_buffer;
};

static int64_t maxima_count(const struct tsqr *tsqr)
{
    return tsqr->width - tsqr->job->cols + 1;
}

static void lay_out(struct checking *checking, struct arena *arena)
{
    const struct tsqr *tsqr = checking->tsqr;
    const struct job *job = tsqr->job;
    enum element type = element_of(element_is_complex(job->type), true);
    int64_t threads = tsqr->reader.threads, rhs = tsqr->width - job->cols;
    arena_phase(arena, "verify");
    checking->solution = arena_take_view(arena, IN_HOST, "solutions", job->type, job->cols, rhs);
    checking->x = arena_take_view(arena, IN_HOST, "solutions in double", type, job->cols, rhs);
    checking->vector =
        arena_take_view(arena, IN_HOST, "condition estimate", job->type, job->cols, 1);
    checking->chunks = arena_take_view(arena, IN_HOST, "chunks of rows", type, tsqr->chunk_rows | 8,
                                       threads * tsqr->width);
    checking->gradients =
        arena_take_view(arena, IN_HOST, "gradients", type, job->cols, threads * rhs);
    checking->row_sums = arena_take(arena, IN_HOST, "row sums",
                                    bytes_mul3(threads, tsqr->chunk_rows, sizeof(double)));
    checking->totals = arena_take(arena, IN_HOST, "column sums",
                                  bytes_mul3(threads, 2 * tsqr->width, sizeof(double)));
    checking->maxima =
        arena_take(arena, IN_HOST, "norms",
                   bytes_mul3(threads * tsqr->fit->nodes, maxima_count(tsqr), sizeof(double)));
    checking->result_buffer = arena_take(arena, IN_HOST, "output buffer", RESULT_BUFFER_BYTES);
}

static struct tally tally_of(const struct checking *checking, int thread)
{
    const struct tsqr *tsqr = checking->tsqr;
    int64_t rhs = checking->x.cols,
            worker = ranks_rank(tsqr->run->ranks) * tsqr->reader.threads + thread;
    double *totals = checking->totals + thread * 2 * tsqr->width;
    return (struct tally){view_cols(checking->chunks, thread * tsqr->width, tsqr->width),
                          view_cols(checking->gradients, thread * rhs, rhs),
                          checking->row_sums + thread * tsqr->chunk_rows,
                          {totals, totals + tsqr->width, NULL},
                          checking->maxima + worker * maxima_count(tsqr)};
}

static struct view chunk_of(void *context, int thread)
{
    return tally_of(context, thread).chunk;
}

static int check_chunk(void *context, int thread, struct view rows)
{
    const struct checking *checking = context;
    struct device *cpu = checking->tsqr->run->cpu;
    struct tally tally = tally_of(checking, thread);
    struct view x = checking->x, a = view_cols(rows, 0, x.rows),
                r = view_cols(rows, x.rows, x.cols);
    view_zero(view_of(tally.row_sums, REAL64, rows.rows, 1));
    sum_rows(a, (struct sums){tally.row_sums, NULL, NULL}, NULL);
    tally.maxima[x.cols] = fmax(tally.maxima[x.cols], largest(tally.row_sums, rows.rows));
    for (int64_t col = 0; col < x.cols; col++)
        tally.maxima[col] = fmax(tally.maxima[col], column_max(r, col));
    cpu->ops->multiply(cpu, LANE_COMPUTE, -1, PLAIN, a, PLAIN, x, 1, r);
    cpu->ops->multiply(cpu, LANE_COMPUTE, 1, ADJOINT, a, PLAIN, r, 1, tally.gradient);
    sum_columns(rows, tally.columns);
    return STATUS_OK;
}

/* Adds `count` runs of `length` values into the first, over all nodes. */
static int add_up(struct ranks *ranks, double *values, int64_t length, int count)
{
    for (int64_t at = length; at < length * count; at++)
        values[at % length] += values[at];
    return ranks_sum(ranks, values, length, REAL64);
}

static double overall_maximum(const struct checking *checking, int64_t index)
{
    const struct tsqr *tsqr = checking->tsqr;
    double found = 0;
    for (int worker = 0; worker < tsqr->reader.threads * tsqr->fit->nodes; worker++)
        found = fmax(found, checking->maxima[worker * maxima_count(tsqr) + index]);
    return found;
}

static int check(struct checking *checking)
{
    struct tsqr *tsqr = checking->tsqr;
    struct ranks *ranks = tsqr->run->ranks;
    struct view x = checking->x;
    int threads = tsqr->reader.threads;
    tsqr_share_cores(tsqr);
    for (int64_t row = 0; row < tsqr->longest; row += tsqr_round_rows(tsqr)) {
        if (checkpoint_stopping(tsqr->run->checkpoint))
            return tsqr_save(tsqr, tsqr->longest);
        TRY(tsqr_round(tsqr, row, (struct chunk_visitor){chunk_of, check_chunk, checking, NULL}));
    }
    TRY(add_up(ranks, checking->totals, 2 * tsqr->width, threads));
    TRY(add_up(ranks, checking->gradients.data, x.rows * x.cols * (1 + element_is_complex(x.type)),
               threads));
    return ranks_sum(ranks, checking->maxima, threads * tsqr->fit->nodes * maxima_count(tsqr),
                     REAL64);
}

static int apply_triangle(void *context, enum part part, enum transform op, struct view block)
{
    (void)part;
    const struct tsqr *tsqr = context;
    tsqr->run->cpu->ops->solve_triangle(tsqr->run->cpu, LANE_COMPUTE, UPPER, op, tsqr->triangle,
                                        block);
    return STATUS_OK;
}

static int copy_diagonal(void *context, struct view to)
{
    struct view from = view_block(((const struct tsqr *)context)->triangle, 0, 0, 1, to.cols);
    from.stride++;
    view_copy(to, from);
    return STATUS_OK;
}

static int judge(const struct checking *checking)
{
    struct tsqr *tsqr = checking->tsqr;
    const struct job *job = tsqr->job;
    struct sums sums = tally_of(checking, 0).columns;
    struct condition condition;
    TRY(estimate_qr((struct inverse){&model_of(job)->shape, apply_triangle, copy_diagonal, tsqr},
                    checking->vector, sums, &condition));
    TRY(condition_judge(job, job->type, condition.rcond, condition.weakest, tsqr->run->result));

    double errors[] = {0, 0}, residual_norm = 0;
    double row_norm = overall_maximum(checking, checking->x.cols),
           col_norm = largest(sums.plain, job->cols);
    for (int64_t col = 0; col < checking->x.cols; col++) {
        errors[1] = backward_error_of(column_max(checking->gradients, col) / col_norm, row_norm,
                                      column_max(checking->x, col), overall_maximum(checking, col));
        errors[0] = largest(errors, 2);
        residual_norm = fmax(residual_norm, norm_from_sums(sums.plain[job->cols + col],
                                                           sums.squared[job->cols + col]));
    }
    return solution_judge(job, errors[0], residual_norm, tsqr->run->result);
}

int tsqr_solve(struct tsqr *tsqr, struct arena *arena)
{
    struct checking checking = {tsqr, .totals = NULL};
    lay_out(&checking, arena);
    if (!tsqr->run || arena->status)
        return arena->status;
    meter_phase("verify");
    view_copy(checking.solution,
              view_block(tsqr->triangle, 0, tsqr->job->cols, checking.x.rows, checking.x.cols));
    apply_triangle(tsqr, PART_UPPER, PLAIN, checking.solution);
    view_copy(checking.x, checking.solution);
    TRY(check(&checking));
    TRY(judge(&checking));
    struct result_file *file;
    TRY(solution_open(&file, tsqr->job, tsqr->run, checking.result_buffer));
    return result_file_close(file,
                             file ? result_file_write(file, 0, 0, checking.x, false) : STATUS_OK);
}
