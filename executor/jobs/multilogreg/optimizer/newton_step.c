/* Newton's step from a sample's Hessian, and what it proves. */
#include "base/status.h"
#include "jobs/multilogreg/data/sample.h"
#include "jobs/multilogreg/objective/vectors.h"
#include "jobs/multilogreg/optimizer/solver.h"

#include <math.h>
#include <string.h>

/* The decrement is about the total probability that separated rows still give to wrong classes.
 * Separation is tested for once it is this small, or has stalled below the second value. */
#define SEPARATED_DECREMENT 1e-8
#define STALLED_DECREMENT 1e-4
/* A step that makes some rows less certain may yet end at a minimum, so the test waits for this. */
#define OPPOSED_DECREMENT 1e-20

void newton_take(struct newton *self, struct objective *objective, struct arena *arena)
{
    bool whole = hessian_is_whole(&objective->shape, objective->params);
    int64_t order = hessian_order(&objective->shape, objective->params);
    *self = (struct newton){0};
    hessian_take(&self->hessian, objective, arena);
    self->column = arena_take(arena, IN_HOST, "Newton's step",
                              (order + (whole ? 2 * objective->length : 0)) * sizeof(double));
    if (!whole)
        return;
    precise_take(&self->pass, objective, arena);
    self->weights = self->column ? self->column + order : NULL;
    self->step = self->column ? self->weights + objective->length : NULL;
}

/* Adds to the decrements for the classes from `first` on that the factor covers, and leaves
 * R^-T g in `column`. A dropped column is taken to have a curvature just above rounding error. */
static void add_decrements(struct newton *self, const double *gradient, int64_t first,
                           double curvature)
{
    const struct objective *objective = self->hessian.objective;
    const struct shape *shape = &objective->shape;
    const struct triangle_factor *factor = &self->hessian.factor;
    int64_t width = self->hessian.width;
    for (int64_t col = 0; col < factor->order; col++)
        self->column[col] = gradient[col % width * shape->stride + first + col / width];
    triangle_solve_transposed(factor, factor->order, self->column);
    for (int64_t col = 0; col < factor->order; col++) {
        double entry = self->column[col];
        if (!triangle_dropped(factor, col))
            self->decrement += entry * entry / curvature;
        else if (entry != 0)
            self->dropped_decrement += entry * entry / (shape->type == REAL64 ? 1e-20 : 1e-10) /
                                       survey_raw_squares(objective->survey, col % width);
    }
}

/* Each residual is off by about epsilon, and so a gradient's entry by that times its feature's
 * norm. R^-T divides it by the diagonal entry. */
static double hidden_by_single_precision(const struct hessian *hessian)
{
    const struct triangle_factor *factor = &hessian->factor;
    double sum = 0;
    for (int64_t col = 0; col < factor->order; col++)
        if (!triangle_dropped(factor, col))
            sum += survey_raw_squares(hessian->objective->survey, col % hessian->width) *
                   pow(FLT_EPSILON / triangle_column(factor, col)[col], 2);
    return sum / (double)hessian->every;
}

int newton_find_step(struct optimizer *solver, int64_t every, double most_flops, bool uncertain)
{
    struct newton *self = &solver->newton;
    struct hessian *hessian = &self->hessian;
    const struct objective *objective = hessian->objective;
    const struct shape *shape = &objective->shape;
    const double *weights = objective_weights(objective, solver->point, solver->work);
    enum hessian_kind kind = self->weights ? HESSIAN_WHOLE
                             : uncertain   ? HESSIAN_UNCERTAIN
                                           : HESSIAN_FEATURES;
    if (self->weights)
        weights = memcpy(self->weights, weights, objective->length * sizeof *weights);
    hessian->ridge = fmax(solver->progress.ridge, objective_least_penalty(objective));
    TRY(hessian_factor(hessian, kind, weights, every, most_flops));
    self->every = every;
    self->decrement = self->dropped_decrement = hessian->factor.rank < 0 ? INFINITY : 0;
    if (hessian->factor.rank < 0)
        return STATUS_OK;
    bool single = shape->type == REAL32 && !solver->progress.newton_every;
    self->hidden_decrement = single ? hidden_by_single_precision(hessian) : 0;
    const double *gradient = objective_original_gradient(objective, solver->gradient, solver->work);
    if (!self->weights) {
        /* Past this multiple, the ridge would overstate the penalty. */
        double most = hessian->ridge > 0 ? objective_least_penalty(objective) / hessian->ridge : 1;
        for (int64_t k = 0; k < shape->classes - 1; k++) {
            double rows =
                fmax(objective->pass->rows->weighting.least, objective->survey->class_rows[k]);
            add_decrements(
                self, gradient, k,
                fmin(most, solver->preconditioner.curvature * rows / objective->survey->weight));
        }
        return STATUS_OK;
    }
    add_decrements(self, gradient, 0, 1);
    triangle_solve(&hessian->factor, hessian->factor.order, self->column);
    for (int64_t col = 0; col < hessian->factor.order; col++)
        self->step[col % hessian->width * shape->stride + col / hessian->width] =
            -self->column[col];
    return STATUS_OK;
}

