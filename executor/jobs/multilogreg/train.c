/* Fitting a model: survey, solve, write. */
#include "jobs/multilogreg/train.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/data/blocking.h"
#include "jobs/multilogreg/model/model_file.h"
#include "matrix/formats/result_file.h"

#include <math.h>

static void take_survey(struct training *training, const struct job *job, const struct fit *fit,
                        struct arena *arena)
{
    arena_phase(arena, "survey");
    rows_take(&training->rows, job, fit, arena);
    struct shape shape = blocking_share(job, fit);
    blocking_note_blas(&shape, fit, arena);
    survey_take(&training->survey, &training->rows, job->spec->params.solver != SOLVER_TRON, arena);
}

static void take_training(struct training *training, const struct job *job, const struct fit *fit,
                          struct arena *arena)
{
    const struct spec_params *params = &job->spec->params;
    arena_phase(arena, "train");
    pass_take(&training->pass, &training->rows, fit, params->solver == SOLVER_TRON, arena);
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
    meter_phase("train");
    take_training(training, job, fit, run->arena);
    TRY(run->arena->status);
    objective_start(&training->objective);
    return pass_start(&training->pass, run, training->survey.class_rows);
}

void training_end(struct training *training)
{
    struct run *run = training->rows.run;
    rows_stop(&training->rows);
    for (int card = 0; run && card < training->rows.gpus; card++)
        run->devices[card]->ops->finish(run->devices[card]);
    iteration_log_close(&training->solver.log);
}

static int write_coefficients(const struct training *training, const struct job *job,
                              const char *folder)
{
    const struct objective *objective = &training->objective;
    const struct shape *shape = &objective->shape;
    const struct optimizer *solver = &training->solver;
    struct result_shape result = {job->type, shape->features + (objective->params->icpt > 0),
                                  shape->classes - 1, false, true};
    struct view lines = {(void *)objective_weights(objective, solver->point, solver->work),
                         result.cols, result.rows, shape->stride, REAL64};
    struct result_file *file;
    TRY(result_file_open(&file, folder, "coefficients", job->spec->output.format, result,
                         training->result_buffer));
    return result_file_close(file, result_file_write(file, 0, 0, lines, true));
}

/* The largest feature then makes nearly all of the first gradient, so `tol` tests that one alone.
 */
static void warn_of_scales(const struct training *training)
{
    const struct objective *objective = &training->objective;
    const struct survey *survey = &training->survey;
    double largest = 0, smallest = objective->params->icpt ? 1 : INFINITY;
    for (int64_t i = 0; i < objective->shape.features; i++) {
        double size =
            hypot(survey->means[i], sqrt(survey->squares[i] / (double)objective->shape.rows));
        largest = fmax(largest, size);
        smallest = size > 0 ? fmin(smallest, size) : smallest;
    }
    if (largest > 1e4 * smallest)
        warning(
            "the features differ in size by a factor of %.0e, so tron may have stopped far from "
            "the minimum; use icpt: 2 or the default solver",
            largest / smallest);
}

static void report(const struct training *training, json_t *result)
{
    const struct spec_params *params = training->objective.params;
    const struct progress *progress = &training->solver.progress;
    const struct pass *pass = &training->pass;
    const struct shape *shape = &training->objective.shape;
    double left = progress->gradient_norm / fmax(progress->first_gradient_norm, DBL_MIN);
    bool within = solver_within_tolerance(&training->solver);
    /* As in SystemDS, an end forced by rounding counts, but only near a minimum. */
    bool converged =
        within || (progress->stalled && left < 10 * sqrt(element_epsilon(shape->type)));
    if (!converged && progress->stalled)
        warning("no step lowers the objective, with the gradient at %.2g of its first norm; "
                "try icpt: 2, a larger reg or double precision",
                left);
    else if (!converged)
        warning("not converged after moi = %jd iterations: the gradient is at %.2g of its first "
                "norm, and tol is %g",
                (intmax_t)params->moi, left, params->tol);
    if (params->solver == SOLVER_TRON && params->icpt != 2)
        warn_of_scales(training);
    json_object_update_new(
        result,
        json_pack("{ss sb ss sI sI sf sf sf sf ss}", "solver",
                  params->solver == SOLVER_TRON ? "tron" : "lbfgs", "converged", converged,
                  "stopped_by",
                  within              ? "tol"
                  : progress->stalled ? "rounding"
                                      : "moi",
                  "iterations", (json_int_t)progress->iteration, "passes", (json_int_t)pass->count,
                  "objective", progress->value, "gradient_norm", progress->gradient_norm,
                  "relative_gradient_norm", left, "seconds_per_pass",
                  pass->seconds / (double)max64(1, pass->count - 1), "kernels",
                  training->rows.gpus ? "gpu" : instruction_set_for(shape)->name));
}

static int train(struct training *training, const struct job *job, const struct fit *fit,
                 struct run *run)
{
    TRY(training_begin(training, job, fit, run));
    TRY(solver_run(&training->solver, run, job->spec->output.log));
    if (ranks_rank(run->ranks))
        return STATUS_OK;
    meter_phase("write");
    meter_switch(ACTIVITY_DISK_WAIT);
    TRY(write_coefficients(training, job, run->stage_dir));
    TRY(iteration_log_publish(&training->solver.log, run->stage_dir));
    report(training, run->result);
    return model_file_write(job, run->stage_dir, run->result);
}

int train_run(const struct job *job, const struct fit *fit, struct run *run)
{
    struct training training;
    int status = train(&training, job, fit, run);
    training_end(&training);
    return status == STATUS_STOPPED ? checkpoint_stop(run->checkpoint) : status;
}
