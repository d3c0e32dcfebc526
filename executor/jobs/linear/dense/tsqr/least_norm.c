/* The solution of least norm, from the SVD of TSQR's triangle, which has A's singular values.
 *
 * With A = Q R it is R^+ Q^H B. With a wide A = R^H Q^H it is A^H R^+ R^+H B, in one more pass. */
#include "backend/least_norm.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/tsqr/tsqr.h"
#include "jobs/linear/shapes.h"
#include "matrix/formats/result_file.h"

enum { CHUNK_ENTRIES = 1 << 18 };

struct least_norm {
    struct tsqr *tsqr;
    const struct job *job; /* the user's, which for a wide matrix is not TSQR's */
    bool is_wide;
    struct view triangle;
    struct view solved;  /* the right-hand sides, and after them `inverse` */
    struct view inverse; /* R^+, where that is needed */
    struct view x, residuals;
    struct view chunk, between; /* for a wide matrix: rows of its adjoint, and two products */
    double *values;
    void *work, *result_buffer;
    struct regression regression;
};

static void take(struct least_norm *self, struct arena *arena)
{
    enum element type = double_of(self->job->type);
    int64_t order = self->tsqr->job->cols, count = rhs_count(self->job);
    int64_t inverted = self->is_wide || regression_has_errors(self->job) ? order : 0;
    arena_phase(arena, "solve");
    /* Given a row as its vector, OpenBLAS's zgemv reads one entry past it. */
    self->triangle =
        view_cols(arena_take_view(arena, IN_HOST, "R in double", type, order, order + 1), 0, order);
    self->solved = arena_take_view(arena, IN_HOST, "solutions", type, order, count + inverted);
    self->inverse = view_cols(self->solved, count, inverted);
    self->values = arena_take(arena, IN_HOST, "singular values", order * sizeof(double));
    self->work = arena_take(arena, IN_HOST, "SVD workspace",
                            least_norm_bytes(type, order, count + inverted));
    self->residuals = arena_take_view(arena, IN_HOST, "residuals", type,
                                      self->is_wide ? order : order + count, count);
    self->result_buffer = arena_take(arena, IN_HOST, "output buffer", RESULT_BUFFER_BYTES);
    self->x = view_cols(self->solved, 0, count);
    if (self->is_wide) {
        int64_t rows = min64(max64(CHUNK_ENTRIES / order, order), self->job->cols);
        self->x = arena_take_view(arena, IN_HOST, "wide solutions", type, self->job->cols, count);
        self->chunk = arena_take_view(arena, IN_HOST, "chunk of the input", type, rows, order);
        self->between = arena_take_view(arena, IN_HOST, "multipliers", type, order, count);
    }
    regression_take(&self->regression, self->job,
                    (struct lent_buffers){self->tsqr->system.reader.buffers, self->result_buffer},
                    arena);
}

static void multiply(const struct least_norm *self, double alpha, enum transform op, struct view a,
                     struct view b, double beta, struct view c)
{
    struct device *cpu = self->tsqr->run->cpu;
    cpu->ops->multiply(cpu, LANE_COMPUTE, alpha, op, a, PLAIN, b, beta, c);
}

/* The triangle's columns from `first` on, in the user's units. */
static void unscale(const struct least_norm *self, struct view to, int64_t first,
                    const double *scales)
{
    view_copy(to, view_block(self->tsqr->triangle, 0, first, to.rows, to.cols));
    for (int64_t col = 0; col < to.cols; col++)
        column_scale(to, col, (struct weights){NULL, 1 / scales[col]});
}

