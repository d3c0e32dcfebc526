#include "jobs/linear/dense/stages.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/symmetry.h"
#include "jobs/linear/shapes.h"

#include <string.h>

struct stage_of {
    struct dense_model model;
    struct job job;
    struct fit fit;
};

struct dense_shape dense_shape_for(const struct job *job, const struct panel_method *method,
                                   enum element type)
{
    struct dense_shape shape = shape_cut(method, type, job->rows, job->cols, 0);
    /* The rows are then the panels' columns, and need no transposing. Kept factors are A's. */
    shape.adjoint |= method == &panel_lu && !job_keeps_factors(job) &&
                     !reads_by_columns(&job->inputs->matrix.info, false);
    return shape;
}

bool dense_reads_adjoint(const struct job *job)
{
    const struct dense_shape *shape = &model_of(job)->shape;
    return shape->method->is_hermitian ? !reads_by_columns(&job->inputs->matrix.info, false)
                                       : shape->adjoint;
}

void dense_note_shape(const struct dense_shape *shape, json_t *state)
{
    json_object_set_new(state, "type", json_integer(shape->type));
    json_object_set_new(state, "factorization", json_string(shape->method->name));
    json_object_set_new(state, "adjoint", json_boolean(shape->adjoint));
}

bool dense_shape_is_noted(const struct job *job, const json_t *state)
{
    const struct dense_shape *shape = &model_of(job)->shape;
    const char *name = json_string_value(json_object_get(state, "factorization"));
    const json_t *type = json_object_get(state, "type");
    return type && json_integer_value(type) == shape->type &&
           !strcmp(name ? name : job_name_text(job->spec->job), shape->method->name);
}

static void begin(struct stage_of *stage, const struct job *job, const struct fit *fit)
{
    *stage = (struct stage_of){*model_of(job), *job, *fit};
    stage->job.model = &stage->model;
}

static void change(const struct dense_method *method, struct stage_of *stage, enum stage name,
                   const struct panel_method *panels)
{
    stage->model.stage = name;
    stage->model.shape = dense_shape_for(&stage->job, panels, stage->model.shape.type);
    method->refit(&stage->job, NULL, &stage->fit);
}

/* Returns false after the last. QR's panels are narrower, so that they fit where LU's did. */
static bool advance(const struct dense_method *method, struct stage_of *stage)
{
    struct dense_model *model = &stage->model;
    const struct job *job = &stage->job;
    if (job->spec->factors || (!model->mixed && model->shape.method->is_unitary))
        return false;
    if (model->shape.method->is_hermitian) {
        change(method, stage, STAGE_LU, &panel_lu);
        return true;
    }
    bool adjoint = model->mixed && model->shape.adjoint;
    model->stage = model->mixed ? STAGE_DOUBLE : STAGE_QR;
    model->shape = model->mixed ? shape_cut(model->shape.method, job->type, job->rows, job->cols, 0)
                                : shape_cut(&panel_qr, job->type, job->rows, job->cols,
                                            divide_up(model->shape.width, 2));
    model->shape.adjoint |= adjoint;
    model->mixed = false;
    method->refit(job, NULL, &stage->fit);
    return true;
}

static void count_peaks(const struct dense_method *method, const struct stage_of *stage,
                        uint64_t peaks[SPACE_COUNT])
{
    struct arena arena;
    arena_init_counting(&arena, stage->fit.gpus > 0);
    method->attempt(&stage->job, &stage->fit, &(int){0}, NULL, &arena);
    for (int space = 0; space < SPACE_COUNT; space++)
        peaks[space] = max64(peaks[space], arena.peak[space]);
}

void stages_layout(const struct dense_method *method, const struct job *job, const struct fit *fit,
                   struct arena *arena)
{
    static const int places[] = {
        [SPACE_HOST] = IN_HOST, [SPACE_DEVICE] = IN_DEVICE, [SPACE_SCRATCH] = IN_SCRATCH};
    uint64_t first[SPACE_COUNT] = {0}, later[SPACE_COUNT] = {0};
    struct stage_of stage;
    begin(&stage, job, fit);
    count_peaks(method, &stage, first);
    if (stage.model.stage == STAGE_FIRST && stage.model.shape.method == &panel_lu &&
        dense_may_use_symmetry(job)) {
        change(method, &stage, STAGE_CHOLESKY, &panel_cholesky);
        count_peaks(method, &stage, later);
        /* In the same memory it spills less than LU. */
        later[SPACE_SCRATCH] = 0;
        begin(&stage, job, fit);
    }
    while (advance(method, &stage))
        count_peaks(method, &stage, later);
    for (int space = 0; space < SPACE_COUNT; space++)
        arena_note(arena, places[space], "room to factor again, more stably",
                   max64(0, later[space] - first[space]), true);
    method->attempt(job, fit, &(int){0}, NULL, arena);
}

static void find_checkpoint(const struct dense_method *method, struct stage_of *stage,
                            const json_t *state, const struct budget *budget)
{
    struct stage_of first = *stage;
    while (!dense_shape_is_noted(&stage->job, state) && advance(method, stage))
        continue;
    if (!dense_shape_is_noted(&stage->job, state)) {
        *stage = first;
    } else if (stage->model.shape.adjoint && stage->job.rows == stage->job.cols &&
               !json_is_true(json_object_get(state, "adjoint"))) {
        /* A checkpoint of version 1 has A's own panels. */
        stage->model.shape.adjoint = false;
        method->refit(&stage->job, budget, &stage->fit);
    }
}

static void announce(const struct job *job, enum stage stage)
{
    const char *name = job_matrix_name(job);
    if (stage == STAGE_DOUBLE)
        job_warning("%s: refinement stalled with single-precision factors; factoring in double",
                    name);
    else if (stage == STAGE_QR)
        job_warning("%s: LU's pivots grew or vanished; factoring again by QR", name);
    else if (stage == STAGE_LU && job->spec->params.structure == STRUCTURE_POSITIVE_DEFINITE)
        job_warning("%s is not symmetric and positive definite, as params.structure says; "
                    "factoring by LU",
                    name);
}

int stages_run(const struct dense_method *method, const struct job *job, const struct fit *fit,
               struct run *run)
{
    const json_t *state = checkpoint_state(run->checkpoint);
    struct budget budget = job_needs(job, fit);
    struct stage_of stage;
    int level = scaling_noted_level(state);
    begin(&stage, job, fit);
    bool tries = dense_looks_definite(job, run->arena);
    if (!job->spec->factors && tries != stage.model.shape.method->is_hermitian)
        change(method, &stage, tries ? STAGE_CHOLESKY : STAGE_LU,
               tries ? &panel_cholesky : &panel_lu);
    announce(job, stage.model.stage);
    if (state)
        find_checkpoint(method, &stage, state, &budget);
    for (;;) {
        if (stage.model.stage != STAGE_FIRST)
            method->refit(&stage.job, &budget, &stage.fit);
        int status = method->attempt(&stage.job, &stage.fit, &level, run, run->arena);
        if (status == STATUS_UNSTABLE && advance(method, &stage))
            announce(job, stage.model.stage);
        else if (status != STATUS_RESCALED)
            return status;
        if (status == STATUS_RESCALED && !level)
            level = SCALING_EQUILIBRATED;
        checkpoint_discard(run->checkpoint, NULL);
        arena_release(run->arena);
    }
}
