#include "jobs/linear/dense/panels/load.h"

#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/method.h"

#define TILE_BYTES (512 * KIB)
/* What an uploader's thread asks of the disk at once. */
#define STREAMED_BYTES (4 * MIB)

/* What the input is read as. */
static enum element input_type(const struct panels *panels)
{
    return panels->placement.tensor ? REAL64 : panels->shape.type;
}

static bool is_in_core(const struct loader *loader)
{
    return loader->panels->stays_from == 0;
}

/* Whether ingest puts the whole input in the windows. A card takes it faster as it works. */
static bool fills_windows(const struct loader *loader)
{
    const struct placement *placement = &loader->panels->placement;
    return is_in_core(loader) && !loader->panels->shape.method->is_hermitian &&
           (placement->gpus ? !loader->in_order : !placement->streams);
}

static int64_t staged_rounds(const struct loader *loader)
{
    return placement_staged(&loader->panels->shape, &loader->panels->placement);
}

/* Tiles are large enough to write quickly, and a band of them fits in the ring. */
static int64_t choose_tile_rows(const struct dense_shape *shape)
{
    int64_t quick = TILE_BYTES / (shape->width * element_size(shape->type));
    int64_t fitting = RING * shape->width * (shape->rows / shape->cols);
    return min64(min64(quick, fitting), shape->rows);
}

static void count_scratch(const struct loader *loader, struct arena *arena)
{
    const struct panels *panels = loader->panels;
    int64_t end = panels->placement.durable ? 0 : panels->stays_from;
    if (!loader->in_order && !is_in_core(loader))
        end = panels->rounds;
    if (end > panels->placement.resident)
        arena_note(arena, IN_SCRATCH, "panels on disk",
                   bytes_add(FILE_ALIGN, bytes_mul(end - panels->placement.resident,
                                                   panels->scratch.record_bytes)),
                   true);
}

void loader_layout(struct loader *loader, struct panels *panels, struct dense_system *system,
                   struct arena *arena)
{
    const struct job *job = system->solver.job;
    const struct dense_shape *shape = &panels->shape;
    *loader = (struct loader){
        panels, job, system,
        .in_order = reads_by_columns(&job->inputs->matrix.info, dense_reads_adjoint(job))};
    if (!loader->in_order) {
        loader->tile_rows = choose_tile_rows(shape);
        loader->band = panels->placement.gpus
                           ? arena_take_view(arena, IN_PINNED, "band of rows", input_type(panels),
                                             loader->tile_rows, shape->cols)
                           : view_of(panels->devices[0].ring.data, shape->type, loader->tile_rows,
                                     shape->cols);
    } else if (panels->placement.gpus && staged_rounds(loader) < panels->rounds) {
        bool streams = panels->placement.streams;
        int threads = system->reader.threads;
        loader->uploader = upload_layout(
            streams ? (int)min64(threads, CARD_READERS) : threads,
            min64(streams ? STREAMED_BYTES : PIECE_BYTES, shape_panel_bytes(shape)), true, arena);
    } else if (shape->method->is_hermitian) {
        int threads = (int)min64(system->reader.threads, loader_threads(panels->placement.cpus));
        loader->uploader = upload_layout(
            threads, min64(STREAMED_BYTES, shape_panel_bytes(shape) / threads / 2), true, arena);
    }
    panels->scratch = panel_file_of(shape, 0, loader->tile_rows);
    /* Few jobs come to QR, so they do not all ask for its scratch. */
    if (model_of(job)->stage != STAGE_QR)
        count_scratch(loader, arena);
}

static int read_on(const struct loader *loader, int threads, bool summarizes, int64_t row,
                   int64_t col, struct view to)
{
    struct block_reader reader = loader->system->reader;
    bool adjoint = dense_reads_adjoint(loader->job);
    reader.threads = threads;
    TRY(reader_read(&reader, adjoint, row, col, to));
    if (summarizes)
        summary_add(&loader->system->summary, adjoint, row, col, to, threads);
    return STATUS_OK;
}

static int read_input(const struct loader *loader, int64_t row, int64_t col, struct view to)
{
    return read_on(loader, loader->system->reader.threads, true, row, col, to);
}

