/* The preconditioner's fixed part, from the survey. */
#include "jobs/multilogreg/optimizer/preconditioner.h"

#include "jobs/multilogreg/objective/vectors.h"

#include <math.h>
#include <string.h>

/* The mean of p (1 - p) over the rows, relative to its value at the class shares. */
#define CURVATURE_LEFT 0.5

enum { ROOM_LINES = 5 };

void preconditioner_take(struct preconditioner *self, const struct objective *objective,
                         struct arena *arena)
{
    int64_t features = objective->shape.features, stride = objective->shape.stride;
    bool few = features <= MOST_CORRELATED_FEATURES && objective->params->solver != SOLVER_TRON;
    int64_t count =
        (4 + ROOM_LINES) * stride + 4 * (features + 1) + (few ? features * features : features);
    double *data = arena_take(arena, IN_HOST, "preconditioner", count * sizeof(double));
    *self = (struct preconditioner){.objective = objective};
    if (!data)
        return;
    self->shares = data;
    self->distances = data + stride;
    self->is_baseline = data + 2 * stride;
    self->zeros = data + 3 * stride;
    self->lines = data + 4 * stride;
    self->pivots = self->lines + ROOM_LINES * stride;
    self->penalties = self->pivots + features + 1;
    self->centres = self->penalties + features + 1;
    self->tilts = self->centres + features + 1;
    *(few ? &self->lower : &self->couplings) = self->tilts + features + 1;
}

/* An entry of X^T X for the centred features. */
static double gram(const struct preconditioner *self, int64_t i, int64_t j)
{
    const struct objective *objective = self->objective;
    const struct survey *survey = objective->survey;
    double sum = i == j ? survey->squares[i] : survey->products[i * objective->shape.features + j];
    if (objective->scales)
        sum *= objective->scales[i] * objective->scales[j];
    return sum;
}

/* Below this, a pivot is rounding error: its feature only repeats others. */
static double least_pivot(const struct preconditioner *self, int64_t i)
{
    const struct shape *shape = &self->objective->shape;
    double centre = self->centres[i], epsilon = element_epsilon(shape->type);
    return (shape->type == REAL64 ? 1e-11 : 1e-6) * gram(self, i, i) +
           (shape->sparse && self->lower && gram(self, i, i) > 0 ? 30 * DBL_EPSILON : 0) *
               self->objective->survey->weight * centre * centre +
           1e4 * epsilon * epsilon * self->objective->survey->weight * centre * centre;
}

static double safe_pivot(const struct preconditioner *self, int64_t i, double pivot)
{
    double whole = gram(self, i, i) + self->objective->survey->weight * pow(self->centres[i], 2);
    return pivot > least_pivot(self, i) ? pivot : whole > 0 ? whole : 1;
}

/* Adds weight z z^T to the factors, where z_i is `entry` once the earlier features are eliminated.
 * Returns z's part in column i of L (method C1 of Gill, Golub, Murray and Saunders, 1974). Unlike a
 * sum of the two matrices, this keeps the variance of a feature that is far from zero. */
static double update_pivot(struct preconditioner *self, int64_t i, double entry, double *weight)
{
    double own = self->pivots[i], sum = own + *weight * entry * entry;
    self->pivots[i] = safe_pivot(self, i, sum);
    double coupling = *weight * entry / self->pivots[i];
    *weight *= self->pivots[i] == sum ? own / sum : 1;
    return coupling;
}

static void factor_whole(struct preconditioner *self, double ridge)
{
    const struct objective *objective = self->objective;
    int64_t features = objective->shape.features;
    double *pivots = self->pivots, line[MOST_CORRELATED_FEATURES],
           terms[MOST_CORRELATED_FEATURES] = {0};
    for (int64_t i = 0; i < features; i++) {
        double *row = self->lower + i * features, pivot = gram(self, i, i) + ridge;
        for (int64_t j = 0; j < i; j++) {
            double entry = gram(self, i, j);
            for (int64_t k = 0; k < j; k++)
                entry -= row[k] * pivots[k] * self->lower[j * features + k];
            row[j] = pivots[j] > 0 ? entry / pivots[j] : 0;
            pivot -= row[j] * entry;
        }
        pivots[i] = pivot > least_pivot(self, i) ? pivot : 0;
    }
    double weight = objective->params->icpt ? 0 : objective->survey->weight;
    memcpy(line, self->centres, features * sizeof *line);
    for (int64_t j = 0; j < features; j++) {
        /* A feature that repeats others has only rounding error left of its mean. */
        if (pivots[j] == 0 && fabs(line[j]) < 1e-6 * terms[j])
            line[j] = 0;
        double coupling = update_pivot(self, j, line[j], &weight);
        for (int64_t i = j + 1; i < features; i++) {
            terms[i] += fabs(line[j] * self->lower[i * features + j]);
            line[i] -= line[j] * self->lower[i * features + j];
            self->lower[i * features + j] += coupling * line[i];
        }
    }
    for (int64_t i = 0; i < features; i++) {
        /* Row i of L's inverse, whose length is what the penalty sees of this direction. */
        memset(line, 0, i * sizeof *line);
        line[i] = 1;
        for (int64_t j = i; j > 0; j--)
            for (int64_t k = 0; k < j; k++)
                line[k] -= line[j] * self->lower[j * features + k];
        self->penalties[i] = vector_dot(i + 1, line, line);
    }
}

/* The factors of a diagonal, plus without an intercept rows x centres centres^T. */
static void factor_diagonal(struct preconditioner *self, double ridge)
{
    const struct objective *objective = self->objective;
    double weight = objective->params->icpt ? 0 : objective->survey->weight;
    for (int64_t i = 0; i < objective->shape.features; i++) {
        self->pivots[i] = gram(self, i, i) + ridge;
        self->couplings[i] = update_pivot(self, i, self->centres[i], &weight);
        self->penalties[i] = 1;
    }
}

void preconditioner_start(struct preconditioner *self)
{
    const struct objective *objective = self->objective;
    int64_t features = objective->shape.features, classes = objective->shape.classes;
    double rows = objective->survey->weight, reg = objective->reg / CURVATURE_LEFT;
    /* Without intercepts, a model cannot follow the sizes of the classes as closely. */
    double prior = objective->params->icpt ? 0.5 : rows / (double)classes;
    for (int64_t k = 0; k < classes; k++) {
        self->shares[k] =
            (objective->survey->class_rows[k] + prior) / (rows + prior * (double)classes);
        self->distances[k] = k == classes - 1 && !objective->params->symmetric ? (double)k : 1;
    }
    self->is_baseline[classes - 1] = 1;
    for (int64_t i = 0; i < features; i++) {
        const struct survey *survey = objective->survey;
        double squares = survey->squares[i], scale = objective->scales ? objective->scales[i] : 1;
        self->centres[i] = objective->scales ? 0 : survey->means[i];
        self->tilts[i] = squares > 0 ? survey->cubes[i] / squares * (rows / squares) / scale : 0;
    }
    double ridge = reg * (double)classes;
    (self->lower ? factor_whole : factor_diagonal)(self, ridge);
    for (int64_t i = 0; i < features; i++) {
        self->pivots[i] = fmax(0, self->pivots[i] - ridge * self->penalties[i]);
        self->penalties[i] *= reg;
    }
    self->pivots[features] = rows;
}
