#include "jobs/multilogreg/optimizer/saved_state.h"

#include "base/sizes.h"
#include "base/status.h"

enum { STATE_VERSION = 1 };

#define ASSUMED_WRITE_RATE 2e8

struct field {
    const char *name;
    int64_t *whole;
    double *real;
};

/* Fields past the required ones are zero where a checkpoint lacks them. */
enum { REQUIRED_FIELDS = 14, FIELD_COUNT = 21 };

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
                            {"sampled", &progress->sampled, NULL},
                            {"whitening_every", &progress->whitening_every, NULL},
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
    json_t *state =
        json_pack("{si sI}", "multilogreg", STATE_VERSION, "bytes", (json_int_t)parts[0].bytes);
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
    return json_integer_value(json_object_get(state, "multilogreg")) == STATE_VERSION &&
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
    struct checkpoint_part parts[] = {lasting_vectors(solver),
                                      {solver->validation.best, solver->validation.bytes}};
    return checkpoint_load(checkpoint, parts, parts[1].bytes ? 2 : 1);
}
