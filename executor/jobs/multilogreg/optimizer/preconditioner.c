#include "jobs/multilogreg/optimizer/preconditioner.h"

#include "jobs/multilogreg/objective/vectors.h"

#include <math.h>
#include <string.h>

/* A class's mean is taken halfway between the model's and the labels', where the step will end. */
#define MODEL_WEIGHT 0.5
#define LEAST_VARIANCE 0.1

static void add_multiple(int64_t length, double *to, double factor, const double *from)
{
#pragma omp simd
    for (int64_t k = 0; k < length; k++)
        to[k] += factor * from[k];
}

/* Multiplies by the inverse of L's part among the features, or with `back` by its transpose. */
static void decorrelate(const struct preconditioner *self, double *model, bool back)
{
    int64_t features = self->objective->shape.features, stride = self->objective->shape.stride;
    for (int64_t step = 0; step < features; step++) {
        int64_t i = back ? features - 1 - step : step;
        double *line = model + i * stride;
        for (int64_t j = 0; j < i; j++)
            add_multiple(stride, back ? model + j * stride : line, -self->lower[i * features + j],
                         back ? line : model + j * stride);
    }
}

/* A gradient sums to zero over all classes, which gives the baseline's part. */
static void fill_baseline(int64_t classes, double *line)
{
    line[classes - 1] = -line_sum(classes - 1, line);
}

/* The sum over rows of centred feature i times (probability - indicator), for every class. */
static void centred_residuals(const struct preconditioner *self, int64_t i, const double *point,
                              const double *gradient, double *line)
{
    const struct shape *shape = &self->objective->shape;
    int64_t stride = shape->stride;
    memcpy(line, gradient + i * stride, stride * sizeof *line);
    add_multiple(stride, line, -self->centres[i], gradient + shape->features * stride);
    double centre = point ? objective_line_centre(self->objective, point + i * stride) : 0;
    for (int64_t k = 0; point && k < shape->classes - 1; k++)
        line[k] -= self->objective->reg * (point[i * stride + k] - centre);
    fill_baseline(shape->classes, line);
}

void preconditioner_observe(struct preconditioner *self, const double *gradient)
{
    const struct shape *shape = &self->objective->shape;
    if (!self->class_sums)
        return;
    for (int64_t i = 0; i < shape->features; i++)
        centred_residuals(self, i, NULL, gradient, self->class_sums + i * shape->stride);
    vector_combine(shape->features * shape->stride, self->class_sums, -1, self->class_sums, 0,
                   self->class_sums);
}

/* Curvature is about proportional to 1 - p(label). Returns that, relative to its value for a model
 * that ignores X. */
static double curvature_at(const struct preconditioner *self, const double *point, double value)
{
    const struct objective *objective = self->objective;
    const struct shape *shape = &objective->shape;
    double entropy = 0;
    double loss = (value - objective_penalise(objective, objective->reg, point, NULL)) /
                  objective->survey->weight;
    for (int64_t k = 0; k < shape->classes; k++)
        entropy -= self->shares[k] * log(self->shares[k]);
    return fmin(1, fmax(1e-8, expm1(-loss) / expm1(-entropy)));
}

void preconditioner_move(struct preconditioner *self, const double *point, double value,
                         const double *gradient, double *room)
{
    const struct objective *objective = self->objective;
    const struct shape *shape = &objective->shape;
    int64_t stride = shape->stride;
    self->curvature = curvature_at(self, point, value);
    if (!self->class_sums)
        return;
    double *sizes = room + shape->features * stride;
    memcpy(sizes, gradient + shape->features * stride, stride * sizeof *sizes);
    fill_baseline(shape->classes, sizes);
    for (int64_t k = 0; k < shape->classes; k++)
        sizes[k] = fmax(0.5, objective->survey->class_rows[k] + MODEL_WEIGHT * sizes[k]);
#pragma omp parallel for if (vector_threaded(objective->length))
    for (int64_t i = 0; i < shape->features; i++) {
        double *line = room + i * stride;
        centred_residuals(self, i, point, gradient, line);
#pragma omp simd
        for (int64_t k = 0; k < shape->classes; k++)
            line[k] = (self->class_sums[i * stride + k] + MODEL_WEIGHT * line[k]) / sizes[k];
    }
    self->offsets = room;
}

static inline void solve_classes(const struct preconditioner *self, int64_t classes, int64_t i,
                                 const double *line, double *to)
{
    const struct shape *shape = &self->objective->shape;
    const double *shares = self->shares;
    double pivot = self->curvature * self->pivots[i], penalty = self->penalties[i];
    if (self->offsets && i < shape->features) {
        const double *offsets = self->offsets + i * shape->stride;
        for (int64_t k = 0; k < classes; k++) {
            double tilted = 1 + self->tilts[i] * offsets[k];
            double variance = LEAST_VARIANCE + (1 - LEAST_VARIANCE) * (tilted > 0 ? tilted : 0);
            to[k] = line[k] / (pivot * shares[k] * variance + penalty * self->distances[k]);
        }
        return;
    }
#pragma omp simd
    for (int64_t k = 0; k < classes; k++)
        to[k] = line[k] / (pivot * shares[k] + penalty * self->distances[k]);
}

/* to -= (feature i's mean, in each class if that is known) x from. */
static inline void subtract_centres(const struct preconditioner *self, int64_t classes, int64_t i,
                                    double *to, const double *from)
{
    const struct shape *shape = &self->objective->shape;
    double centre = self->centres[i];
    if (!self->offsets) {
        add_multiple(classes, to, -centre, from);
        return;
    }
    const double *offsets = self->offsets + i * shape->stride;
#pragma omp simd
    for (int64_t k = 0; k < classes; k++)
        to[k] -= (centre + offsets[k]) * from[k];
}

