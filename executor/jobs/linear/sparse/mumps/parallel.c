#include "jobs/linear/sparse/mumps/session.h"

#include "base/meter.h"
#include "base/module.h"
#include "base/sizes.h"
#include "base/status.h"

#include <malloc.h>

/* MUMPS deals out whole subtrees, so one node gets more than its share. */
#define IMBALANCE 1.2
#define MESSAGE_BYTES (8 * MIB)
#define MODULE_CODE_BYTES (4 * MIB)

uint64_t parallel_heap_bytes(const struct analysis *analysis, int nodes, int64_t block)
{
    uint64_t front =
        bytes_mul3(analysis->front_rows, analysis->front_cols, element_size(analysis->type));
    struct lu_sizes sizes = is_symmetric(analysis->structure) ? analysis->symmetric : analysis->lu;
    /* A band's tree is a long chain of like fronts, which one node gets whole. */
    bool is_chain = analysis_unsymmetric(*analysis).factor_entries / analysis->front_rows >
                    max64(analysis->rows / 4, 20 * analysis->front_rows);
    double shared = (double)(sizes.in_core_bytes + front) * (is_chain ? 1 : IMBALANCE / nodes);
    /* Two buffers to send to each rank, and one to receive. */
    uint64_t exchange = bytes_mul3(2 * nodes + 1, MUMPS_EXCHANGE_ENTRIES,
                                   2 * sizeof(int32_t) + element_size(analysis->type));
    return (uint64_t)shared + MESSAGE_BYTES + exchange + lu_solving_bytes(analysis, block);
}

void parallel_take(struct lu_parallel *parallel, const struct analysis *analysis, int64_t nnz,
                   struct arena *arena)
{
    nnz += lu_zero_count(analysis);
    uint64_t index_bytes = bytes_mul(nnz, sizeof(int32_t));
    arena_note(arena, IN_HOST, "parallel MUMPS's code", MODULE_CODE_BYTES, true);
    parallel->share =
        (struct triplets){.rows = arena_take(arena, IN_HOST, "rows for MUMPS", index_bytes),
                          arena_take(arena, IN_HOST, "columns for MUMPS", index_bytes),
                          arena_take(arena, IN_HOST, "values for MUMPS",
                                     bytes_mul(nnz, element_size(analysis->type)))};
    parallel->places =
        arena_take(arena, IN_HOST, "ordering for MUMPS", analysis->rows * sizeof(int32_t));
}

int parallel_factor(struct lu_session *session)
{
    struct lu_parallel *parallel = &session->parallel;
    struct triplets *share = &parallel->share;
    const struct analysis *analysis = &session->model->analysis;
    const int32_t *tables = session->model->tables;
    uint64_t bytes = session->heap_bytes - lu_solving_bytes(analysis, session->rhs.cols);
    void *parts[PART_COUNT] = {share->rows, share->columns, share->values};
    share->shape = lu_shape(session);
    share->shape.nnz = lu_entry_count(&session->system->matrix, session->structure);
    for (enum triplet_part part = PART_ROWS; part < PART_COUNT; part++)
        lu_fill_part(view_of(parts[part], analysis->type, share->shape.nnz, 1), part,
                     session->system, tables,
                     &(struct entry_cursor){.lower = is_symmetric(session->structure)});
    if (!ranks_rank(session->system->base.ranks))
        triplets_add_zeros(share, (const struct position *)(tables + 2 * analysis->rows),
                           lu_zero_count(analysis));
    for (int64_t i = 0; i < analysis->rows; i++)
        parallel->places[i] = tables[analysis->rows + i] + 1;

    const struct mumps_module *module =
        module_load(MUMPS_MODULE, RTLD_LOCAL, "matfit_mumps", "parallel MUMPS", NULL);
    if (!module)
        return STATUS_SYSTEM;
    /* A fixed threshold, so that what it frees goes back to the system. */
    mallopt(M_MMAP_THRESHOLD, 128 * KIB);
    session->outcome = module->factor(share, parallel->places, bytes);
    parallel->module = module;
    if (session->outcome.error || lu_lacks_pivoting(session))
        parallel_end(parallel);
    else
        meter_count(COUNT_FLOPS, analysis->flops / ranks_size(session->system->base.ranks));
    return STATUS_OK;
}

void parallel_end(struct lu_parallel *parallel)
{
    if (parallel->module)
        parallel->module->end();
    parallel->module = NULL;
    /* Its small blocks too, for what comes next in its place. */
    malloc_trim(0);
}
