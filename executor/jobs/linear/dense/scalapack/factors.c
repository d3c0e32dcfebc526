#include "jobs/linear/dense/scalapack/factors.h"

#include "backend/blas_memory.h"
#include "base/meter.h"
#include "base/module.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/method.h"
#include "jobs/linear/dense/methods/determinant.h"
#include "jobs/linear/dense/scalapack/spread.h"

#include <complex.h>
#include <malloc.h>

#define LIBRARY_BYTES (2 * MIB)
enum { STRIP_LINES = 64, MOST_PACKED_COLUMNS = 16384 };

int64_t spread_block_size(int cpus)
{
    return cpus < 4 ? 128 : 256;
}

static void take_matrix(struct spread_factors *factors, const struct job *job,
                        const struct fit *fit, struct arena *arena)
{
    int order = (int)job->rows, block = (int)spread_block_size(fit->cpus);
    /* Smaller blocks make room for QR's workspace where LU fitted. */
    if (model_of(job)->stage == STAGE_QR)
        block /= 4;
    *factors = (struct spread_factors){.shape = model_of(job)->shape,
                                       .grid = grid_squarest(fit->nodes, 0)};
    factors->shape.adjoint = false;
    struct view local = arena_keep_view(arena, IN_HOST, "this node's blocks of A", job->type,
                                        most_dealt(order, block, factors->grid.rows),
                                        most_dealt(order, block, factors->grid.cols));
    factors->matrix = (struct spread){&factors->grid, order, order, block, block, local};
    arena_note(arena, IN_HOST, "ScaLAPACK's code", LIBRARY_BYTES, true);

    /* gemr2d packs what it sends and what it gets; a round may go to one grid row or column. */
    arena_note(arena, IN_HOST, "ScaLAPACK's buffers",
               bytes_mul3((int64_t)3 * STRIP_LINES + block, order, element_size(job->type)), false);
}

static int open_library(struct spread_factors *factors, struct ranks *ranks)
{
    factors->library =
        module_load(SCALAPACK_MODULE, RTLD_LOCAL, "matfit_scalapack", "ScaLAPACK", NULL);
    if (!factors->library)
        return STATUS_SYSTEM;
    /* A fixed threshold, so that the buffers it frees go back to the system. */
    mallopt(M_MMAP_THRESHOLD, 1 * MIB);
    factors->ranks = ranks;
    factors->grid = grid_squarest(ranks_size(ranks), ranks_rank(ranks));
    factors->library->open_grid(&factors->grid);
    return STATUS_OK;
}

/* Each rank reads whole lines of the input, a strip of them in each round. `across` is for columns.
 */
static int read_strips(struct spread_factors *factors, struct dense_system *system,
                       struct view buffer, bool across)
{
    int ranks = ranks_size(factors->ranks), order = factors->matrix.rows;
    struct grid line = {.rows = across ? 1 : ranks, .cols = across ? ranks : 1};
    factors->library->open_grid(&line);
    for (int first = 0; first < order; first += ranks * STRIP_LINES) {
        int lines = (int)min64(ranks * STRIP_LINES, order - first);
        int64_t own = ranks_rank(factors->ranks) * STRIP_LINES;
        int64_t count = min64(STRIP_LINES, lines - own);
        meter_switch(ACTIVITY_PARSE);
        if (count > 0) {
            struct view strip = (across ? view_cols : view_rows)(buffer, 0, count);
            int64_t row = across ? 0 : first + own, col = across ? first + own : 0;
            TRY(reader_read(&system->reader, false, row, col, strip));
            summary_add(&system->summary, false, row, col, strip, system->reader.threads);
        }
        meter_switch(ACTIVITY_COMMUNICATION);
        factors->library->copy(factors->matrix, across ? 0 : first, across ? first : 0,
                               (struct spread){&line, across ? order : lines,
                                               across ? lines : order, (int)buffer.rows,
                                               (int)buffer.cols, buffer});
        meter_progress((double)(first + lines) / order, 1, 1);
    }
    meter_switch(ACTIVITY_COMPUTE);
    factors->library->close_grid(&line);
    return solver_review(&system->summary, &system->scaling, factors->shape.type, factors->ranks);
}

int spread_load(struct spread_factors *factors, struct dense_system *system, const struct fit *fit,
                const struct run *run, struct arena *arena)
{
    const struct job *job = system->solver.job;
    bool across = reads_by_columns(&job->inputs->matrix.info, false);
    arena_phase(arena, "load");
    take_matrix(factors, job, fit, arena);
    struct view buffer =
        arena_take_view(arena, IN_HOST, "strip of A", job->type, across ? job->rows : STRIP_LINES,
                        across ? STRIP_LINES : job->rows);
    if (!run)
        return STATUS_OK;
    meter_phase("load");
    TRY(arena->status);
    TRY(open_library(factors, run->ranks));
    return read_strips(factors, system, buffer, across);
}