/* Where ingest leaves a panel; with no view, that is the scratch file or the input itself. */
static struct place first_place(const struct loader *loader, int64_t panel)
{
    return fills_windows(loader) ? panels_slot(loader->panels, panel)
                                 : panels_resident(loader->panels, panel);
}

static int ingest_columns(struct loader *loader, int64_t first)
{
    struct panels *panels = loader->panels;
    const struct dense_shape *shape = &panels->shape;
    int64_t rounds = fills_windows(loader) ? panels->rounds : staged_rounds(loader);
    int64_t end = min64(rounds * panels->placement.nodes, shape->panels);
    for (int64_t panel = first; panel < end; panel++) {
        if (checkpoint_stopping(panels->run->checkpoint))
            return STATUS_MUST_STOP;
        if (panels_owns(panels, panel))
            TRY(read_input(loader, 0, panel * shape->width,
                           view_rows(first_place(loader, panel).view, 0, shape->rows)));
        meter_progress((double)(panel + 1) / (double)end, panel + 1, end);
    }
    return STATUS_OK;
}

static int deal_band(struct loader *loader, int64_t first, int64_t row, struct view band)
{
    struct panels *panels = loader->panels;
    struct packer packer = panels_packer(panels, panels->run->cpu, LANE_OUT);
    int status = STATUS_OK;
#pragma omp parallel for num_threads(loader->system->reader.threads)
    for (int64_t panel = first; panel < panels->shape.panels; panel++) {
        if (!panels_owns(panels, panel))
            continue;
        struct view tile = view_cols(band, (panel - first) * panels->shape.width,
                                     shape_width(&panels->shape, panel));
        struct place place = first_place(loader, panel);
        struct device *device = place.device == HOST ? packer.device : panels_device(panels, place);
        if (panels->placement.tensor) {
            struct view exact =
                view_block(panels->exact, row, panel * panels->shape.width, tile.rows, tile.cols);
            device->ops->copy(device, LANE_IN, exact, tile);
            tile = exact;
        }
        if (place.view.data) {
            device->ops->copy(device, LANE_IN, view_rows(place.view, row, band.rows), tile);
            continue;
        }
#pragma omp critical(write_tile)
        if (!status)
            status = panel_file_write_tile(&panels->scratch, &packer, panel, row, tile);
    }
    TRY(status);
    return panels_finish(panels);
}

/* Every node needs some of each row, so each reads a few of the rows and they exchange them. */
static int read_band(const struct loader *loader, int64_t row, int64_t col, struct view band)
{
    struct ranks *ranks = loader->panels->run->ranks;
    /* What was parsed is in each node's own scratch, and one of them summarizes it. */
    if (!ranks || loader->job->inputs->matrix.info.parse_bytes)
        return read_on(loader, loader->system->reader.threads, !ranks_rank(ranks), row, col, band);
    struct share own = ranks_share(ranks, band.rows);
    struct view padded = view_of(band.data, band.type, band.stride, band.cols);
    view_zero(padded);
    TRY(read_input(loader, row + own.first, col, view_rows(band, own.first, own.count)));
    return ranks_sum(ranks, padded.data, padded.rows * padded.cols, padded.type);
}

static int ingest_rows(struct loader *loader, int64_t first)
{
    struct panels *panels = loader->panels;
    const struct dense_shape *shape = &panels->shape;
    int64_t col = shape_first_column(shape, first), cols = shape->cols - col;
    /* The CPU has no ring when it holds the matrix alone, and then needs no band. */
    bool direct = !loader->band.data;
    int64_t step = direct ? divide_up(shape->rows, shape->panels) : loader->tile_rows;
    for (int64_t row = 0; row < shape->rows && cols; row += step) {
        if (checkpoint_stopping(panels->run->checkpoint))
            return STATUS_MUST_STOP;
        int64_t rows = min64(step, shape->rows - row);
        struct view band = direct ? view_block(panels->devices[0].window, row, col, rows, cols)
                                  : view_block(loader->band, 0, 0, rows, cols);
        TRY(read_band(loader, row, col, band));
        if (!direct)
            TRY(deal_band(loader, first, row, band));
        meter_progress((double)(row + rows) / (double)shape->rows, row / step + 1,
                       divide_up(shape->rows, step));
    }
    return STATUS_OK;
}

