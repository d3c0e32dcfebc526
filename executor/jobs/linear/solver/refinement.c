/* Iterative refinement with residuals and solutions in doubled precision, after Demmel et al.,
 * "Error bounds from extra-precise iterative refinement" (2006). It goes on until the corrections
 * stop shrinking, and keeps the best. A rectangular matrix is corrected through Björck's seminormal
 * equations, which need only R. */
#include "jobs/linear/solver/steps.h"

#include "base/sizes.h"
#include "base/status.h"

enum { MOST_STALLS = 3 };
/* A correction must be this much of the last, so the ones still to come add up to TAIL of it. */
#define GAIN 0.75
#define TAIL 3.0
/* What a probe must shrink by, beyond the share that one direction has of a random vector. */
#define PROBE_REDUCTION 1e-4
/* The most that a residual in plain double precision may leave of the error. */
#define ROUGH_ERROR 1e-9

int refinement_correct(struct solver *solver, int64_t count)
{
    struct view corrections = view_cols(solver->gradient.high, 0, count);
    TRY(solver->by_normal
            ? solver_apply_normal(solver, corrections)
            : solver_apply(solver, PLAIN, view_cols(solver->r.high, 0, count), corrections));
    doubled_add_view(doubled_block(solver->z, solver->z.high.rows, count), corrections);
    return STATUS_OK;
}

bool note_correction(struct convergence *progress, double size)
{
    progress->stalls += !(size < GAIN * progress->last);
    progress->last = size;
    return progress->stalls < MOST_STALLS && size < INFINITY;
}

int refinement_probe(struct solver *solver, bool *converges)
{
    struct doubled z = doubled_block(solver->z, solver->z.high.rows, 1);
    struct weights units = {solver->summary->units, 1};
    struct convergence progress = {.last = column_norm(z.high, 0, units)};
    double enough = PROBE_REDUCTION * progress.last / sqrt((double)z.high.rows);
    view_zero(z.low);
    for (int step = 0; step < MOST_STEPS; step++) {
        TRY(residual_find(solver, (struct residual_request){.count = 1}));
        TRY(refinement_correct(solver, 1));
        if (!note_correction(&progress, column_norm(z.high, 0, units)) || progress.last < enough)
            break;
    }
    *converges = progress.last < enough;
    return STATUS_OK;
}

int refinement_solve_normal(struct solver *solver, struct view w)
{
    struct doubled z = doubled_block(solver->z, solver->z.high.rows, 1);
    struct weights units = {solver->summary->units, 1};
    struct convergence progress = {.last = INFINITY};
    view_zero(z.high);
    view_zero(z.low);
    for (int step = 0; step < MOST_STEPS; step++) {
        TRY(residual_find(solver, (struct residual_request){.count = 1}));
        if (progress.stalls == MOST_STALLS ||
            progress.last < sqrt(DBL_EPSILON) * column_norm(z.high, 0, units))
            break;
        column_add(solver->gradient.high, 1, w, 0);
        TRY(refinement_correct(solver, 1));
        note_correction(&progress, column_norm(solver->gradient.high, 0, units));
    }
    return STATUS_OK;
}

/* The normal equations magnify the rounding of the gradient twice, which can hide an error from a
 * correction. */
static double normal_rounding(const struct solver *solver, int64_t col)
{
    return element_epsilon(solver->factors.type) * pow(solver->condition.sensitivity, 2) *
           solver->progress[col].defect;
}

/* The accuracy of `x`, were its errors those given. */
static struct accuracy accuracy_of(const struct refining *self, struct view x, int64_t col,
                                   double scaled, double plain)
{
    const struct solver *solver = self->solver;
    const struct convergence *progress = &solver->progress[col];
    struct accuracy accuracy = {.steps = self->step, .checked = CHECKED_MATRIX};
    /* Corrections cannot show a rough residual's own rounding. */
    double hidden =
        self->request.rough ? solver->condition.sensitivity * DBL_EPSILON * progress->terms : 0;
    hidden += is_tall(solver) ? normal_rounding(solver, col) : 0;
    accuracy_set_errors(&accuracy, solver, x, col, progress->b_norm, scaled + hidden,
                        plain + hidden * solver->plain_per_scaled);
    accuracy_set_residual(&accuracy, solver, x, col, progress);
    return accuracy;
}

/* Under caps a small correction may be one of very many, which shows only if it goes on. */
static double error_to_reach(const struct solver *solver)
{
    return solver->scaling->cap_tag ? DBL_EPSILON : epsilon_of(solver);
}