static void take_factoring(struct spread_factors *factors, int64_t rhs, int cpus,
                           struct arena *arena)
{
    struct view local = factors->matrix.local;
    int64_t block = factors->matrix.block_rows;
    factors->rhs = factors->matrix;
    factors->rhs.local = arena_keep_view(arena, IN_HOST, "this node's blocks of B", local.type,
                                         local.rows, most_dealt(rhs, block, factors->grid.cols));
    int64_t edges = local.rows + max64(local.cols, factors->rhs.local.cols) + 2 * block;
    if (factors->shape.method == &panel_qr) {
        factors->tau = arena_keep_view(arena, IN_HOST, "tau", local.type, local.cols, 1).data;
        factors->work = arena_keep_view(arena, IN_HOST, "workspace", local.type, edges * block, 1);
    } else {
        factors->pivots = arena_keep(arena, IN_HOST, "pivots", edges * sizeof(int));
    }
    /* Copies of a block row and a block column, and as much again for sending them. */
    arena_note(arena, IN_HOST, "ScaLAPACK's buffers",
               bytes_mul3(2 * edges, block, element_size(local.type)), true);
    int64_t depth = factors->shape.method->is_unitary ? local.rows : block;
    blas_note_memory(arena,
                     (struct blas_calls){local.type, local.rows, rhs, local.rows, cpus, false});
    /* Unlike our own, its products span all the columns, and OpenBLAS packs each. */
    arena_note(arena, IN_HOST, "OpenBLAS's packed columns",
               min64(local.cols, MOST_PACKED_COLUMNS) *
                   min64(depth * element_size(local.type), 3 * KIB),
               true);
}

int spread_factor(struct spread_factors *factors, int64_t rhs, int cpus, const struct run *run,
                  struct arena *arena)
{
    arena_phase(arena, "factor");
    take_factoring(factors, rhs, cpus, arena);
    if (!run)
        return STATUS_OK;
    meter_phase("factor");
    TRY(arena->status);
    run->cpu->ops->set_threads(run->cpu, cpus);
    TRY(factors->library->factor(factors));
    meter_count(COUNT_FLOPS,
                shape_flops(&factors->shape, factors->shape.cols) / ranks_size(factors->ranks));
    return STATUS_OK;
}

/* Every rank has the whole block, before and after. */
static int apply(void *context, enum part part, enum transform op, struct view block)
{
    const struct spread_factors *factors = context;
    struct spread rhs = factors->rhs;
    rhs.cols = (int)block.cols;
    spread_take(rhs, block);
    TRY(factors->library->solve(factors, part, op, rhs));
    view_zero(block);
    spread_put(block, rhs);
    return ranks_sum(factors->ranks, block.data, block.stride * block.cols, block.type);
}

static int diagonal(void *context, struct view to)
{
    const struct spread_factors *factors = context;
    view_zero(to);
    for (int64_t index = 0, row, col; index < to.cols; index++)
        if (spread_find_diagonal(factors->matrix, index, &row, &col))
            view_set(to, 0, index, view_get(factors->matrix.local, row, col));
    return ranks_sum(factors->ranks, to.data, to.cols, to.type);
}

/* The rank that has an entry of the diagonal has its pivot and its tau too. */
static int determinant(void *context, struct determinant *found)
{
    const struct spread_factors *factors = context;
    struct view local = factors->matrix.local;
    double complex logarithm = 0;
    for (int64_t index = 0, row, col; index < factors->matrix.cols; index++) {
        if (!spread_find_diagonal(factors->matrix, index, &row, &col))
            continue;
        logarithm += determinant_logarithm(&factors->shape, view_block(local, row, col, 1, 1));
        if (factors->shape.method == &panel_qr)
            logarithm += clog(panel_qr.lower_sign(
                view_cols(view_of(factors->tau, local.type, 1, local.cols), col, 1)));
        else if (factors->shape.method == &panel_lu && factors->pivots[row] != index + 1)
            logarithm += I * M_PI;
    }
    return determinant_gather(&factors->shape, logarithm, factors->ranks, found);
}

struct inverse spread_inverse(struct spread_factors *factors)
{
    return (struct inverse){&factors->shape, apply, diagonal, factors, determinant};
}
