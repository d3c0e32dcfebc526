/* Each feature is projected on a few random vectors. Nearly parallel features have nearly parallel
 * projections, and meet in a hash table on the first of them. */
#include "jobs/multilogreg/optimizer/near_duplicates.h"

#include "base/random.h"
#include "base/status.h"
#include "jobs/multilogreg/data/sample.h"
#include "jobs/multilogreg/objective/vectors.h"

#include <math.h>
#include <string.h>

enum { PROJECTIONS = 4 };

/* So few projections may make a difference look this many times its true sum of squares. */
#define OVERESTIMATE 30

struct sketch {
    const struct objective *objective;
    double *projections; /* of each feature, then of the ones */
    uint64_t key, rows;
    int32_t *heads, *next; /* the hash table's chains, of features counted from 1 */
};

static void project_row(void *context, struct row row)
{
    struct sketch *self = context;
    double draws[PROJECTIONS];
    for (int i = 0; i < PROJECTIONS; i++) {
        draws[i] = sqrt(row.weight) * (random_unit(self->key, self->rows * PROJECTIONS + i) - 0.5);
        self->projections[self->objective->shape.features * PROJECTIONS + i] += draws[i];
    }
    for (int64_t at = 0; at < row.count; at++)
        for (int i = 0; i < PROJECTIONS; i++)
            self->projections[row_column(row, at) * PROJECTIONS + i] +=
                draws[i] * row_value(row, at);
    self->rows++;
}

/* About the mean if there is an intercept. */
static double feature_squares(const struct objective *objective, int64_t col)
{
    return objective->params->icpt ? objective->survey->squares[col]
                                   : survey_raw_squares(objective->survey, col);
}

/* The angle by which rounding alone may turn a feature's projections. */
static double rounding_angle(const struct objective *objective, int64_t col)
{
    return (element_epsilon(objective->shape.type) +
            DBL_EPSILON * sqrt((double)objective->shape.rows) / 4) *
           sqrt(survey_raw_squares(objective->survey, col) / feature_squares(objective, col));
}

/* Returns the angle between the two, and describes them in `pair`. */
static double compare(const struct sketch *self, int64_t first, int64_t second,
                      struct feature_pair *pair)
{
    const struct objective *objective = self->objective;
    const double *x = self->projections + first * PROJECTIONS;
    const double *y = self->projections + second * PROJECTIONS;
    double dot = 0, squares = 0, apart = 0;
    for (int i = 0; i < PROJECTIONS; i++) {
        dot += x[i] * y[i];
        squares += x[i] * x[i];
    }
    double ratio = dot / squares;
    for (int i = 0; i < PROJECTIONS; i++)
        apart += (y[i] - ratio * x[i]) * (y[i] - ratio * x[i]);
    apart /= dot * ratio + apart;
    double scale = objective->scales ? objective->scales[second] : 1;
    *pair = (struct feature_pair){
        first, second, ratio * (objective->scales ? scale / objective->scales[first] : 1),
        apart * feature_squares(objective, second) * scale * scale};
    return sqrt(apart);
}

double feature_pair_gain(struct feature_pair pair, const struct preconditioner *preconditioner,
                         const double *gradient)
{
    const struct objective *objective = preconditioner->objective;
    const struct shape *shape = &objective->shape;
    const double *centres = preconditioner->centres;
    double centre = centres[pair.second] - pair.ratio * centres[pair.first], gain = 0;
    for (int64_t k = 0; pair.squares > 0 && k < shape->classes - 1; k++) {
        double slope = gradient[pair.second * shape->stride + k] -
                       pair.ratio * gradient[pair.first * shape->stride + k] -
                       centre * gradient[shape->features * shape->stride + k];
        double curvature =
            preconditioner->curvature * preconditioner->shares[k] * pair.squares / OVERESTIMATE +
            objective_least_penalty(objective) * (1 + pair.ratio * pair.ratio);
        gain += slope / curvature * slope / 2;
    }
    return gain;
}

int near_duplicates_find(struct feature_pair *worst, const struct preconditioner *preconditioner,
                         const double *gradient, double *room)
{
    const struct objective *objective = preconditioner->objective;
    const struct rows *rows = objective->pass->rows;
    int64_t features = objective->shape.features, count = (features + 1) * PROJECTIONS;
    int32_t *heads = (int32_t *)(room + count);
    struct sketch self = {objective, room,  random_bits(1, rows->reader.first_row),
                          0,         heads, heads + features};
    memset(room, 0, (count + features) * sizeof *room);
    TRY(sample_rows(rows, 1, project_row, &self));
    TRY(ranks_sum(rows->run->ranks, room, count, REAL64));

    /* Past this angle, the gain shows in the gradient. */
    double widest = objective->shape.type == REAL64 ? 1e-6 : 1e-4, greatest = 0;
    *worst = (struct feature_pair){0};
    for (int64_t col = 0; col < features; col++) {
        double *own = room + col * PROJECTIONS;
        if (objective->params->icpt)
            vector_combine(PROJECTIONS, own, 1, own, -objective->survey->means[col],
                           room + features * PROJECTIONS);
        double first_share = fabs(own[0]) / vector_norm(PROJECTIONS, own);
        if (!(feature_squares(objective, col) > 0 && first_share <= 1))
            continue;
        int64_t cell = 1 + (int64_t)(first_share / widest);
        bool repeats = false;
        for (int64_t near = cell - 1; near <= cell + 1; near++)
            for (int32_t other = heads[near % features]; other; other = self.next[other - 1]) {
                struct feature_pair pair;
                double angle = compare(&self, other - 1, col, &pair);
                if (!(angle < widest))
                    continue;
                repeats = true;
                double gain = feature_pair_gain(pair, preconditioner, gradient);
                if (gain > greatest &&
                    angle > rounding_angle(objective, col) + rounding_angle(objective, other - 1)) {
                    greatest = gain;
                    *worst = pair;
                }
            }
        if (repeats)
            continue;
        self.next[col] = heads[cell % features];
        heads[cell % features] = (int32_t)col + 1;
    }
    return STATUS_OK;
}
