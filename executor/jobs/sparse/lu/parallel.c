#include "jobs/sparse/lu/session.h"

#include "base/meter.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"

#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

/* MUMPS deals out whole subtrees, so one node gets more than its share. */
#define IMBALANCE 1.2
#define MESSAGE_BYTES (8 * MIB)
#define MODULE_CODE_BYTES (4 * MIB)

bool parallel_is_installed(void)
{
    char path[PATH_MAX];
    return !path_installed(path, MUMPS_MODULE) && !access(path, F_OK);
}

uint64_t parallel_heap_bytes(const struct analysis *analysis, int nodes, int64_t block)
{
    uint64_t front =
        bytes_mul3(analysis->front_rows, analysis->front_cols, element_size(analysis->type));
    double shared = IMBALANCE * (double)(analysis->lu.in_core_bytes + front) / nodes;
    return (uint64_t)shared + MESSAGE_BYTES + lu_solving_bytes(analysis, block);
}

void parallel_take(struct lu_parallel *parallel, const struct analysis *analysis,
                   struct arena *arena)
{
    uint64_t index_bytes = bytes_mul(analysis->nnz, sizeof(int32_t));
    arena_note(arena, IN_HOST, "parallel MUMPS's code", MODULE_CODE_BYTES, false);
    parallel->matrix = (struct triplets){
        lu_shape(analysis), arena_take(arena, IN_HOST, "rows for MUMPS", index_bytes),
        arena_take(arena, IN_HOST, "columns for MUMPS", index_bytes),
        arena_take(arena, IN_HOST, "values for MUMPS",
                   bytes_mul(analysis->nnz, element_size(analysis->type)))};
    parallel->places =
        arena_take(arena, IN_HOST, "ordering for MUMPS", analysis->rows * sizeof(int32_t));
}

static int open_module(const struct mumps_module **table)
{
    char path[PATH_MAX];
    TRY(path_installed(path, MUMPS_MODULE));
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *table = module ? dlsym(module, "matfit_mumps") : NULL;
    if (!*table)
        return fail(STATUS_SYSTEM, "cannot use parallel MUMPS: %s", dlerror());
    /* A fixed threshold, so that what it frees goes back to the system. */
    mallopt(M_MMAP_THRESHOLD, 128 * KIB);
    return STATUS_OK;
}

static int announce(struct ranks *ranks, struct lu_command command)
{
    return ranks_broadcast(ranks, &command, sizeof command, 0);
}

int parallel_factor(struct lu_session *session, struct ranks *ranks)
{
    struct lu_parallel *parallel = &session->parallel;
    const struct triplets *matrix = &parallel->matrix;
    const struct analysis *analysis = &session->model->analysis;
    const int32_t *tables = session->model->tables;
    uint64_t bytes = session->heap_bytes - lu_solving_bytes(analysis, session->sides.cols);
    void *parts[PART_COUNT] = {matrix->rows, matrix->columns, matrix->values};
    for (enum triplet_part part = PART_ROWS; part < PART_COUNT; part++)
        lu_fill_part(view_of(parts[part], analysis->type, analysis->nnz, 1), part, session->system,
                     tables, &(struct entry_cursor){0});
    for (int64_t i = 0; i < analysis->rows; i++)
        parallel->places[i] = tables[analysis->rows + i] + 1;

    parallel->ranks = ranks;
    TRY(open_module(&parallel->module));
    TRY(announce(ranks, (struct lu_command){LU_FACTOR, .memory_bytes = bytes}));
    session->outcome = parallel->module->factor(matrix, parallel->places, bytes);
    if (session->outcome.error) {
        TRY(parallel_end(parallel));
        return fail(STATUS_NO_FIT, "its error %d", session->outcome.error);
    }
    meter_count(COUNT_FLOPS, analysis->flops / ranks_size(ranks));
    return STATUS_OK;
}

int parallel_solve(struct lu_parallel *parallel, enum transform op, struct view sides,
                   struct lu_reply *reply)
{
    TRY(announce(parallel->ranks,
                 (struct lu_command){LU_SOLVE, .op = op, .count = (int32_t)sides.cols}));
    *reply = parallel->module->solve(op, sides);
    return STATUS_OK;
}

int parallel_end(struct lu_parallel *parallel)
{
    const struct mumps_module *module = parallel->module;
    if (!module)
        return STATUS_OK;
    parallel->module = NULL;
    TRY(announce(parallel->ranks, (struct lu_command){.verb = LU_END}));
    module->end();
    return STATUS_OK;
}

int parallel_follow(const struct analysis *analysis, struct ranks *ranks)
{
    const struct mumps_module *module;
    struct triplets nothing = {.shape = lu_shape(analysis)};
    struct lu_command command = {0};
    TRY(open_module(&module));
    while (command.verb != LU_END) {
        TRY(ranks_broadcast(ranks, &command, sizeof command, 0));
        meter_phase(command.verb == LU_FACTOR ? "factor" : "solve");
        if (command.verb == LU_FACTOR &&
            !module->factor(&nothing, NULL, command.memory_bytes).error)
            meter_count(COUNT_FLOPS, analysis->flops / ranks_size(ranks));
        if (command.verb == LU_SOLVE)
            module->solve(command.op, view_of(NULL, analysis->type, analysis->rows, command.count));
    }
    module->end();
    return STATUS_OK;
}