static bool is_converged(const struct refining *self, const struct accuracy *accuracy)
{
    double epsilon = epsilon_of(self->solver);
    double error = self->request.rough ? fmax(epsilon, ROUGH_ERROR) : error_to_reach(self->solver);
    double equation = self->request.rough ? fmax(epsilon, 16 * DBL_EPSILON) : epsilon;
    return accuracy->scaled_error <= error && accuracy->forward_error <= error &&
           accuracy->equation_error <= equation;
}

static void keep(const struct refining *self, struct view x, int64_t col, struct accuracy accuracy)
{
    const struct solver *solver = self->solver;
    view_copy(view_cols(self->x, col, 1), view_cols(x, col, 1));
    self->columns[col].accuracy = accuracy;
    self->columns[col].is_done = is_converged(self, &accuracy);
    if (!is_tall(solver))
        return;
    double floor = recheck_floor(self, col);
    self->columns[col].is_done |= accuracy.scaled_error <= error_to_reach(solver) &&
                                  accuracy.forward_error <= floor &&
                                  floor < sqrt(epsilon_of(solver));
}

/* Whether a rough residual is down to its own rounding, and that alone is too large an error. */
static bool is_too_rough(const struct refining *self, int64_t col)
{
    const struct convergence *progress = &self->solver->progress[col];
    if (!self->request.rough || !(progress->defect < 16 * DBL_EPSILON * progress->terms))
        return false;
    struct accuracy best = accuracy_of(self, self->solver->z.high, col, 0, 0);
    best.equation_error = 0;
    return !is_converged(self, &best);
}

/* A residual small enough bounds the error by itself, which spares a solve. A small matrix takes
 * that solve, so that a solution in whole numbers comes out as such. */
static void accept_by_residual(const struct refining *self, int64_t col)
{
    const struct solver *solver = self->solver;
    if (!self->step && is_small(solver))
        return;
    double error = TAIL * solver->condition.sensitivity * solver->progress[col].defect;
    struct accuracy accuracy =
        accuracy_of(self, solver->z.high, col, error, error * solver->plain_per_scaled);
    if (is_converged(self, &accuracy) || is_too_rough(self, col)) {
        keep(self, solver->z.high, col, accuracy);
        self->columns[col].is_done = true;
    }
}

/* What the multipliers' drift may yet move x by. Their change is known only to its rounding. */
static double drift_ahead(const struct solver *solver, int64_t col)
{
    const struct convergence *progress = &solver->progress[col];
    if (solver->drift == 0)
        return 0;
    double terms = column_norm(solver->z.high, col, (struct weights){solver->summary->units, 1}) +
                   (is_tall(solver) ? progress->b_norm : 0);
    return solver->drift * (progress->change + SIFTED * terms);
}

/* A correction may vanish by chance. It counts as no less than that rounding, or else as the one
 * before it: what stays hidden from two is left to recheck_rounding. */
static void distrust(double *size, double *before, double rounding)
{
    double least = fmin(rounding, *before);
    *before = *size;
    *size = larger(*size, least);
}

/* After z has been corrected, `step` steps from its start. For a wide matrix x is r, which shows a
 * correction one step late. */
static void accept_by_correction(const struct refining *self, int64_t col, int step)
{
    const struct solver *solver = self->solver;
    struct convergence *progress = &solver->progress[col];
    bool wide = is_wide(solver), settling = wide && step < 2;
    struct view x = wide ? solver->r.high : solver->z.high;
    struct view change = wide ? solver->r.low : solver->gradient.high;
    if (wide) {
        view_copy(view_cols(change, col, 1), view_cols(x, col, 1));
        column_add(change, -1, self->x, col);
    }
    double ahead = drift_ahead(solver, col);
    double size = column_max(change, col, solver->scaled) + ahead;
    double plain = column_max(change, col, solver->plain) + ahead * solver->plain_per_scaled;
    /* The share of a correction that is the solve's own rounding. */
    double noise = fmin(1, element_epsilon(solver->factors.type) * solver->condition.sensitivity);
    /* An entry that even doubled precision cannot move is corrected by the same for ever. The
     * rounding of that correction settles in the others, and may dwarf them. */
    if (is_tall(solver))
        plain += noise * size * solver->plain_per_scaled;
    if (wide) {
        distrust(&size, &progress->scaled_before, noise * progress->scaled_before);
        distrust(&plain, &progress->plain_before, noise * progress->plain_before);
    } else if (solver->by_normal && !is_tall(solver)) {
        double rounding = normal_rounding(solver, col);
        distrust(&size, &progress->scaled_before, rounding);
        distrust(&plain, &progress->plain_before, rounding * solver->plain_per_scaled);
    }
    struct accuracy accuracy = accuracy_of(self, x, col, TAIL * size, TAIL * plain);
    /* The scales may leave the largest entries of x far below the rest, and still on their way. */
    if (accuracy.scaled_error <= DBL_EPSILON)
        size = plain / solver->plain_per_scaled;
    if (settling || !step || size < progress->least || is_converged(self, &accuracy))
        keep(self, x, col, accuracy);
    else if (progress->last == progress->least)
        /* The least correction may be small by chance. The next one measures what it left. */
        self->columns[col].accuracy.forward_error =
            fmax(self->columns[col].accuracy.forward_error, accuracy.forward_error);
    progress->least = settling ? INFINITY : fmin(progress->least, size);
    if (wide && !step)
        self->columns[col].is_done = false;
    if ((!wide || step) && !note_correction(progress, size))
        self->columns[col].is_done = true;
}