static int check_range(const struct least_norm *self)
{
    const struct tsqr *tsqr = self->tsqr;
    bool is_finite = true, in_range = true;
    for (int64_t col = 0; col < tsqr->width; col++) {
        bool of_matrix = col < self->triangle.cols;
        if (!of_matrix && self->is_wide)
            break;
        double size = column_max(of_matrix ? self->triangle : self->residuals,
                                 of_matrix ? col : col - self->triangle.cols, UNWEIGHTED);
        is_finite &= isfinite(size);
        in_range &= size == 0 || size_is_in_range(size, self->job->type);
    }
    if (!in_range && !tsqr->system.scaling.level)
        return STATUS_RESCALED;
    return is_finite ? STATUS_OK
                     : fail(STATUS_INPUT, "%s: the norm of a column overflows; change its units",
                            job_matrix_name(self->job));
}

static int solve_triangle(struct least_norm *self)
{
    const struct job *job = self->job;
    const struct tsqr *tsqr = self->tsqr;
    int64_t order = self->triangle.rows;
    least_norm_routine *routine;
    *(void **)&routine = backend_symbol(tsqr->run->cpu, LEAST_NORM_SYMBOL);
    if (!routine)
        return fail(STATUS_SYSTEM,
                    "the CPU backend lacks " LEAST_NORM_SYMBOL "; install matfit again");
    unscale(self, self->triangle, 0, tsqr->system.scaling.col_scales);
    if (!self->is_wide) {
        unscale(self, self->residuals, order, tsqr->rhs_scaling.col_scales);
        view_copy(self->x, view_rows(self->residuals, 0, order));
    }
    TRY(check_range(self));
    for (int64_t col = 0; col < self->inverse.cols; col++)
        view_set(self->inverse, col, col, 1);
    /* Below epsilon, the singular values are the factorization's rounding. */
    double epsilon = element_epsilon(job->type), rcond = job->spec->params.rcond;
    rcond =
        rcond < 0 ? fmin(epsilon * (double)max64(job->rows, job->cols), 0.5) : fmax(rcond, epsilon);
    tsqr->run->cpu->ops->set_threads(tsqr->run->cpu, tsqr->fit->cpus);
    self->regression.rank = routine(self->triangle, self->solved, rcond, self->values, self->work);
    if (self->regression.rank < 0)
        return fail(STATUS_NUMERIC, "%s: the SVD of its triangle does not converge",
                    job_matrix_name(job));
    if (self->is_wide)
        return STATUS_OK;
    unscale(self, self->triangle, 0, tsqr->system.scaling.col_scales);
    multiply(self, -1, PLAIN, self->triangle, self->x, 1, view_rows(self->residuals, 0, order));
    return STATUS_OK;
}

/* x += A^H R^+ R^+H r, and r = r - A of that. A second pass is a step of refinement. */
static int pass_wide(struct least_norm *self)
{
    struct block_reader reader =
        reader_of(self->tsqr->system.reader, self->job->inputs->matrix.source, NULL);
    struct view y = view_cols(self->solved, 0, self->x.cols);
    multiply(self, 1, ADJOINT, self->inverse, self->residuals, 0, self->between);
    multiply(self, 1, PLAIN, self->inverse, self->between, 0, y);
    TRY(reader_read(
        &(struct block_reader){1, reader.buffers, .source = self->job->inputs->target.source},
        false, 0, 0, self->residuals));
    for (int64_t row = 0; row < self->x.rows; row += self->chunk.rows) {
        struct view chunk = view_rows(self->chunk, 0, min64(self->chunk.rows, self->x.rows - row));
        struct view x = view_rows(self->x, row, chunk.rows);
        if (checkpoint_stopping(self->tsqr->run->checkpoint))
            return STATUS_MUST_STOP;
        TRY(reader_read(&reader, true, row, 0, chunk));
        multiply(self, 1, PLAIN, chunk, y, 1, x);
        multiply(self, -1, ADJOINT, chunk, x, 1, self->residuals);
    }
    return STATUS_OK;
}

static int solve_wide(struct least_norm *self)
{
    struct block_reader rhs =
        reader_of(self->tsqr->system.reader, self->job->inputs->target.source, NULL);
    TRY(reader_read(&rhs, false, 0, 0, self->residuals));
    TRY(pass_wide(self));
    return pass_wide(self);
}

