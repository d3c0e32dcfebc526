/* Fitting a model: survey, solve, write. */
#include "jobs/multilogreg/train.h"

#include "base/status.h"
#include "jobs/multilogreg/data/blocking.h"
#include "jobs/multilogreg/model/labelled.h"
#include "jobs/multilogreg/model/model_file.h"
#include "matrix/formats/result_file.h"

#include <math.h>
#include <string.h>

static void take_survey(struct training *training, const struct job *job, const struct fit *fit,
                        struct arena *arena)
{
    arena_phase(arena, "survey");
    rows_take(&training->rows, job, fit, arena);
    struct shape shape = blocking_share(job, fit);
    blocking_note_blas(&shape, fit, hessian_order(&shape, &job->spec->params), arena);
    survey_take(&training->survey, &training->rows, job->spec->params.solver != SOLVER_TRON, arena);
}

static void take_training(struct training *training, const struct job *job, const struct fit *fit,
                          struct arena *arena)
{
    const struct spec_params *params = &job->spec->params;
    arena_phase(arena, "train");
    pass_take(&training->pass, &training->rows, fit, params, arena);
    objective_take(&training->objective, job, &training->survey, &training->pass, arena);
    solver_take(&training->solver, &training->objective, arena);
    training->result_buffer = arena_take(arena, IN_HOST, "result buffer", RESULT_BUFFER_BYTES);
}

void train_layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    struct training training;
    take_survey(&training, job, fit, arena);
    take_training(&training, job, fit, arena);
}

static int check_survey(const struct survey *survey, const struct job *job)
{
    const struct spec_params *params = &job->spec->params;
    const struct source *matrix = job->inputs->matrix.source;
    /* A penalty in original units leaves such a feature no effect. */
    if (survey->underflowing_feature >= 0 && (params->reg == 0 || params->icpt == 2))
        return fail(STATUS_NUMERIC, "%s: column %s is too small for double precision; rescale it",
                    matrix->name, source_column_text(matrix, survey->underflowing_feature).text);
    if (params->validation > 0 && survey->held_out_weight == 0)
        return fail(STATUS_INPUT,
                    "%s: params.validation of %g holds out none of its %jd rows; raise it",
                    matrix->name, params->validation, (intmax_t)job->rows);
    return STATUS_OK;
}

int training_begin(struct training *training, const struct job *job, const struct fit *fit,
                   struct run *run)
{
    *training = (struct training){0};
    run->cpu->ops->set_threads(run->cpu, 1);
    meter_phase("survey");
    take_survey(training, job, fit, run->arena);
    TRY(run->arena->status);
    TRY(rows_start(&training->rows, run));
    TRY(survey_run(&training->survey));
    TRY(check_survey(&training->survey, job));
    meter_phase("train");
    take_training(training, job, fit, run->arena);
    TRY(run->arena->status);
    objective_start(&training->objective);
    return pass_start(&training->pass, run, &training->survey);
}

void training_end(struct training *training)
{
    struct run *run = training->rows.run;
    rows_stop(&training->rows);
    for (int card = 0; run && card < training->rows.gpus; card++)
        run->devices[card]->ops->finish(run->devices[card]);
    file_close(&training->solver.log.file);
}

/* The objective in double precision, with the coefficients rounded to single. */
static int rounded_value(struct optimizer *solver, double *value)
{
    double *model = solver->work;
    memmove(model, objective_weights(solver->objective, solver->point, model),
            solver->length * sizeof *model);
    for (int64_t at = 0; at < solver->length; at++)
        model[at] = (float)model[at];
    objective_from_weights(solver->objective, model);
    return precise_value(&solver->newton.pass, model, value, model + solver->length);
}

/* A model that Newton's method found may need more digits than single precision has. */
static int choose_result_type(struct training *training, enum element *type)
{
    struct optimizer *solver = &training->solver;
    double value, least = solver->progress.value;
    *type = training->objective.shape.type;
    if (*type == REAL64 || !solver->progress.newton_every)
        return STATUS_OK;
    TRY(objective_value(&training->objective, solver->point, &value, solver->work));
    /* Errors in huge scores can cancel by chance. */
    double allowed = 1e-5 * fmax(1, least);
    if (fabs(value - least) <= allowed)
        TRY(rounded_value(solver, &value));
    if (fabs(value - least) <= allowed)
        return STATUS_OK;
    *type = REAL64;
    warning("in single precision this model's objective is %.6g, not %.6g, so the coefficients are "
            "written in double; predict with precision: double",
            value * objective_unit(solver->objective), least * objective_unit(solver->objective));
    return STATUS_OK;
}

static int write_coefficients(const struct training *training, const struct job *job,
                              enum element type, const char *folder, const json_t *classes)
{
    const struct objective *objective = &training->objective;
    const struct shape *shape = &objective->shape;
    const struct optimizer *solver = &training->solver;
    struct result_shape result = {type, shape->features + (objective->params->icpt > 0),
                                  shape->classes - !objective->params->symmetric, false, true};
    double *model = solver->work;
    memmove(model, objective_weights(objective, solver->point, model),
            solver->length * sizeof *model);
    for (double *line = model; line < model + solver->length; line += shape->stride) {
        double centre = objective_line_centre(objective, line);
        for (int64_t k = 0; k < shape->classes; k++)
            line[k] -= centre;
    }
    struct view lines = {model, result.cols, result.rows, shape->stride, REAL64};
    if (job->spec->output.labels)
        TRY(labelled_write_coefficients(job, folder, classes, lines));
    struct result_file *file;
    TRY(result_file_open(&file, folder, "coefficients", job->spec->output.format, result,
                         training->result_buffer));
    return result_file_close(file, result_file_write(file, 0, 0, lines, true));
}

static int train(struct training *training, const struct job *job, const struct fit *fit,
                 struct run *run)
{
    TRY(training_begin(training, job, fit, run));
    TRY(solver_run(&training->solver, run, job->spec->output.log));
    enum element type;
    TRY(choose_result_type(training, &type));
    if (ranks_rank(run->ranks))
        return STATUS_OK;
    meter_phase("write");
    meter_switch(ACTIVITY_DISK_WAIT);
    TRY(model_file_write(job, run->stage_dir, run->result));
    TRY(write_coefficients(training, job, type, run->stage_dir,
                           json_object_get(run->result, "classes")));
    TRY(iteration_log_publish(&training->solver.log, checkpoint_dir(run->checkpoint),
                              run->stage_dir));
    summary_write(&training->solver, run->result);
    return validation_write(&training->solver, run->stage_dir, run->result);
}

int train_run(const struct job *job, const struct fit *fit, struct run *run)
{
    struct training training;
    int status = train(&training, job, fit, run);
    training_end(&training);
    return status;
}
