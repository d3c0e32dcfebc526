/* The solver's checkpoint: its progress as JSON, and its lasting vectors as one part. */
#include "base/status.h"
#include "jobs/multilogreg/optimizer/solver.h"

#include <string.h>

/* Version 2 is the layout of a lean solver. */
enum { STATE_VERSION = 1, LEAN_STATE_VERSION = 2 };

#define ASSUMED_WRITE_RATE 2e8

struct field {
    const char *name;
    int64_t *whole;
    double *real;
};

/* Fields past the required ones are zero where a checkpoint lacks them. */
enum { REQUIRED_FIELDS = 14, FIELD_COUNT = 23 };

struct fields {
    struct field each[FIELD_COUNT];
};

static struct fields fields_of(struct progress *progress, struct pass *pass, int64_t log[2])
{
    return (struct fields){{{"progress", &progress->iteration, NULL},
                            {"stalled", &progress->stalled, NULL},
                            {"pairs", &progress->pairs, NULL},
                            {"newest_pair", &progress->newest_pair, NULL},
                            {"idle_iterations", &progress->idle_iterations, NULL},
                            {"passes", &pass->count, NULL},
                            {"log_bytes", &log[0], NULL},
                            {"log_hash", &log[1], NULL},
                            {"pass_seconds", NULL, &pass->seconds},
                            {"objective", NULL, &progress->value},
                            {"gradient_norm", NULL, &progress->gradient_norm},
                            {"first_gradient_norm", NULL, &progress->first_gradient_norm},
                            {"least_gradient_norm", NULL, &progress->least_gradient_norm},
                            {"radius", NULL, &progress->radius},
                            {"interpolated", &progress->interpolated, NULL},
                            {"sampled", &progress->sampled, NULL},
                            {"whitening_every", &progress->whitening_every, NULL},
                            {"ridge", NULL, &progress->ridge},
                            {"newton_every", &progress->newton_every, NULL},
                            {"newton_iterations", &progress->newton_iterations, NULL},
                            {"newton_decrement", NULL, &progress->newton_decrement},
                            {"fit", &progress->fit, NULL},
                            {"earlier_iterations", &progress->earlier_iterations, NULL}}};
}

static struct checkpoint_part lasting_vectors(const struct optimizer *solver)
{
    return (struct checkpoint_part){solver->point, (solver->work - solver->point) * sizeof(double)};
}

static int version_of(const struct optimizer *solver)
{
    return solver->objective->shape.lean ? LEAN_STATE_VERSION : STATE_VERSION;
}

/* Whether a lean solver has a state of version 1. */
static bool is_wider(const json_t *state, const struct optimizer *solver)
{
    return solver->objective->shape.lean && !solver->validation.best &&
           json_integer_value(json_object_get(state, "multilogreg")) == STATE_VERSION;
}

/* Takes the point and the gradient out of their longer lines, and goes on without the pairs. */
static int load_wider(struct optimizer *solver, struct checkpoint *checkpoint)
{
    const struct shape *shape = &solver->objective->shape;
    int64_t wider = shape_stride(shape->classes, shape->type, false),
            lines = 2 * (shape->features + 1);
    TRY(checkpoint_load_head(
        checkpoint, (struct checkpoint_part){solver->point, lines * wider * sizeof(double)}));
    for (int64_t line = 0; line < lines; line++)
        memmove(solver->point + line * shape->stride, solver->point + line * wider,
                shape->stride * sizeof(double));
    solver->progress.pairs = solver->progress.newest_pair = 0;
    return STATUS_OK;
}

double saved_state_seconds(const struct optimizer *solver)
{
    return 0.05 + (double)lasting_vectors(solver).bytes / ASSUMED_WRITE_RATE;
}

int saved_state_save(struct optimizer *solver, struct checkpoint *checkpoint)
{
    TRY(iteration_log_sync(&solver->log));
    int64_t log[2] = {(int64_t)solver->log.bytes, (int64_t)solver->log.hash};
    struct progress progress = solver->progress;
    progress.iteration += progress.earlier_iterations + progress.fit; /* it must always grow */
    struct fields fields = fields_of(&progress, solver->objective->pass, log);
    struct checkpoint_part parts[] = {lasting_vectors(solver),
                                      {solver->validation.best, solver->validation.bytes}};
    json_t *state = json_pack("{si sI}", "multilogreg", version_of(solver), "bytes",
                              (json_int_t)parts[0].bytes);
    for (const struct field *field = fields.each; field < fields.each + FIELD_COUNT; field++)
        json_object_set_new(state, field->name,
                            field->whole ? json_integer(*field->whole) : json_real(*field->real));
    return checkpoint_save(checkpoint, state, parts, parts[1].bytes ? 2 : 1);
}

static bool read_fields(const json_t *state, const struct optimizer *solver, struct fields fields)
{
    for (const struct field *field = fields.each; field < fields.each + FIELD_COUNT; field++) {
        const json_t *value = json_object_get(state, field->name);
        if (!json_is_number(value) && field < fields.each + REQUIRED_FIELDS)
            return false;
        if (field->whole)
            *field->whole = json_integer_value(value);
        else
            *field->real = json_number_value(value);
    }
    if (is_wider(state, solver))
        return true;
    return json_integer_value(json_object_get(state, "multilogreg")) == version_of(solver) &&
           json_integer_value(json_object_get(state, "bytes")) ==
               (json_int_t)lasting_vectors(solver).bytes;
}

int saved_state_load(struct optimizer *solver, struct run *run, bool logs, bool *resumed)
{
    struct checkpoint *checkpoint = run->checkpoint;
    const json_t *state = checkpoint_state(checkpoint);
    struct progress progress = {0};
    struct pass pass = {0};
    int64_t log[2] = {0};
    *resumed = state && read_fields(state, solver, fields_of(&progress, &pass, log));
    if (state && !*resumed) {
        checkpoint_discard(checkpoint, "the checkpoint is from another version of matfit");
        log[0] = log[1] = 0;
    }
    bool intact = true;
    if (logs && !ranks_rank(run->ranks))
        TRY(iteration_log_open(&solver->log, checkpoint_dir(checkpoint), log[0], log[1], &intact));
    TRY(ranks_broadcast(run->ranks, &intact, sizeof intact, 0));
    if (!intact)
        checkpoint_discard(checkpoint, "the checkpoint's iteration log is damaged");
    *resumed = *resumed && intact;
    if (!*resumed)
        return STATUS_OK;
    progress.iteration -= progress.earlier_iterations + progress.fit;
    solver->progress = progress;
    solver->objective->pass->count = pass.count;
    solver->objective->pass->seconds = pass.seconds;
    if (is_wider(state, solver))
        return load_wider(solver, checkpoint);
    struct checkpoint_part parts[] = {lasting_vectors(solver),
                                      {solver->validation.best, solver->validation.bytes}};
    return checkpoint_load(checkpoint, parts, parts[1].bytes ? 2 : 1);
}
