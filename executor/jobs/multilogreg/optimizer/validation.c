#include "jobs/multilogreg/optimizer/validation.h"

#include "base/file.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/objective/vectors.h"
#include "jobs/multilogreg/optimizer/solver.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LINE_BYTES = 128 };

void validation_take(struct validation *self, const struct objective *objective,
                     struct arena *arena)
{
    *self = (struct validation){0};
    if (objective->params->validation == 0)
        return;
    self->bytes = bytes_add(bytes_mul(objective->length, sizeof(double)),
                            objective->params->reg_count * sizeof(struct fit_record));
    self->best = arena_take(arena, IN_HOST, "best model so far", self->bytes);
    self->records = self->best ? (struct fit_record *)(self->best + objective->length) : NULL;
}

/* Of two as good, the one with the larger penalty. */
static int64_t best_of(const struct fit_record *records, int64_t count)
{
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++)
        best = records[i].held_out_loss < records[best].held_out_loss ? i : best;
    return best;
}

static int record_fit(struct optimizer *solver)
{
    struct objective *objective = solver->objective;
    const struct progress *progress = &solver->progress;
    double unused;
    enum pass_kind usual = objective->kind;
    objective->kind = PASS_HELD_OUT;
    int status = progress->newton_every
                     ? precise_value(&solver->newton.pass, solver->point, &unused, solver->work)
                     : objective_value(objective, solver->point, &unused, solver->work);
    objective->kind = usual;
    TRY(status);
    solver->validation.records[progress->fit] = (struct fit_record){
        fmin(objective->totals.loss / objective->survey->held_out_weight, DBL_MAX),
        progress->value,
        progress->gradient_norm,
        solver->relative_decrement,
        solver->outcome,
        progress->iteration,
        progress->newton_iterations,
        progress->newton_every};
    if (best_of(solver->validation.records, progress->fit + 1) == progress->fit)
        memcpy(solver->validation.best, solver->point, solver->length * sizeof(double));
    return STATUS_OK;
}

/* Only the penalty changes, so this takes no pass. Newton's method goes on if it has begun. */
static void begin_next(struct optimizer *solver)
{
    struct objective *objective = solver->objective;
    struct progress last = solver->progress;
    double before = objective->reg;
    solver_choose_penalty(solver, last.fit + 1);
    double value = last.value + objective_penalise(objective, objective->reg - before,
                                                   solver->point, solver->gradient);
    double norm = vector_norm(solver->length, solver->gradient);
    solver->progress =
        (struct progress){.fit = last.fit + 1,
                          .earlier_iterations = last.earlier_iterations + last.iteration,
                          .value = value,
                          .gradient_norm = norm,
                          .least_gradient_norm = norm,
                          .first_gradient_norm = last.first_gradient_norm,
                          .radius = fmax(last.radius, vector_norm(solver->length, solver->point)),
                          .whitening_every = last.ridge > 0 ? last.whitening_every : 0,
                          .ridge = last.ridge > 0 ? last.ridge * objective->reg / before : 0,
                          .newton_every = last.newton_every,
                          .newton_decrement = DBL_MAX};
    solver->outcome = OUTCOME_UNDECIDED;
}

static void return_to_best(struct optimizer *solver)
{
    struct progress *progress = &solver->progress;
    int64_t best = best_of(solver->validation.records, progress->fit + 1);
    struct fit_record record = solver->validation.records[best];
    if (best == progress->fit)
        return;
    solver_choose_penalty(solver, best);
    memcpy(solver->point, solver->validation.best, solver->length * sizeof(double));
    progress->fit = best;
    progress->value = record.value;
    progress->gradient_norm = record.gradient_norm;
    progress->iteration = record.iterations;
    progress->newton_iterations = record.newton_iterations;
    progress->newton_every = record.newton_every;
    solver->objective->uncentred = record.newton_every;
    solver->relative_decrement = record.relative_decrement;
    solver->outcome = (enum outcome)record.outcome;
}

int validation_advance(struct optimizer *solver)
{
    if (!solver->validation.best)
        return STATUS_OK;
    TRY(record_fit(solver));
    if (solver->progress.fit + 1 < solver->objective->params->reg_count)
        begin_next(solver);
    else
        return_to_best(solver);
    return STATUS_OK;
}

int validation_write(const struct optimizer *solver, const char *folder, json_t *result)
{
    const struct spec_params *params = solver->objective->params;
    if (!solver->validation.best)
        return STATUS_OK;
    char path[PATH_MAX], text[(MAX_REGS + 1) * LINE_BYTES];
    int length = sprintf(text, "reg,held_out_loss,objective,iterations,converged\n"), unsure = 0;
    json_t *table = json_array();
    for (int i = 0; i < params->reg_count; i++) {
        struct fit_record record = solver->validation.records[i];
        bool converged = outcome_converged((enum outcome)record.outcome);
        double value = record.value * objective_unit(solver->objective);
        unsure += !converged && i != solver->progress.fit;
        length += snprintf(text + length, LINE_BYTES, "%.15g,%.17g,%.17g,%jd,%s\n", params->regs[i],
                           record.held_out_loss, value, (intmax_t)record.iterations,
                           converged ? "true" : "false");
        json_array_append_new(table,
                              json_pack("{sf sf sf sI sb}", "reg", params->regs[i], "held_out_loss",
                                        record.held_out_loss, "objective", value, "iterations",
                                        (json_int_t)record.iterations, "converged", converged));
    }
    json_object_update_new(
        result, json_pack("{sf sf so}", "reg", params->regs[solver->progress.fit], "held_out_loss",
                          solver->validation.records[solver->progress.fit].held_out_loss,
                          "validation", table));
    if (unsure)
        warning("%d of the fits that were not kept did not converge; see validation.csv", unsure);
    TRY(path_join(path, folder, "validation.csv"));
    return file_replace(path, text, length);
}