struct shrinking {
    const struct newton *newton;
    double most, most_growth;
};

/* To first order, the step multiplies p_k by 1 + d_k - p.d, where d is its change in the scores. */
static void note_shrinking(void *context, struct row row)
{
    struct shrinking *shrinking = context;
    const struct newton *self = shrinking->newton;
    const struct shape *shape = &self->hessian.objective->shape;
    double *p = self->hessian.probabilities, *changes = self->hessian.line;
    row_scores(shape, row, self->weights, p);
    scores_to_probabilities(shape->classes, row.label, p);
    row_scores(shape, row, self->step, changes);
    double mean = vector_dot(shape->classes, p, changes);
    for (int64_t k = 0; k < shape->classes; k++)
        if (p[k] > 0) {
            shrinking->most = fmax(shrinking->most, mean - changes[k]);
            shrinking->most_growth = fmax(shrinking->most_growth, changes[k] - mean);
        }
}

/* A small decrement alone proves nothing: it also vanishes while separated rows, or rows with a
 * huge feature, move towards certainty. But the probabilities as the step would leave them, to
 * first order, make the gradient zero. If they are all positive, they are a feasible point of the
 * dual problem; so a minimum exists, and the duality gap is at most the decrement.
 *
 * Otherwise the classes are separable if some change of the model moves only scores of classes
 * that are ruled out: that is, if the Hessian loses rank without those. */
int newton_certify(struct newton *self, bool stalled, bool last, double most_flops,
                   enum certificate *certificate)
{
    struct hessian *hessian = &self->hessian;
    const struct objective *objective = hessian->objective;
    const struct rows *rows = objective->pass->rows;
    struct shrinking shrinking = {self, 0, 0};
    *certificate = CERTIFICATE_NONE;
    TRY(sample_rows(rows, self->every, note_shrinking, &shrinking));
    TRY(ranks_max(rows->run->ranks, &shrinking.most, 1));
    TRY(ranks_max(rows->run->ranks, &shrinking.most_growth, 1));
    bool feasible = shrinking.most < 0.5;
    bool opposed = !last && shrinking.most_growth > 0.1;
    bool may_separate = objective->reg == 0 && self->every == 1 &&
                        self->decrement < (opposed   ? OPPOSED_DECREMENT
                                           : stalled ? STALLED_DECREMENT
                                                     : SEPARATED_DECREMENT);
    int64_t rank = hessian->factor.rank, full_rank = hessian->factor.order;
    if (rank < full_rank && (feasible || may_separate)) {
        TRY(hessian_rank_features(hessian, self->every, most_flops));
        if (hessian->feature_rank < 0)
            return STATUS_OK;
        full_rank = hessian->feature_rank * (objective->shape.classes - 1);
    }
    if (feasible && rank >= full_rank)
        *certificate = CERTIFICATE_MINIMUM;
    if (!may_separate || (*certificate && !stalled))
        return STATUS_OK;
    hessian->ruled_out = 30 * fmax(self->decrement, *certificate ? 0 : SEPARATED_DECREMENT);
    TRY(hessian_rank_overlap(hessian, full_rank, most_flops, &rank));
    if (rank >= 0 && rank < full_rank)
        *certificate = CERTIFICATE_SEPARABLE;
    return STATUS_OK;
}
