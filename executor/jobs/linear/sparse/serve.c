/* Kept sparse factors for `matfit solve` and `matfit export`. */
#include "base/status.h"
#include "jobs/linear/factors.h"
#include "jobs/linear/sparse/held.h"
#include "jobs/linear/sparse/kept.h"

#include <stdlib.h>

struct server {
    struct sparse_model model;
    struct held held;
    struct refiner refiner;
};

static uint64_t take(struct server *server, bool lean, int threads, struct arena *arena)
{
    const struct analysis *analysis = &server->model.analysis;
    held_take(&server->held, &server->model, lean, threads, 1, arena);
    server->refiner = refiner_take(arena, analysis->type, analysis->rows, analysis->cols, 1);
    return arena->peak[SPACE_HOST];
}

static uint64_t needed_bytes(struct server *server, bool lean, int threads)
{
    struct arena arena;
    arena_init_counting(&arena, false);
    return take(server, lean, threads, &arena);
}

static int load(struct server *server, const char *output_dir, struct budget *budget,
                struct run *run)
{
    TRY(kept_read_model(&server->model, output_dir));
    bool lean = needed_bytes(server, false, budget->cpus) > budget->host_bytes;
    uint64_t needed = needed_bytes(server, lean, budget->cpus);
    if (needed > budget->host_bytes) {
        budget->host_bytes = needed;
        budget->device_bytes = 0;
        return STATUS_NO_FIT;
    }
    take(server, lean, budget->cpus, run->arena);
    return held_load(&server->held, output_dir, run);
}

static void close_server(void *context)
{
    struct server *server = context;
    if (!server)
        return;
    held_close(&server->held);
    json_decref(server->model.kept);
    free(server);
}

static int open_server(const char *output_dir, struct budget *budget, struct run *run,
                       void **opened)
{
    struct server *server = calloc(1, sizeof *server);
    int status = server ? load(server, output_dir, budget, run)
                        : fail_errno(STATUS_SYSTEM, "%s: cannot load the factors", output_dir);
    if (status)
        close_server(server);
    *opened = status ? NULL : server;
    return status;
}

static int solve(void *context, struct view b, struct view x)
{
    struct server *server = context;
    struct accuracy accuracy = {0};
    view_copy(server->refiner.b, b);
    TRY(refine(&server->held.factored, &server->refiner, 1, &accuracy));
    view_copy(x, server->refiner.x);
    return accuracy_judge(&server->held.factored, &accuracy);
}

static int export_to(void *context, const char *folder, enum result_format format)
{
    (void)format;
    return held_export(&((struct server *)context)->held, folder);
}

const struct factors_kind sparse_factors = {open_server, solve, export_to, close_server};
