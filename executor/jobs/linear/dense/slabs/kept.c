#include "jobs/linear/dense/slabs/kept.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/panels/checkpoint.h"
#include "jobs/linear/dense/panels/feed.h"
#include "jobs/linear/dense/panels/inverse.h"
#include "matrix/blocks.h"
#include "store/file_index.h"

#include <stdlib.h>
#include <string.h>

#define SUMMARY_FILE "summary"
/* A copy this small is kept in any case. */
#define SMALL_COPY_BYTES (8 * MIB)

void keeping_take(struct slabs *slabs, struct arena *arena)
{
    arena_phase(arena, "keep");
    matrix_file_take(&slabs->kept_matrix, &slabs->system.solver.job->inputs->matrix.info, arena);
    slabs->kept_blocks = arena_take(arena, IN_HOST, "blocks of the input", BLOCKS_BUFFER_BYTES);
}

/* Whether the sketch can vouch for any solution: the matrix is about as well conditioned as a
 * random one, its lines are in like units, and its equations each have most of the unknowns. */
static bool needs_no_refinement(const struct solver *solver)
{
    const struct summary *summary = solver->summary;
    int64_t side = min64(summary->rows, summary->cols);
    double least_rcond = fmax(0.01 / (double)side, sqrt(element_epsilon(solver->job->type)));
    return solver->worst.checked == CHECKED_SKETCH && !solver->scaling->level &&
           solver->condition.rcond > least_rcond && summary_spread(summary) < BALANCED_SPREAD &&
           (!summary->row_sums || summary->facts[SUMMARY_FULLNESS] > (double)summary->cols / 8);
}

int keeping_save(void *context, const char *folder, json_t *layout)
{
    struct slabs *slabs = context;
    const struct solver *solver = &slabs->system.solver;
    const struct source *matrix = solver->job->inputs->matrix.source;
    TRY(panels_keep(&slabs->panels, folder, layout));
    TRY(index_write(folder, SUMMARY_FILE, solver->summary->all.data,
                    packed_bytes(solver->summary->all), json_object_get(layout, "files")));
    if (matrix_file_bytes(&matrix->info) > SMALL_COPY_BYTES && needs_no_refinement(solver))
        return STATUS_OK;
    return matrix_file_write(&slabs->kept_matrix, matrix, slabs->kept_blocks, folder, layout);
}

static bool has_summary(const json_t *layout)
{
    return json_object_get(json_object_get(layout, "files"), SUMMARY_FILE);
}

static void lay_out(struct loaded_factors *loaded, const struct job *job, const struct fit *fit,
                    struct arena *arena)
{
    const struct dense_model *model = model_of(job);
    const struct input *named = &job->inputs->matrix;
    struct dense_system *system = &loaded->slabs.system;
    struct matrix_info copied;
    arena_phase(arena, "solve");
    system_take_scaling(system, job, reader_threads(job, fit->cpus), arena);
    slabs_take_panels(&loaded->slabs, fit, arena);
    bool has_copy =
        !named->present && matrix_file_describe(model->kept, job->rows, job->cols, &copied);
    if (has_copy)
        matrix_file_take(&loaded->slabs.kept_matrix, &copied, arena);
    system_take_solving(system,
                        named->present ? &named->info
                        : has_copy     ? &copied
                                       : NULL,
                        slabs_choices(fit)->rhs,
                        slabs_choices(fit)->input_copy ? max64(job->rows, job->cols) : 1, arena);
    slabs_take_rhs(&loaded->slabs, fit, arena);
    if (has_copy)
        system->matrix.reader =
            reader_of((struct block_reader){1, .buffers = system->reader.buffers},
                      &loaded->slabs.kept_matrix.source, &system->scaling);
    if (!named->present && !has_summary(model->kept))
        system->solver.summary = NULL;
    uint64_t order_bytes =
        job->serves && !model->shape.method->is_unitary ? job->rows * sizeof(int64_t) : 0;
    loaded->order = arena_take(arena, IN_HOST, "row order", order_bytes);
    loaded->positions = arena_take(arena, IN_HOST, "row positions", order_bytes);
    loaded->unordered = arena_take_view(arena, IN_HOST, "vector before ordering", model->shape.type,
                                        order_bytes ? job->rows : 0, 1);
}

int dense_kept_layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    lay_out(&(struct loaded_factors){0}, job, fit, arena);
    return arena->status;
}