static int review_whole(const struct loader *loader)
{
    return solver_review(&loader->system->summary, &loader->system->scaling,
                         loader->panels->shape.type, loader->panels->run->ranks);
}

int loader_ingest(struct loader *loader, int64_t first)
{
    struct panels *panels = loader->panels;
    bool spills = !is_in_core(loader) && panels->placement.resident < panels->rounds;
    if (spills) {
        char path[PATH_MAX];
        TRY(path_join(path, panels->run->scratch_dir, "panels"));
        panels->scratch.identity = panels->durable.identity;
        TRY(panel_file_open(&panels->scratch, path, FILE_CREATE));
    }
    if (!spills && !loader->job->inputs->matrix.info.read_bytes)
        panels->in.waiting = panels->out.waiting = ACTIVITY_COPY_WAIT;
    enum activity before = meter_switch(ACTIVITY_PARSE);
    int status = loader->in_order ? ingest_columns(loader, first) : ingest_rows(loader, first);
    meter_switch(before);
    TRY(status);
    TRY(review_whole(loader));
    loader->requested = first;
    loader_request(loader, first);
    return STATUS_OK;
}

int loader_review(struct loader *loader, int64_t cols)
{
    struct dense_system *system = loader->system;
    if (system->scaling.level || loader->panels->run->ranks || loader->panels->saved)
        return STATUS_OK;
    return summary_foresees_scaling(&system->summary, dense_reads_adjoint(loader->job), cols)
               ? STATUS_RESCALED
               : review_whole(loader);
}

/* The cores are busy with the arithmetic; but with two threads, one reads while one copies. */
int loader_threads(int cpus)
{
    return (int)min64(cpus, max64(2, cpus / 4));
}

static int upload(const struct loader *loader, int64_t col, struct device *device, struct view to)
{
    const struct panels *panels = loader->panels;
    int64_t round = col / panels->shape.width / panels->placement.nodes;
    return upload_block(
        (struct upload){&loader->uploader, &loader->system->reader, &loader->system->summary,
                        dense_reads_adjoint(loader->job), 0, col, device, to,
                        placement_left_out(&panels->shape, &panels->placement, round)});
}

static int load(void *context, int64_t panel, int64_t previous)
{
    struct loader *loader = context;
    struct panels *panels = loader->panels;
    struct place slot = panels_slot(panels, panel);
    struct device *device = panels_device(panels, slot);
    struct view to = view_rows(slot.view, 0, panels->shape.rows);
    if (previous >= 0) {
        TRY(worker_wait(&panels->out, panels->states[previous].stored));
        TRY(device->ops->wait(device, panels->states[previous].used));
    }
    if (panel / panels->placement.nodes < staged_rounds(loader)) {
        device->ops->copy(device, LANE_IN, slot.view, panels_resident(panels, panel).view);
        return device->ops->wait(device, device->ops->record(device, LANE_IN));
    }
    struct packer packer = panels_packer(panels, device, LANE_IN);
    if (!loader->in_order)
        return panel_file_read_tiles(&panels->scratch, &packer, panel, to);
    if (panels->placement.tensor) {
        struct view exact = view_cols(panels->exact, panel * panels->shape.width, to.cols);
        TRY(upload(loader, panel * panels->shape.width, device, exact));
        device->ops->copy(device, LANE_IN, to, exact);
        return device->ops->wait(device, device->ops->record(device, LANE_IN));
    }
    if (loader->uploader.slots)
        return upload(loader, panel * panels->shape.width, device, to);
    int threads =
        (int)min64(loader->system->reader.threads, loader_threads(panels->placement.cpus));
    return read_on(loader, threads, true, 0, panel * panels->shape.width, to);
}

void loader_request(struct loader *loader, int64_t finished)
{
    struct panels *panels = loader->panels;
    for (; loader->requested < panels->shape.panels && !fills_windows(loader);
         loader->requested++) {
        struct panel_state *state = &panels->states[loader->requested];
        if (state->previous >= finished)
            return;
        if (panels_owns(panels, loader->requested))
            state->loaded =
                worker_submit(&panels->in, (struct worker_task){load, loader, loader->requested,
                                                                state->previous});
    }
}