/* The normal equations converge for any matrix with a like Gram matrix, so a named one that QR's
 * first solution does not suit is another. */
static bool is_another_matrix(const struct refining *self, int64_t col)
{
    const struct solver *solver = self->solver;
    const struct convergence *progress = &solver->progress[col];
    double size = column_norm(self->x, col, solver->scaled) + progress->b_norm;
    double limit =
        fmax(sqrt(epsilon_of(solver)), check_stable_error(solver) / solver->condition.rcond);
    return solver->job->spec->factors && solver->job->inputs->matrix.present && solver->by_normal &&
           !solver->scaling->cap_tag && progress->defect > limit * size;
}

static bool all_done(const struct refining *self)
{
    for (int64_t col = 0; col < self->request.count; col++)
        if (!self->columns[col].is_done)
            return false;
    return true;
}

static int iterate(struct refining *self)
{
    struct solver *solver = self->solver;
    int64_t count = self->request.count;
    struct doubled z = doubled_block(solver->z, solver->z.high.rows, count);
    view_zero(z.low);
    view_zero(solver->multipliers.high);
    view_zero(solver->multipliers.low);
    double before = is_wide(solver) ? 0 : INFINITY;
    view_copy(z.high, is_wide(solver) ? self->request.b : self->x);
    for (int64_t col = 0; col < count; col++) {
        solver->progress[col] = (struct convergence){
            .last = INFINITY, .least = INFINITY, .scaled_before = before, .plain_before = before};
        column_scale(z.high, col, (struct weights){NULL, is_wide(solver) ? -1 : 1});
    }
    if (is_wide(solver))
        TRY(solver_apply_normal(solver, z.high));

    for (int step = 0; step < MOST_STEPS && !all_done(self); step++, self->step++) {
        TRY(residual_find(solver, self->request));
        for (int64_t col = 0; col < count && !self->step; col++)
            if (is_another_matrix(self, col))
                return verdict_refuse(solver, true);
        for (int64_t col = 0; col < count && !solver->by_normal; col++)
            if (!self->columns[col].is_done)
                accept_by_residual(self, col);
        if (all_done(self))
            break;
        TRY(refinement_correct(solver, count));
        for (int64_t col = 0; col < count; col++)
            if (!self->columns[col].is_done)
                accept_by_correction(self, col, step);
    }
    return STATUS_OK;
}

/* The scales may leave the largest entries of x far below the rest. */
static bool needs_sifting(const struct refining *self)
{
    double half = sqrt(epsilon_of(self->solver));
    bool needs = false;
    for (const struct column *each = self->columns; each < self->columns + self->request.count;
         each++)
        needs |= each->accuracy.scaled_error < half &&
                 !(larger(each->accuracy.forward_error, each->accuracy.equation_error) < half);
    return needs;
}

int refinement_run(struct solver *solver, int64_t col, int64_t count, int64_t first)
{
    struct refining self = {
        solver,
        {count, view_cols(solver->b, col, count), first, .rough = solver->z_sizes.data},
        view_cols(solver->x, col, count),
        solver->columns + col,
        0};
    if (all_done(&self))
        return STATUS_OK;
    for (int64_t each = 0; each < count; each++)
        self.columns[each].is_done = false;
    TRY(iterate(&self));
    if (self.request.rough) {
        for (int64_t each = 0; each < count; each++)
            self.columns[each].is_done = is_converged(&self, &self.columns[each].accuracy);
        self.request.rough = false;
        TRY(iterate(&self));
    }
    self.request.sifts = needs_sifting(&self);
    if (self.request.sifts) {
        for (int64_t each = 0; each < count; each++)
            self.columns[each].is_done = false;
        TRY(iterate(&self));
    }
    TRY(recheck_rounding(&self));
    return solver->job->inputs->weights.present && !is_wide(solver) ? recheck_weights(&self)
                                                                    : STATUS_OK;
}