static int note_swaps(void *context, int which, struct panel panel)
{
    struct loaded_factors *loaded = context;
    struct device *device = panel.device;
    int64_t top = panel.index * panel.shape->width, *order = loaded->order + top;
    (void)which;
    struct view pivots =
        view_of(loaded->slabs.system.transfer.data, panel.shape->type, 1, panel.view.cols);
    device->ops->copy(device, LANE_COMPUTE, pivots, panel_tail(panel));
    TRY(device->ops->finish(device));
    for (int64_t row = 0; row < pivots.cols; row++) {
        int64_t other = *(const int32_t *)view_at(pivots, 0, row), moved = order[row];
        order[row] = order[other];
        order[other] = moved;
    }
    return STATUS_OK;
}

int dense_find_order(struct loaded_factors *loaded)
{
    struct panels *panels = &loaded->slabs.panels;
    int64_t swapping = panels->shape.method == &panel_lu ? panels->shape.panels : 0;
    for (int64_t row = 0; row < panels->shape.rows; row++)
        loaded->order[row] = row;
    return feed_sweep(panels,
                      (struct sweep){PART_LOWER, swapping, false, 1, note_swaps, loaded, 0});
}

static void reorder(const struct loaded_factors *loaded, enum transform op, struct view vector)
{
    size_t size = element_size(vector.type);
    char *before = memcpy(loaded->unordered.data, vector.data, vector.rows * size);
    for (int64_t row = 0; row < vector.rows; row++) {
        int64_t to = op == PLAIN ? row : loaded->order[row],
                from = op == PLAIN ? loaded->order[row] : row;
        memcpy(view_at(vector, to, 0), before + from * size, size);
    }
}

/* Only ever for one vector, and whole. */
static int apply_assembled(void *context, enum part part, enum transform op, struct view vector)
{
    (void)part;
    struct loaded_factors *loaded = context;
    const struct panels *panels = &loaded->slabs.panels;
    struct device *device = panels->devices[0].device;
    struct view window = panels->devices[0].window;
    if (op == PLAIN)
        reorder(loaded, op, vector);
    device->ops->copy(device, LANE_COMPUTE, panels->rhs, vector);
    device->ops->solve_triangle(device, LANE_COMPUTE, op == PLAIN ? UNIT_LOWER : UPPER, op, window,
                                panels->rhs);
    device->ops->solve_triangle(device, LANE_COMPUTE, op == PLAIN ? UPPER : UNIT_LOWER, op, window,
                                panels->rhs);
    device->ops->copy(device, LANE_COMPUTE, vector, panels->rhs);
    TRY(device->ops->finish(device));
    if (op == ADJOINT)
        reorder(loaded, op, vector);
    return STATUS_OK;
}

/* On a card, launches take most of the time of one vector. So LU's panels become LAPACK's L and
 * U, and a solve is two trsv. */
static int assemble(struct loaded_factors *loaded)
{
    struct panels *panels = &loaded->slabs.panels;
    loaded->slabs.system.inverse =
        (struct inverse){&panels->shape, apply_assembled, .context = loaded};
    panels_assemble(panels, true);
    return dense_find_order(loaded);
}

static int open_factors(const struct job *job, const struct fit *fit, struct run *run,
                        struct solver **opened)
{
    const json_t *layout = model_of(job)->kept;
    struct loaded_factors *loaded = calloc(1, sizeof *loaded);
    char folder[PATH_MAX];
    if (!loaded)
        return fail_errno(STATUS_SYSTEM, "%s: cannot open", job->spec->factors);
    struct dense_system *system = &loaded->slabs.system;
    struct panels *panels = &loaded->slabs.panels;
    struct solver *solver = *opened = &system->solver;
    lay_out(loaded, job, fit, run->arena);
    TRY(panels_start(panels, run));
    TRY(kept_load(solver, layout, folder));
    TRY(panels_open_kept(panels, folder, layout));
    TRY(slabs_read_rhs(&loaded->slabs, run));
    if (loaded->slabs.kept_matrix.source.ops)
        TRY(matrix_file_open(&loaded->slabs.kept_matrix, folder, layout));
    system->summary.finished = !job->inputs->matrix.present && solver->summary;
    if (system->summary.finished)
        TRY(index_read(folder, SUMMARY_FILE, system->summary.all.data,
                       packed_bytes(system->summary.all), json_object_get(layout, "files")));
    solver->factors =
        system_factorization(system, inverse_of_panels(panels), panels->placement.cpus, run);
    bool on_card = fit->gpus && panels_are_together(panels);
    return on_card && loaded->order && panels->shape.method == &panel_lu && solver->summary
               ? assemble(loaded)
               : STATUS_OK;
}

static void close_factors(struct solver *solver)
{
    struct loaded_factors *loaded = (struct loaded_factors *)solver;
    panels_close(&loaded->slabs.panels);
    paged_close(&loaded->slabs.kept_matrix.pages);
    free(loaded);
}

const struct kept_kind dense_kept = {open_factors, dense_export, close_factors};