/* The bound is Wedin's (1973), with the gap below the last singular value that counts. */
static void report(const struct least_norm *self, json_t *result)
{
    int64_t rank = self->regression.rank, order = self->triangle.rows;
    double largest = self->values[0], least = rank ? self->values[rank - 1] : 0;
    double gap = least - (rank < order ? self->values[rank] : 0), residual = 0, error = 0;
    for (int64_t col = 0; col < self->x.cols; col++) {
        double left = column_norm(self->residuals, col, UNWEIGHTED),
               size = column_max(self->x, col, UNWEIGHTED);
        residual = fmax(residual, left);
        if (size > 0)
            error = fmax(error, 4 * sqrt((double)self->x.rows) * element_epsilon(self->job->type) *
                                    ratio(largest, gap) * (1 + left / least / size));
    }
    error = fmin(fmax(error, DBL_EPSILON), DBL_MAX);
    int digits = (int)fmax(0, floor(-log10(error)));
    json_object_update_new(
        result, json_pack("{s:s, s:I, s:f, s:f, s:f, s:i, s:f}", "factorization", "qr", "rank",
                          (json_int_t)rank, "largest_singular_value", fmin(largest, DBL_MAX),
                          "least_singular_value", fmin(least, DBL_MAX), "forward_error", error,
                          "correct_digits", digits, "residual_norm", fmin(residual, DBL_MAX)));
    if (error > sqrt(element_epsilon(self->job->type)))
        job_warning(
            "the solution may have only %d correct digits: the last singular value that counts is "
            "%.1e of the largest",
            digits, least / largest);
}

static void note_estimates(struct least_norm *self)
{
    struct regression *regression = &self->regression;
    if (!regression->estimates.data)
        return;
    view_copy(regression->estimates, self->x);
    for (int64_t col = 0; col < self->x.cols; col++)
        regression->residual_norms[col] = column_norm(self->residuals, col, UNWEIGHTED);
    if (!self->is_wide && self->inverse.cols)
        view_transpose(self->triangle, self->inverse);
    for (int64_t col = 0; regression_has_errors(self->job) && col < self->x.rows; col++)
        regression->spreads[col] =
            self->is_wide ? NAN : column_norm(self->triangle, col, UNWEIGHTED);
}

static int write_solution(const struct least_norm *self)
{
    const struct job *job = self->job;
    struct result_file *file;
    struct result_shape shape = {job->type, self->x.rows, self->x.cols,
                                 .is_vector = job->inputs->target.info.is_vector};
    if (!view_within(self->x, element_is_double(job->type) ? DBL_MAX : FLT_MAX))
        return fail(STATUS_INPUT, "the solution is too large for %s; change the units of inputs.B",
                    element_name(job->type));
    if (ranks_rank(self->tsqr->run->ranks))
        return STATUS_OK;
    TRY(result_file_open(&file, self->tsqr->run->stage_dir, "solution", job->spec->output.format,
                         shape, self->result_buffer));
    return result_file_close(file, result_file_write(file, 0, 0, self->x, false));
}

static int solve(struct least_norm *self)
{
    meter_phase("solve");
    TRY(solve_triangle(self));
    if (self->is_wide)
        TRY(solve_wide(self));
    TRY(write_solution(self));
    report(self, self->tsqr->run->result);
    note_estimates(self);
    return regression_write(&self->regression, self->tsqr->run);
}

int tsqr_solve_least_norm(struct tsqr *tsqr, struct arena *arena)
{
    const struct job *wide = model_of(tsqr->job)->adjoint_of;
    struct least_norm self = {tsqr, wide ? wide : tsqr->job, .is_wide = wide};
    take(&self, arena);
    return !tsqr->run || arena->status ? arena->status : solve(&self);
}
