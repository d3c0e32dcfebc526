#include "jobs/multilogreg/objective/objective.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/data/blocking.h"
#include "jobs/multilogreg/objective/vectors.h"

#include <math.h>
#include <string.h>

void objective_take(struct objective *objective, const struct job *job, const struct survey *survey,
                    struct pass *pass, struct arena *arena)
{
    const struct spec_params *params = &job->spec->params;
    struct shape shape = shape_of(job);
    *objective = (struct objective){.shape = shape,
                                    .params = params,
                                    .survey = survey,
                                    .pass = pass,
                                    .kind = PASS_GRADIENT,
                                    .length = shape_weight_count(&shape)};
    if (params->icpt != 2)
        return;
    objective->scales =
        arena_take(arena, IN_HOST, "feature scales", shape.features * sizeof(double));
    if (params->solver == SOLVER_TRON)
        objective->weights = arena_take(arena, IN_HOST, "weights in original units",
                                        bytes_mul(objective->length, sizeof(double)));
}

void objective_start(struct objective *objective)
{
    /* N - 1. A weight counts as so many rows, unless the mean weight is under 1. */
    double freedom = objective->survey->weight - fmin(1, 1 / objective_unit(objective));
    freedom = freedom > 0 ? freedom : objective->survey->weight;
    objective->reg = objective->params->regs[0] / objective_unit(objective);
    for (int64_t col = 0; objective->scales && col < objective->shape.features; col++) {
        double squares = objective->survey->squares[col];
        objective->scales[col] = squares > 0 ? 1 / sqrt(squares / freedom) : 1;
    }
}

static double centre_of(const struct objective *objective, int64_t col)
{
    return objective->uncentred ? 0 : objective->survey->means[col];
}

const double *objective_weights(const struct objective *objective, const double *point,
                                double *room)
{
    if (!objective->scales)
        return point;
    int64_t stride = objective->shape.stride, features = objective->shape.features;
    double *intercepts = room + features * stride;
    memcpy(intercepts, point + features * stride, stride * sizeof *point);
    for (int64_t col = 0; col < features; col++) {
        double scale = objective->scales[col], mean = centre_of(objective, col);
#pragma omp simd
        for (int64_t k = 0; k < stride; k++) {
            room[col * stride + k] = scale * point[col * stride + k];
            intercepts[k] -= mean * room[col * stride + k];
        }
    }
    return room;
}

void objective_from_weights(const struct objective *objective, double *model)
{
    int64_t stride = objective->shape.stride, features = objective->shape.features;
    for (int64_t col = 0; objective->scales && col < features; col++) {
        double *line = model + col * stride, *intercepts = model + features * stride;
        vector_combine(stride, intercepts, 1, intercepts, centre_of(objective, col), line);
        vector_combine(stride, line, 1 / objective->scales[col], line, 0, line);
    }
}

const double *objective_original_gradient(const struct objective *objective, const double *gradient,
                                          double *room)
{
    if (!objective->scales)
        return gradient;
    int64_t stride = objective->shape.stride, features = objective->shape.features;
    const double *intercepts = gradient + features * stride;
    for (int64_t col = 0; col < features; col++)
        vector_combine(stride, room + col * stride, 1 / objective->scales[col],
                       gradient + col * stride, centre_of(objective, col), intercepts);
    memmove(room + features * stride, intercepts, stride * sizeof *room);
    return room;
}

double objective_at_zero(const struct objective *objective)
{
    return objective->survey->weight * log((double)objective->shape.classes);
}

struct penalising {
    const struct objective *objective;
    double reg;
    const double *point;
    double *sum;
};

static double penalise_lines(const void *context, int64_t first, int64_t count)
{
    const struct penalising self = *(const struct penalising *)context;
    const struct shape *shape = &self.objective->shape;
    double squares = vector_dot(count, self.point + first, self.point + first);
    for (int64_t line = first; line < first + count; line += shape->stride) {
        double centre = objective_line_centre(self.objective, self.point + line);
        squares -= (double)shape->classes * centre * centre;
        if (!self.sum)
            continue;
#pragma omp simd
        for (int64_t at = line; at < line + shape->classes - 1; at++)
            self.sum[at] += self.reg * (self.point[at] - centre);
    }
    return squares / 2;
}

double objective_penalise(const struct objective *objective, double reg, const double *point,
                          double *sum)
{
    int64_t stride = objective->shape.stride;
    return reg == 0 ? 0
                    : reg * vector_sweep(objective->length - stride, stride, penalise_lines,
                                         &(struct penalising){objective, reg, point, sum});
}

double objective_least_penalty(const struct objective *objective)
{
    return objective->reg / (objective->params->symmetric ? (double)objective->shape.classes : 1);
}

/* Takes a pass's sum to the solver's space, and adds the penalty's part. Returns the penalty. */
static double complete(const struct objective *objective, const double *penalised, double *sum)
{
    int64_t stride = objective->shape.stride, features = objective->shape.features;
    double *intercepts = sum + features * stride;
    for (int64_t col = 0; objective->scales && col < features; col++) {
        double scale = objective->scales[col], mean = centre_of(objective, col);
#pragma omp simd
        for (int64_t k = 0; k < stride; k++)
            sum[col * stride + k] = scale * (sum[col * stride + k] - mean * intercepts[k]);
    }
    if (!objective->params->icpt)
        memset(intercepts, 0, stride * sizeof *sum);
    return objective_penalise(objective, objective->reg, penalised, sum);
}

double objective_complete(const struct objective *objective, const double *point, double *sum)
{
    return objective->totals.loss + complete(objective, point, sum);
}

int objective_value(struct objective *objective, const double *point, double *value,
                    double *gradient)
{
    TRY(pass_run(objective->pass, objective->kind, objective_weights(objective, point, gradient),
                 NULL, gradient, &objective->totals));
    *value = objective_complete(objective, point, gradient);
    return STATUS_OK;
}

int objective_curvature(struct objective *objective, const double *point, const double *direction,
                        double *product)
{
    struct totals unused;
    TRY(pass_run(objective->pass, PASS_CURVATURE,
                 objective_weights(objective, point, objective->weights),
                 objective_weights(objective, direction, product), product, &unused));
    complete(objective, direction, product);
    return STATUS_OK;
}
