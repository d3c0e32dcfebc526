#include "jobs/linear/dense/residual.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"

#define THREAD_CHUNK_BYTES (2 * MIB)
/* With many right-hand sides the product is a gemm, which needs some depth. */
enum { GEMM_DEPTH = 64 };

static struct sums take_sums(struct arena *arena, int64_t count, bool squared, bool scaled)
{
    double *all = arena_take(arena, IN_HOST, "row and column sums",
                             bytes_mul3(count, 1 + squared + scaled, sizeof *all));
    return all ? (struct sums){all, squared ? all + count : NULL, scaled ? all + count : NULL}
               : (struct sums){0};
}

void original_layout(struct original *original, const struct job *job, struct reader reader,
                     int64_t rhs, struct arena *arena)
{
    enum element type = element_of(element_is_complex(job->type), true);
    bool by_rows = !reads_by_columns(&job->inputs->matrix.info, false);
    bool is_qr = job->spec->job == JOB_QR, wide = job->rows < job->cols;
    int64_t length = by_rows ? job->cols : job->rows, count = by_rows ? job->rows : job->cols;
    int64_t each = max64(1, THREAD_CHUNK_BYTES / (length * element_size(type)));
    int64_t lines = max64(each * reader.threads, min64(rhs, GEMM_DEPTH));
    *original = (struct original){job, reader, by_rows, .summed = false};
    original->chunk =
        arena_take_view(arena, IN_HOST, "chunk of the input", type, length, min64(lines, count));
    original->rows = take_sums(arena, job->rows, is_qr && wide, !is_qr && !by_rows);
    original->cols = take_sums(arena, job->cols, is_qr && !wide, !is_qr && by_rows);
}

struct product {
    struct original *original;
    struct device *cpu;
    double alpha;
    bool along; /* the result runs along the lines; otherwise each line gives one row of it */
    struct view by, to;
};

static int take_lines(const struct product *product, int thread, int64_t first, struct view lines)
{
    const struct original *original = product->original;
    struct device *cpu = product->cpu;
    if (!original->held.data)
        TRY(reader_read_as(&original->reader, thread, original->job->inputs->matrix.source,
                           original->by_rows, 0, first, lines));
    if (!original->summed)
        sum_columns(lines, sums_from(original->by_rows ? original->rows : original->cols, first));
    if (!product->along && lines.cols)
        cpu->ops->multiply(cpu, LANE_COMPUTE, product->alpha, ADJOINT, lines, PLAIN, product->by, 1,
                           view_rows(product->to, first, lines.cols));
    return STATUS_OK;
}

static void take_band(const struct product *product, int64_t first, int64_t row, struct view band)
{
    const struct original *original = product->original;
    struct device *cpu = product->cpu;
    if (!original->summed)
        sum_rows(band, sums_from(original->by_rows ? original->cols : original->rows, row),
                 (original->by_rows ? original->rows : original->cols).plain + first);
    if (product->along && band.rows)
        cpu->ops->multiply(cpu, LANE_COMPUTE, product->alpha, PLAIN, band, PLAIN,
                           view_rows(product->by, first, band.cols), 1,
                           view_rows(product->to, row, band.rows));
}

/* Threads split the chunk by lines and then across them, so that none writes where another does. */
static int take_chunk(const struct product *product, int64_t first, struct view chunk)
{
    int status = STATUS_OK, threads = product->original->reader.threads;
#pragma omp parallel num_threads(threads) reduction(failure : status)
    {
#pragma omp for
        for (int thread = 0; thread < threads; thread++) {
            int64_t col = share_start(chunk.cols, thread, threads);
            int64_t end = share_start(chunk.cols, thread + 1, threads);
            if (!status)
                status = take_lines(product, thread, first + col, view_cols(chunk, col, end - col));
        }
#pragma omp for nowait
        for (int thread = 0; thread < threads; thread++) {
            int64_t row = share_start(chunk.rows, thread, threads);
            int64_t end = share_start(chunk.rows, thread + 1, threads);
            take_band(product, first, row, view_rows(chunk, row, end - row));
        }
    }
    return status;
}

static struct view chunk_at(const struct original *original, int64_t first, int64_t count)
{
    return original->held.data ? view_cols(original->held, first, count)
                               : view_cols(original->chunk, 0, count);
}

static int take_chunks(const struct product *product, struct run *run)
{
    const struct original *original = product->original;
    int64_t count = original->by_rows ? original->job->rows : original->job->cols;
    int64_t step = original->chunk.cols, chunks = divide_up(count, step);
    int nodes = ranks_size(run->ranks);
    for (int64_t round = 0; round < chunks; round += nodes) {
        int64_t first = (round + ranks_rank(run->ranks)) * step;
        if (checkpoint_stopping(run->checkpoint))
            return MUST_STOP;
        if (first < count)
            TRY(take_chunk(product, first, chunk_at(original, first, min64(step, count - first))));
        meter_progress((double)(round + 1) / (double)chunks, round + 1, chunks);
    }
    return STATUS_OK;
}

static int share_sums(struct ranks *ranks, struct sums sums, int64_t count)
{
    return ranks_sum(ranks, sums.plain, count * (sums.squared || sums.scaled ? 2 : 1), REAL64);
}

int original_multiply(struct original *original, struct run *run, double alpha, enum transform op,
                      struct view by, struct view to)
{
    struct product product = {original, run->cpu, alpha, original->by_rows == (op == ADJOINT),
                              by,       to};
    if (ranks_rank(run->ranks))
        view_zero(to);
    run->cpu->ops->set_threads(run->cpu, 1);
    TRY(take_chunks(&product, run));
    TRY(ranks_sum(run->ranks, to.data, to.rows * to.cols, to.type));
    if (!original->summed) {
        TRY(share_sums(run->ranks, original->rows, original->job->rows));
        TRY(share_sums(run->ranks, original->cols, original->job->cols));
    }
    original->summed = true;
    return STATUS_OK;
}
