#include "jobs/linear/dense/panels/checkpoint.h"

#include "base/json.h"
#include "base/paths.h"
#include "base/status.h"
#include "jobs/linear/dense/method.h"
#include "jobs/linear/dense/panels/pivots.h"
#include "store/file_index.h"

#include <sys/random.h>
#include <unistd.h>

#define PANELS_FILE "panels"
#define METHOD "panels"

static const double STOPPING_SECONDS = 10, ASSUMED_WRITE_RATE = 500e6;

static int durable_path(const struct panels *panels, char path[PATH_MAX])
{
    return path_join(path, checkpoint_dir(panels->run->checkpoint), PANELS_FILE);
}

/* Reads the saved panels that live in memory; with `checking`, the others too. */
static int read_saved(struct panels *panels, bool checking)
{
    for (int64_t panel = 0; panel < panels->saved; panel++) {
        struct place home = panels_home(panels, panel);
        if (home.file && checking)
            home = (struct place){panels_ring(panels, 0, 0, panel), 0, NULL};
        struct device *device =
            home.device == HOST ? panels->run->cpu : panels_device(panels, home);
        struct packer packer = panels_packer(panels, device, LANE_IN);
        if (home.view.data)
            TRY(panel_file_read(&panels->durable, &packer, panel, PART_WHOLE, 0, home.view));
        if (home.view.data && checking)
            TRY(pivots_note(panels, &packer, panel, home.view));
    }
    return STATUS_OK;
}

/* The old file may be linked to an earlier result, so it is never emptied in place. */
static int create_durable(struct panels *panels)
{
    char path[PATH_MAX];
    TRY(durable_path(panels, path));
    if (!panels->rank) {
        unlink(path);
        TRY(panel_file_open(&panels->durable, path, FILE_CREATE));
        TRY(file_sync(&panels->durable.file));
    }
    TRY(ranks_barrier(panels->run->ranks));
    return panels->rank ? panel_file_open(&panels->durable, path, FILE_UPDATE) : STATUS_OK;
}

static int load_checkpoint(struct panels *panels, const json_t *state, bool suits)
{
    char path[PATH_MAX];
    panels->saved = json_integer_at(state, "panels");
    if (!suits || json_integer_at(state, "width") != panels->shape.width)
        return fail(STATUS_SYSTEM,
                    "the checkpoint is from another method, which this memory rules out");
    if (!scaling_is_noted(panels->scaling, state))
        return fail(STATUS_SYSTEM, "the checkpoint is of the matrix under other scales");
    panels->durable = panel_file_of(&panels->shape, json_integer_at(state, "identity"), 0);
    TRY(durable_path(panels, path));
    TRY(panel_file_open(&panels->durable, path, FILE_UPDATE));
    return read_saved(panels, true);
}

int panels_resume(struct panels *panels, bool suits)
{
    struct checkpoint *checkpoint = panels->run->checkpoint;
    if (checkpoint_state(checkpoint)) {
        enum activity before = meter_switch(ACTIVITY_DISK_WAIT);
        double unusable = load_checkpoint(panels, checkpoint_state(checkpoint), suits);
        meter_switch(before);
        TRY(panels_finish(panels));
        TRY(ranks_max(panels->run->ranks, &unusable, 1));
        if (unusable == 0)
            return STATUS_OK;
        checkpoint_discard(checkpoint, *failure_message()
                                           ? failure_message()
                                           : "another node found the checkpoint damaged");
        failure_clear();
        file_close(&panels->durable.file);
    }
    /* Small enough for any reader of JSON. */
    uint64_t identity = 0;
    if (getrandom(&identity, 6, 0) < 0)
        return fail_errno(STATUS_SYSTEM, "cannot name the factorization");
    TRY(ranks_broadcast(panels->run->ranks, &identity, sizeof identity, 0));
    panels->durable = panel_file_of(&panels->shape, identity, 0);
    panels->saved = 0;
    panels->log_determinant = 0;
    panels->is_indefinite = false;
    return panels->placement.durable ? create_durable(panels) : STATUS_OK;
}

static int save_panel(struct panels *panels, int64_t panel)
{
    struct place home = panels_home(panels, panel);
    struct device *device = home.device == HOST ? panels->run->cpu : panels_device(panels, home);
    if (home.file)
        return panel_file_copy(&panels->durable, home.file, panel, panels->piece_out);
    struct packer packer = panels_packer(panels, device, LANE_OUT);
    return panel_file_write(&panels->durable, &packer, panel, home.view);
}

int panels_make_durable(struct panels *panels, int64_t finished)
{
    panels_assemble(panels, false);
    TRY(panels_finish(panels));
    TRY(worker_wait_all(&panels->out));
    if (panels->placement.durable)
        panels->saved = finished;
    else if (!panels->durable.file.path)
        TRY(create_durable(panels));
    double deadline = meter_now() + STOPPING_SECONDS;
    for (bool late = false; panels->saved < finished && !late; panels->saved++) {
        if (panels_owns(panels, panels->saved))
            TRY(save_panel(panels, panels->saved));
        late = checkpoint_stopping(panels->run->checkpoint) && meter_now() > deadline;
    }
    TRY(file_sync(&panels->durable.file));
    return ranks_barrier(panels->run->ranks);
}

int panels_checkpoint(struct panels *panels, int64_t finished)
{
    const struct dense_shape *shape = &panels->shape;

    enum activity before = meter_switch(ACTIVITY_DISK_WAIT);
    int status = panels_make_durable(panels, finished);
    meter_switch(before);
    TRY(status);
    json_t *state = json_pack(
        "{s:I,s:s,s:I,s:I,s:I}", "progress", (json_int_t)shape_first_column(shape, panels->saved),
        "method", METHOD, "panels", (json_int_t)panels->saved, "width", (json_int_t)shape->width,
        "identity", (json_int_t)panels->durable.identity);
    dense_note_shape(shape, state);
    scaling_note(panels->scaling, state);
    return checkpoint_save(panels->run->checkpoint, state, NULL, 0);
}

int panels_boundary(struct panels *panels, int64_t finished)
{
    int64_t unsaved = panels->placement.durable ? 1 : finished - panels->saved;
    double cost = (double)unsaved * (double)shape_panel_bytes(&panels->shape) / ASSUMED_WRITE_RATE;
    return checkpoint_due(panels->run->checkpoint, cost) ? panels_checkpoint(panels, finished)
                                                         : STATUS_OK;
}

int panels_keep(const struct panels *panels, const char *folder, json_t *layout)
{
    json_object_set_new(layout, "width", json_integer(panels->shape.width));
    json_object_set_new(layout, "identity", json_integer((json_int_t)panels->durable.identity));
    /* A link, so that a kill before the outputs appear still leaves a checkpoint. */
    return index_link(checkpoint_dir(panels->run->checkpoint), folder, PANELS_FILE);
}

int panels_open_kept(struct panels *panels, const char *folder, const json_t *layout)
{
    char path[PATH_MAX];
    TRY(path_join(path, folder, PANELS_FILE));
    panels->durable = panel_file_of(&panels->shape, json_integer_at(layout, "identity"), 0);
    panels->saved = panels->shape.panels;
    TRY(panel_file_open(&panels->durable, path, FILE_INPUT));
    enum activity before = meter_switch(ACTIVITY_DISK_WAIT);
    int status = read_saved(panels, false);
    meter_switch(before);
    return status;
}
