#include "jobs/linear/dense/panels/checkpoint.h"

#include "base/folder.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/factors.h"

#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define PANELS_FILE "panels"
#define METHOD "panels"

static const double STOPPING_SECONDS = 10, ASSUMED_WRITE_RATE = 500e6;

static json_int_t integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool has_panels(const json_t *state)
{
    const char *method = json_string_value(json_object_get(state, "method"));
    return method && !strcmp(method, METHOD);
}

enum element saving_saved_type(struct checkpoint *checkpoint, enum element otherwise)
{
    const json_t *state = checkpoint_state(checkpoint);
    return has_panels(state) ? (enum element)integer(state, "type") : otherwise;
}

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
        if (home.view.data)
            TRY(panel_file_read(&panels->durable,
                                &(struct packer){device, LANE_IN, panels->piece_in}, panel,
                                PART_WHOLE, home.view));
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

static int load_checkpoint(struct panels *panels, const json_t *state)
{
    char path[PATH_MAX];
    panels->saved = integer(state, "panels");
    if (!has_panels(state) || integer(state, "type") != panels->shape.type ||
        integer(state, "width") != panels->shape.width)
        return fail(STATUS_SYSTEM,
                    "the checkpoint is from another method, which this memory rules out");
    panels->durable = panel_file_of(&panels->shape, integer(state, "identity"), 0);
    TRY(durable_path(panels, path));
    TRY(panel_file_open(&panels->durable, path, FILE_UPDATE));
    return read_saved(panels, true);
}

int saving_resume(struct panels *panels)
{
    struct checkpoint *checkpoint = panels->run->checkpoint;
    if (checkpoint_state(checkpoint)) {
        enum activity before = meter_switch(ACTIVITY_DISK_WAIT);
        double unusable = load_checkpoint(panels, checkpoint_state(checkpoint));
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
    return panels->placement.durable ? create_durable(panels) : STATUS_OK;
}

static int save_panel(struct panels *panels, int64_t panel)
{
    struct place home = panels_home(panels, panel);
    struct device *device = home.device == HOST ? panels->run->cpu : panels_device(panels, home);
    if (home.file)
        return panel_file_copy(&panels->durable, home.file, panel, panels->piece_out);
    return panel_file_write(&panels->durable, &(struct packer){device, LANE_OUT, panels->piece_out},
                            panel, home.view);
}

static int catch_up(struct panels *panels, int64_t finished)
{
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

int saving_commit(struct panels *panels, int64_t finished)
{
    const struct shape *shape = &panels->shape;
    if (!finished)
        return checkpoint_stop(panels->run->checkpoint);
    enum activity before = meter_switch(ACTIVITY_DISK_WAIT);
    int status = catch_up(panels, finished);
    meter_switch(before);
    TRY(status);
    json_t *state =
        json_pack("{s:I,s:s,s:I,s:i,s:I,s:I}", "progress",
                  (json_int_t)shape_first_column(shape, panels->saved), "method", METHOD, "panels",
                  (json_int_t)panels->saved, "type", (int)shape->type, "width",
                  (json_int_t)shape->width, "identity", (json_int_t)panels->durable.identity);
    return checkpoint_save(panels->run->checkpoint, state, NULL, 0);
}

int saving_boundary(struct panels *panels, int64_t finished)
{
    int64_t unsaved = panels->placement.durable ? 1 : finished - panels->saved;
    double cost = (double)unsaved * (double)shape_panel_bytes(&panels->shape) / ASSUMED_WRITE_RATE;
    return checkpoint_due(panels->run->checkpoint, cost) ? saving_commit(panels, finished)
                                                         : STATUS_OK;
}

int saving_keep(struct panels *panels)
{
    const struct shape *shape = &panels->shape;
    const json_t *result = panels->run->result;
    char folder[PATH_MAX], from[PATH_MAX], to[PATH_MAX];
    TRY(catch_up(panels, shape->panels));
    if (panels->rank)
        return STATUS_OK;
    TRY(durable_path(panels, from));
    TRY(path_join(folder, panels->run->stage_dir, FACTORS_FOLDER));
    TRY(path_join(to, folder, PANELS_FILE));
    TRY(folder_make(folder));
    /* A link, so that a kill before the outputs appear still leaves a checkpoint. */
    if (link(from, to) && rename(from, to))
        return fail_errno(STATUS_SYSTEM, "%s: cannot create", to);
    struct factors_info info = {shape->is_qr ? JOB_QR : JOB_LU, false, shape->type,
                                shape->adjoint ? shape->cols : shape->rows,
                                shape->adjoint ? shape->rows : shape->cols};
    json_t *layout = json_pack(
        "{s:I,s:I,s:O,s:O,s:O}", "width", (json_int_t)shape->width, "identity",
        (json_int_t)panels->durable.identity, "rcond", json_object_get(result, "rcond"), "weakest",
        json_object_get(result, shape->adjoint ? "weakest_row" : "weakest_column"),
        "backward_error", json_object_get(result, "backward_error"));
    return factors_write_manifest(folder, &info, layout);
}

int kept_describe(const char *output_dir, struct kept *kept)
{
    struct factors_info info;
    json_t *layout;
    TRY(factors_read_manifest(output_dir, &info, &layout));
    int64_t width = integer(layout, "width");
    bool sound = info.rows > 0 && info.cols > 0 && width > 0 && width <= MAX_PANEL_WIDTH;
    if (sound)
        *kept = (struct kept){shape_cut(info.job == JOB_QR, info.type, info.rows, info.cols, width),
                              integer(layout, "identity"),
                              json_number_value(json_object_get(layout, "rcond")),
                              json_number_value(json_object_get(layout, "backward_error")),
                              integer(layout, "weakest") - 1};
    json_decref(layout);
    return sound ? STATUS_OK
                 : fail(STATUS_INPUT, "%s: its manifest describes no dense factors", output_dir);
}

int kept_open(struct panels *panels, const char *output_dir, const struct kept *kept)
{
    char path[PATH_MAX];
    TRY(path_join(path, output_dir, FACTORS_FOLDER "/" PANELS_FILE));
    panels->durable = panel_file_of(&panels->shape, kept->identity, 0);
    panels->saved = panels->shape.panels;
    TRY(panel_file_open(&panels->durable, path, FILE_INPUT));
    enum activity before = meter_switch(ACTIVITY_DISK_WAIT);
    int status = read_saved(panels, false);
    meter_switch(before);
    return status;
}