static void subtract_baseline(int64_t classes, const double *line, double *to)
{
    double baseline = line[classes - 1];
#pragma omp simd
    for (int64_t k = 0; k < classes; k++)
        to[k] = line[k] - baseline;
}

static void subtract_baselines(const struct shape *shape, double *model)
{
    for (int64_t i = 0; i <= shape->features; i++)
        subtract_baseline(shape->classes, model + i * shape->stride, model + i * shape->stride);
}

static void apply_whole(const struct preconditioner *self, double *model)
{
    const struct objective *objective = self->objective;
    int64_t features = objective->shape.features, stride = objective->shape.stride;
    int64_t classes = objective->shape.classes;
    double *intercepts = model + features * stride;
    for (int64_t i = 0; i <= features; i++)
        fill_baseline(classes, model + i * stride);
    for (int64_t i = 0; objective->params->icpt && i < features; i++)
        subtract_centres(self, classes, i, model + i * stride, intercepts);
    decorrelate(self, model, false);
    for (int64_t i = 0; i <= features; i++)
        solve_classes(self, classes, i, model + i * stride, model + i * stride);
    decorrelate(self, model, true);
    for (int64_t i = 0; objective->params->icpt && i < features; i++)
        subtract_centres(self, classes, i, intercepts, model + i * stride);
    subtract_baselines(&objective->shape, model);
}

/* One sweep, with L's inverse and then the pivots. `carried` is what the intercepts, or without
 * them the earlier features, take out of a line. With intercepts the sweep also applies L's
 * transpose. `to` may be `model`; with NULL for it, the result is the quadratic form. */
static double sweep_classes(const struct preconditioner *self, int64_t classes, const double *model,
                            double *to)
{
    const struct shape *shape = &self->objective->shape;
    int64_t stride = shape->stride, last = shape->features * stride;
    bool centred = self->objective->params->icpt;
    double *carried = self->lines, *line = carried + stride, *solved = line + stride;
    double *intercepts = solved + stride, *forms = intercepts + stride;
    memcpy(carried, model + last, stride * sizeof *model);
    fill_baseline(classes, carried);
    solve_classes(self, classes, shape->features, carried, intercepts);
    for (int64_t k = 0; k < classes; k++)
        forms[k] = carried[k] * intercepts[k];
    for (int64_t i = 0; i < shape->features; i++) {
        const double *from = model + i * stride;
        double centre = self->centres[i], baseline = -line_sum(classes - 1, from);
        const double *offsets = self->offsets ? self->offsets + i * stride : self->zeros;
#pragma omp simd
        for (int64_t k = 0; k < classes; k++)
            line[k] =
                from[k] + self->is_baseline[k] * baseline - (centre + offsets[k]) * carried[k];
        solve_classes(self, classes, i, line, solved);
        if (!centred)
            add_multiple(classes, carried, self->couplings[i], line);
        if (!to) {
#pragma omp simd
            for (int64_t k = 0; k < classes; k++)
                forms[k] += line[k] * solved[k];
        } else if (centred) {
            subtract_centres(self, classes, i, intercepts, solved);
            subtract_baseline(classes, solved, to + i * stride);
        } else {
            memcpy(to + i * stride, solved, classes * sizeof *to);
        }
    }
    if (to)
        subtract_baseline(classes, intercepts, to + last);
    return line_sum(classes, forms);
}

/* With two classes, loops of unknown length would take most of the time. */
static __attribute__((flatten)) double sweep_forward(const struct preconditioner *self,
                                                     const double *model, double *to)
{
    int64_t classes = self->objective->shape.classes;
    return classes == 2 ? sweep_classes(self, 2, model, to)
                        : sweep_classes(self, classes, model, to);
}

static void sweep_back(const struct preconditioner *self, double *model)
{
    const struct shape *shape = &self->objective->shape;
    double *carried = memset(self->lines, 0, shape->stride * sizeof *model);
    for (int64_t i = shape->features - 1; i >= 0; i--) {
        double *line = model + i * shape->stride;
        add_multiple(shape->classes, line, -self->couplings[i], carried);
        add_multiple(shape->classes, carried, self->centres[i], line);
        subtract_baseline(shape->classes, line, line);
    }
}

void preconditioner_apply(const struct preconditioner *self, double *model)
{
    if (self->lower) {
        apply_whole(self, model);
        return;
    }
    sweep_forward(self, model, model);
    if (!self->objective->params->icpt)
        sweep_back(self, model);
}

double preconditioner_diagonal_form(const struct preconditioner *self, const double *model)
{
    return sweep_forward(self, model, NULL);
}

void preconditioner_apply_factor(const struct preconditioner *self, const struct hessian *features,
                                 double *column, double *model)
{
    const struct objective *objective = self->objective;
    const struct shape *shape = &objective->shape;
    objective_original_gradient(objective, model, model);
    for (int64_t i = 0; i <= shape->features; i++)
        fill_baseline(shape->classes, model + i * shape->stride);
    for (int64_t k = 0; k < shape->classes; k++) {
        for (int64_t i = 0; i < features->width; i++)
            column[i] = model[i * shape->stride + k];
        triangle_solve_transposed(&features->factor, features->factor.order, column);
        triangle_solve(&features->factor, features->factor.order, column);
        for (int64_t i = 0; i < features->width; i++)
            model[i * shape->stride + k] =
                column[i] / (self->curvature * self->shares[k] * (double)features->every);
    }
    subtract_baselines(shape, model);
    objective_from_weights(objective, model);
}
